"""Reading items, ratings and users from files. Ids come back as strings, exactly as written."""

import re
from pathlib import Path

import pandas as pd

from svd_regularizer.data.corpus import Items
from svd_regularizer.data.tables import id_strings
from svd_regularizer.io import bag_files
from svd_regularizer.io.headers import Columns, Header
from svd_regularizer.io.lines import InputFile
from svd_regularizer.io.table_files import read_parquet_parts, read_table_file

_BAG_SUFFIXES = "", ".txt", ".dat", ".ldac", ".lda-c", ".lda_c", ".blei"


def read_items(path: str | Path, columns: Columns = None, encoding: str | None = None) -> Items:
    """Read a table of texts, a Vowpal Wabbit, UCI or LDA-C file, or a folder of BigARTM batches.

    `columns` names a table's unusual columns, as in `{"item_id": "isbn", "text": "blurb"}`. If it
    has no header, give positions from 1. `{"notes": None}` drops a column. `encoding` replaces the
    guess among UTF-8, UTF-16, Windows-1252 and Windows-1251.
    """
    header, file = Header("items", columns), _open(path, encoding)
    if isinstance(file, Path):
        if batches := sorted(file.glob("*.batch")):
            from svd_regularizer.io.batch_format import read_batches

            return read_batches(batches)
        return _read_table(file, header)
    first_line = _first_line(file)
    if file.suffix == ".vw":
        return bag_files.read_vowpal_wabbit(file)
    if file.name.startswith("docword") or file.suffix in (".uci", ".mm"):
        return bag_files.read_uci(file)
    if re.fullmatch(r"\d+(\s+\d+:\S+)*", first_line):
        return bag_files.read_lda_c(file)
    if re.search(r"\s\|\S", first_line) or (first_line and file.name.startswith("vw.")):
        return bag_files.read_vowpal_wabbit(file)
    hint = " If it is a Vowpal Wabbit file, end its name in .vw." if first_line else ""
    return _read_table(file, header, hint)


def read_ratings(
    path: str | Path, columns: Columns = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read a table of ratings, or a `.dat` file with one user's likes on each line.

    `columns` and `encoding` are as in `read_items`.
    """
    header, file = Header("ratings", columns), _open(path, encoding)
    if isinstance(file, InputFile) and file.suffix == ".dat" and not header.by_position:
        size, *items = _first_line(file).split(" ")
        if size == str(len(items)):
            return bag_files.read_libraries(file)
    return _read_table(file, header)


def read_users(
    path: str | Path, columns: Columns = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read a table of users and attributes. `columns` and `encoding` are as in `read_items`."""
    return _read_table(_open(path, encoding), Header("users", columns))


def _open(path: str | Path, encoding: str | None) -> InputFile | Path:
    """Return a file, or a folder's path."""
    return Path(path) if Path(path).is_dir() else InputFile(path, encoding)


def _first_line(file: InputFile) -> str:
    """Return the first filled line of a file whose name does not say that it is a table."""
    lines = file.lines() if file.suffix in _BAG_SUFFIXES else ()
    return next(filter(None, map(str.strip, lines)), "")


def _read_table(file: InputFile | Path, header: Header, hint: str = "") -> pd.DataFrame:
    if isinstance(file, Path):
        path, table = file, read_parquet_parts(file)
    else:
        path, table = file.path, read_table_file(file, header)
    try:
        table = header.rename(table)
        for column in header.ids:
            table[column] = _as_ids(table[column])
    except ValueError as error:
        raise ValueError(f"{path}: {error}{hint}") from error
    return table


def _as_ids(values: pd.Series) -> pd.api.extensions.ExtensionArray:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError as error:
        problem = "holds a list or an object. Write one record for each row, with a plain id."
        raise ValueError(f"{values.name} {problem}") from error
    return pd.array(id_strings(distinct), "str").take(codes, allow_fill=True)
