"""Reading items, ratings and users from files. Ids come back as strings, exactly as written."""

import re
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import pandas as pd

from svd_regularizer.data.corpus import Items
from svd_regularizer.data.tables import (
    ID_COLUMNS,
    OTHER_COLUMNS,
    examples,
    find_columns,
    id_strings,
    match_column,
    plain_name,
)
from svd_regularizer.io import bag_files
from svd_regularizer.io.lines import read_lines, suffix_of
from svd_regularizer.io.table_files import read_table_file

Columns = Mapping[str, str] | None

_BAG_SUFFIXES = "", ".txt", ".dat", ".ldac", ".lda-c"


def read_items(path: str | Path, columns: Columns = None) -> Items:
    """Read a table of texts, a Vowpal Wabbit, UCI or LDA-C file, or a folder of BigARTM batches.

    `columns` names a table's unusual columns, as in `{"item_id": "isbn", "text": "blurb"}`.
    """
    path = Path(path)
    if path.is_dir():
        from svd_regularizer.io.batch_format import read_batches

        batches = sorted(path.glob("*.batch"))
        if not batches:
            raise FileNotFoundError(f"The folder {path} holds no .batch files. Name a file in it.")
        return read_batches(batches)
    first_line = _first_line(path)
    if suffix_of(path) == ".vw":
        return bag_files.read_vowpal_wabbit(path)
    if path.name.startswith("docword"):
        return bag_files.read_uci(path)
    if re.fullmatch(r"\d+(\s+\d+:\S+)*", first_line):
        return bag_files.read_lda_c(path)
    if re.search(r"\s\|\S", first_line) or (first_line and path.name.startswith("vw.")):
        return bag_files.read_vowpal_wabbit(path)
    return _read_table(path, "items", columns)


def read_ratings(path: str | Path, columns: Columns = None) -> pd.DataFrame:
    """Read a table of ratings, or a `.dat` file with one user's likes on each line."""
    path = Path(path)
    if suffix_of(path) == ".dat" and re.fullmatch(r"[\d ]+", _first_line(path)):
        return bag_files.read_libraries(path)
    return _read_table(path, "ratings", columns)


def read_users(path: str | Path, columns: Columns = None) -> pd.DataFrame:
    """Read a table of users and their attributes."""
    return _read_table(Path(path), "users", columns)


def _first_line(path: Path) -> str:
    """Return the first filled line of a file whose name does not say that it is a table."""
    if suffix_of(path) not in _BAG_SUFFIXES:
        return ""
    with closing(read_lines(path)) as lines:
        return next(filter(None, map(str.strip, lines)), "")


def _read_table(path: Path, name: str, columns: Columns) -> pd.DataFrame:
    columns = {
        k: v for k, v in (columns or {}).items() if k in ID_COLUMNS[name] + OTHER_COLUMNS[name]
    }
    standard = {plain_name(given): wanted for wanted, given in columns.items()}

    def renamed(column: str) -> str:
        return standard.get(plain_name(column), column)

    def is_header(cells: list[str]) -> bool:
        return all(
            match_column(list(map(renamed, cells)), wanted, name) for wanted in ID_COLUMNS[name]
        )

    table = read_table_file(path, is_header)
    # A column that the user chose takes the place of one that already has the standard name.
    chosen = {renamed(column) for column in table.columns if plain_name(column) in standard}
    displaced = [c for c in table.columns if c in chosen and plain_name(c) not in standard]
    if unfound := [columns[k] for k in OTHER_COLUMNS[name] if k in columns and k not in chosen]:
        raise ValueError(
            f"{path} has no column {unfound[0]!r}. Choose from {examples(table.columns, 10)}."
        )
    if name == "ratings" and (clashes := [c for c in displaced if c in ID_COLUMNS[name]]):
        raise ValueError(
            f"{path} has both {clashes[0]!r} and {columns[clashes[0]]!r}, so it is not clear which "
            "holds the ids. Remove one, or drop that column name from the call."
        )
    table = table.drop(columns=displaced).rename(columns=renamed)
    try:
        table = find_columns(table, name, ID_COLUMNS[name])
    except ValueError as error:
        may_be_vw = name == "items" and suffix_of(path) in _BAG_SUFFIXES
        hint = " If it is a Vowpal Wabbit file, end its name in .vw." if may_be_vw else ""
        raise ValueError(f"{path}: {error}{hint}") from error
    for column in ID_COLUMNS[name]:
        codes, distinct = pd.factorize(table[column])
        table[column] = pd.array(id_strings(distinct), "str").take(codes, allow_fill=True)
    return table
