"""Finding the columns and ids of a user's table."""

import re
from collections.abc import Iterable
from typing import Any

import pandas as pd

_SPELLINGS = {
    "user_id": ("userid", "user", "uid"),
    "item_id": ("itemid", "item", "movieid", "docid", "documentid", "articleid"),
    "rating": ("rating", "score", "stars", "liked", "like"),
    "timestamp": ("timestamp", "time", "datetime", "date"),
    "text": ("text",),
    "title": ("title",),
    "cluster": ("cluster",),
}


def find_columns(
    table: Any, name: str, required: Iterable[str], optional: Iterable[str] = ()
) -> pd.DataFrame:
    """Return `table` with the wanted columns under their standard names, however it spells them."""
    if not isinstance(table, pd.DataFrame):
        raise TypeError(f"{name} must be a pandas DataFrame; got {type(table).__name__}.")
    plain = {re.sub(r"[\W_]", "", str(column)).lower(): column for column in table.columns[::-1]}
    required, renamed = list(required), {}
    for wanted in (*required, *optional):
        found = [plain[spelling] for spelling in _SPELLINGS[wanted] if spelling in plain]
        if wanted in table.columns:
            continue
        if found:
            renamed[found[0]] = wanted
        elif wanted in required:
            raise ValueError(
                f"{name} has no {wanted} column; its columns are {examples(table.columns, 10)}. "
                f"Rename the right one to {wanted}."
            )
    return table.rename(columns=renamed)


def check_complete(values: pd.Series, name: str) -> None:
    """Refuse a column with missing values, naming the first such row."""
    missing = values.isna()
    if missing.any():
        raise ValueError(
            f"{name} has {missing.sum()} missing (NaN) value(s) in its {values.name} column, "
            f"first at {values.index.name or 'row'} {missing.idxmax()}. Fill or drop those rows."
        )


def unique_ids(ids: Any, name: str) -> pd.Index:
    """Return ids as an index, refusing missing and repeated ones."""
    column = pd.Series(ids)
    check_complete(column.rename(column.name or "id"), name)
    index = as_index(column)
    if index.has_duplicates:
        raise ValueError(
            f"{name} repeats the id(s) {examples(index[index.duplicated()].unique())}. "
            "Give each one row."
        )
    return index


def as_index(ids: Any) -> pd.Index:
    """Return one id or many as a plain index."""
    index = pd.Index(ids if pd.api.types.is_list_like(ids) else [ids], tupleize_cols=False)
    if isinstance(index, pd.CategoricalIndex):
        index = index.astype(index.categories.dtype)
    return index.rename(None)


def examples(values: Iterable[Any], n: int = 3) -> str:
    """Return the first few values as they would be typed, for an error message."""
    first = pd.Index(values, tupleize_cols=False)[: n + 1].tolist()
    return ", ".join([repr(value)[:60] for value in first[:n]] + ["…"] * (len(first) > n))
