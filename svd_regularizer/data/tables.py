"""Finding the columns and ids of a user's table."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

# Each column's usual names, best first, in lower case with only their letters and digits.
_SPELLINGS = {
    "user_id": "userid user uid customerid readerid username",
    "item_id": "itemid item movieid docid documentid articleid paperid bookid productid",
    "rating": "rating ratings score stars liked like label feedback",
    "timestamp": "timestamp time datetime date ratedat createdat eventtime unixtime ts",
    "weight": "weight",
    "event": "event",
    "published": "published publishedat publicationdate pubdate releasedate",
    "embedding": "embedding embeddings",
    "text": "text abstract description body content plot synopsis overview summary",
    "title": "title",
    "cluster": "cluster clusterid",
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,19}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)\.[0-9]+")
TEXT = pd.StringDtype()  # "string", which pandas is slow to look up by that name
PAIR = ["user_id", "item_id"]
# Each table's ids, and the other columns that have a meaning of their own.
ID_COLUMNS = {"items": ["item_id"], "ratings": PAIR, "users": ["user_id"]}
OTHER_COLUMNS = {
    "items": ["text", "title", "published", "embedding"],
    "ratings": ["rating", "timestamp", "weight", "event"],
    "users": ["cluster"],
}
_OWN_ID = {"items": "item_id", "users": "user_id"}  # in these tables, plain "id" will do


@lru_cache(1024, typed=True)
def plain_name(column: Any) -> str:
    return re.sub(r"[\W_]", "", str(column)).lower()


def match_column(columns: Iterable[Any], wanted: str, table_name: str) -> list[Any]:
    """Return the columns that have the best spelling of `wanted` among them."""
    spellings = _SPELLINGS[wanted].split() + ["id"] * (_OWN_ID.get(table_name) == wanted)
    for spelling in spellings:
        if found := [column for column in columns if plain_name(column) == spelling]:
            return found
    return []


def spelled_as(columns: Iterable[Any], wanted: str) -> list[Any]:
    """Return every column that has one of the usual names of `wanted`."""
    spellings = _SPELLINGS[wanted].split()
    return [column for column in columns if plain_name(column) in spellings]


def in_pandas(values: Any) -> Any:
    """Return a Polars or Arrow table or column as pandas has it, and anything else as it is."""
    is_foreign = not isinstance(values, pd.DataFrame | pd.Series) and hasattr(values, "to_pandas")
    return values.to_pandas() if is_foreign else values


def find_columns(
    table: Any, name: str, required: Iterable[str], optional: Iterable[str] = ()
) -> pd.DataFrame:
    """Return `table` with the wanted columns under their standard names, however it spells them."""
    table = in_pandas(table)
    if not isinstance(table, pd.DataFrame):
        raise TypeError(
            f"{name} must be a pandas, Polars or Arrow table; got {type(table).__name__}."
        )
    header = table.columns.tolist()
    renamed = _new_names(name, tuple(required), tuple(optional), *header)
    return table.set_axis([renamed.get(c, c) for c in header], axis=1) if renamed else table


@lru_cache(256, typed=True)  # a product's updates all have the same few headers
def _new_names(
    name: str, required: tuple[str, ...], optional: tuple[str, ...], *header: Any
) -> dict[Any, str]:
    renamed: dict[Any, str] = {}
    for wanted in required + optional:
        found = [column for column in header if column == wanted]
        found = found or match_column(header, wanted, name)
        if len(found) > 1:
            raise ValueError(f"{name} has several {wanted} columns: {examples(found)}. Keep one.")
        if not found and wanted in required:
            raise ValueError(
                f"{name} has no {wanted} column; its columns are {examples(header, 10)}. "
                f"{how_to_name(wanted)}."
            )
        renamed |= {column: wanted for column in found if column != wanted}
    return renamed


def standard_columns(table: Any, name: str) -> pd.DataFrame:
    """Return the items, ratings or users with every column of known meaning under its name."""
    return find_columns(table, name, ID_COLUMNS[name], OTHER_COLUMNS[name])


def how_to_name(column: str) -> str:
    return f"Rename the right one to {column} (on the command line, --column {column}=NAME)"


def first_place(values: pd.Series, is_bad: Any) -> str:
    """Say where the first bad value is. A table read from a file is indexed by its lines."""
    return f"{values.index.name or 'row'} {values.index[np.argmax(is_bad)]}"


def check_complete(values: pd.Series, name: str) -> None:
    """Refuse a column with missing values, naming the first such row."""
    missing = pd.isna(values.array)
    if missing.any():
        raise ValueError(
            f"{name} has {missing.sum()} missing (NaN) value(s) in its {values.name or 'id'} "
            f"column, first at {first_place(values, missing)}. Fill or drop those rows."
        )


def unique_ids(ids: Any, name: str) -> pd.Index:
    """Return ids as an index, refusing missing and repeated ones."""
    column = pd.Series(ids, copy=True)  # the caller may edit the table later
    check_complete(column, name)
    index = as_index(column)
    if index.has_duplicates:
        raise ValueError(
            f"{name} repeats the id(s) {examples(index[index.duplicated()].unique())}, first at "
            f"{first_place(column, index.duplicated())}. Give each one row."
        )
    return index


def as_index(ids: Any) -> pd.Index:
    """Return one id or many as a plain index."""
    ids = in_pandas(ids)
    index = pd.Index(ids if pd.api.types.is_list_like(ids) else [ids], tupleize_cols=False)
    if isinstance(index, pd.CategoricalIndex):
        index = index.astype(index.categories.dtype)
    _check_has_all_digits(index)
    return index if index.name is None else index.rename(None)


def distinct_ids(column: pd.Series) -> tuple[pd.Index, np.ndarray]:
    """Return a column's ids in the order in which they appear, and each row's place among them."""
    places, ids = column.array.factorize()
    return as_index(ids), places


def _check_has_all_digits(ids: pd.Index) -> None:
    if ids.dtype.kind != "f" and not (ids.dtype == object and "float" in ids.inferred_type):
        return
    floats = np.array([i for i in ids if isinstance(i, float)] if ids.dtype == object else ids)
    is_rounded = np.spacing(np.abs(floats)) > 1
    if is_rounded.any():
        raise ValueError(
            f"The id(s) {examples(floats[is_rounded])} are floats too large to keep all their "
            "digits, so they may name the wrong things. Read the ids as text or as integers; a "
            "missing value is what often turns a column into floats."
        )


def joined_ids(known: pd.Index, new: pd.Index) -> pd.Index:
    """Return both, without the change to floats that mixing kinds of number would bring."""
    if not len(new) or not len(known):
        return new if len(new) else known
    if new.dtype != known.dtype and {new.dtype.kind, known.dtype.kind} <= set("iuf"):
        cast = new.to_numpy().astype(known.to_numpy().dtype)
        if cast.tolist() != new.tolist():
            return pd.Index([*known, *new], dtype=object)
        new = pd.Index(cast)
    return known.append(new)


def examples(values: Iterable[Any], n: int = 3) -> str:
    """Return the first few values as they would be typed, for an error message."""
    first = pd.Index(values, tupleize_cols=False)[: n + 1].tolist()
    return ", ".join([repr(value)[:60] for value in first[:n]] + ["…"] * (len(first) > n))


def id_strings(ids: Iterable[Any]) -> pd.Index:
    """Return ids as files and BigARTM spell them: `7` and `7.0` are both `"7"`."""
    return pd.Index([id_string(one) for one in as_index(ids)], dtype=object)


def id_string(one: Any) -> str:
    if isinstance(one, bytes):  # text stored as bytes, or else a binary key
        text = one.decode(errors="surrogateescape")
        return text if text.isprintable() else one.hex()
    return str(int(one) if isinstance(one, float) and one.is_integer() else one)


def ids_like(ids: Iterable[Any], known: pd.Index) -> pd.Index:
    """Return ids in the form that `known` has, such as `7` for `"7"`, but never for `"007"`."""
    own = list(ids)
    if pd.api.types.is_integer_dtype(known):  # as a column with a gap is written
        own = [re.sub(r"(?<=\d)\.0+$", "", i) if isinstance(i, str) else i for i in own]
    if pd.api.types.is_float_dtype(known):
        own = [float(i) if isinstance(i, str) and _DECIMAL.fullmatch(i) else i for i in own]
    if pd.api.types.is_numeric_dtype(known):
        own = [int(i) if isinstance(i, str) and _INTEGER.fullmatch(i) else i for i in own]
    if known.inferred_type != as_index(own).inferred_type or known.inferred_type.startswith(
        "mixed"
    ):
        id_of = dict(zip(id_strings(known), known, strict=True))
        own = [id_of.get(spelled, i) for spelled, i in zip(id_strings(own), own, strict=True)]
    return as_index(own)
