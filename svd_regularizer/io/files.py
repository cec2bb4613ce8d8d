"""Reading items, ratings and users from files. Ids come back as strings, exactly as written."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from svd_regularizer.data import tables
from svd_regularizer.data.corpus import Items
from svd_regularizer.data.tables import examples, find_columns, match_column, plain_name
from svd_regularizer.io import bag_files
from svd_regularizer.io.lines import InputFile
from svd_regularizer.io.table_files import read_table_file

Columns = Mapping[str, str | int | None] | None
_BAG_SUFFIXES = "", ".txt", ".dat", ".ldac", ".lda-c", ".lda_c", ".blei"


def read_items(path: str | Path, columns: Columns = None, encoding: str | None = None) -> Items:
    """Read items from a file. docs/files.md describes the formats.

    Parameters
    ----------
    path : str or Path
        A CSV, TSV, spreadsheet, JSON or Parquet table; a Vowpal Wabbit, UCI or LDA-C file; or a
        folder of BigARTM batches or Parquet parts. A file may be compressed.
    columns : dict, optional
        Names a table's unusual columns, as in `{"item_id": "isbn", "text": "blurb"}`. If it has no
        header, give positions from 1. `{"notes": None}` drops a column.
    encoding : str, optional
        By default it is guessed among UTF-8, UTF-16, Windows-1252 and Windows-1251.

    Returns
    -------
    DataFrame or Corpus
        A table comes back as a table, and word counts as a `Corpus`. Ids are strings.

    Raises
    ------
    ValueError, OSError
        If the file cannot be read. The message names the file and the cause.
    """
    if batches := sorted(Path(path).glob("*.batch")):
        from svd_regularizer.io.batch_format import read_batches

        return read_batches(batches)
    file = InputFile(path, encoding)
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
    return _read_table(file, "items", columns, hint)


def read_ratings(
    path: str | Path, columns: Columns = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read ratings or events from a file.

    Parameters
    ----------
    path : str or Path
        A table in any format that `read_items` takes, or a `.dat` file with one user's likes on
        each line.
    columns, encoding : optional
        As in `read_items`.

    Returns
    -------
    DataFrame
        `user_id` and `item_id` as strings, and the other columns, to which `fit` gives a meaning.

    Raises
    ------
    ValueError, OSError
        If the file cannot be read. The message names the file and the cause.
    """
    file = InputFile(path, encoding)
    if file.suffix == ".dat" and not _has_positions(columns, "ratings"):
        size, *items = _first_line(file).split(" ")
        if size == str(len(items)):
            return bag_files.read_libraries(file)
    return _read_table(file, "ratings", columns)


def read_users(
    path: str | Path, columns: Columns = None, encoding: str | None = None
) -> pd.DataFrame:
    """Read users and their attributes from a file.

    Parameters
    ----------
    path : str or Path
        A table in any format that `read_items` takes.
    columns, encoding : optional
        As in `read_items`.

    Returns
    -------
    DataFrame
        `user_id` as strings, and the file's other columns.

    Raises
    ------
    ValueError, OSError
        If the file cannot be read. The message names the file and the cause.
    """
    return _read_table(InputFile(path, encoding), "users", columns)


def _first_line(file: InputFile) -> str:
    """Return the first filled line of a file whose name does not say that it is a table."""
    lines = file.lines() if file.suffix in _BAG_SUFFIXES else ()
    return next(filter(None, map(str.strip, lines)), "")


def _has_positions(columns: Columns, name: str) -> bool:
    return any(str((columns or {}).get(ids)).isdigit() for ids in tables.ID_COLUMNS[name])


def _read_table(file: InputFile, name: str, columns: Columns, hint: str = "") -> pd.DataFrame:
    ids, by_position = tables.ID_COLUMNS[name], _has_positions(columns, name)
    given = {wanted: str(own) for wanted, own in (columns or {}).items() if own not in (None, "")}
    dropped = {plain_name(column) for column in columns or {} if column not in given}
    chosen = {k: own for k, own in given.items() if k in ids + tables.OTHER_COLUMNS[name]}
    if negative := [own for own in chosen.values() if re.fullmatch(r"-\d+", own)]:
        raise ValueError(f"Positions in columns count from 1; got {negative[0]}.")
    named = {wanted: own for wanted, own in chosen.items() if not own.isdigit()}

    def is_header(cells: Iterable[Any]) -> bool:
        standard = {plain_name(own): wanted for wanted, own in named.items()}
        names = [standard.get(plain_name(cell), str(cell)) for cell in cells]
        if by_position and names and names[0].isdigit():
            return False  # it is a row of data, though a cell says "ID" or "Item"
        return all(match_column(names, wanted, name) for wanted in ids)

    table = read_table_file(file, is_header, by_position)
    if is_header(table.columns):
        # Positions, and ids' names that are not here, were meant for another file.
        present = set(map(plain_name, table))
        chosen = {k: own for k, own in named.items() if k not in ids or plain_name(own) in present}
        hint = ""
    elif by_position:
        table.columns = [str(n + 1) for n in range(table.shape[1])]
    else:
        hint += f" If it has no header, give positions from 1, as in --column {ids[0]}=1."
    table = table.loc[:, [plain_name(column) not in dropped for column in table]]
    try:
        table = find_columns(_with_chosen_names(table, name, chosen), name, ids)
        return table.assign(**{column: _as_ids(table[column]) for column in ids})
    except ValueError as error:
        raise ValueError(f"{file.path}: {error}{hint}") from error


def _with_chosen_names(table: pd.DataFrame, name: str, chosen: dict[str, str]) -> pd.DataFrame:
    """A chosen column takes the place of one that already has the standard name."""
    standard = {plain_name(own): wanted for wanted, own in chosen.items()}
    renamed = {c: standard[plain_name(c)] for c in table if plain_name(c) in standard}
    displaced = [wanted for wanted in chosen if wanted in table and wanted not in renamed]
    for wanted, own in chosen.items():
        if wanted not in renamed.values():
            choices = examples(table.rename(columns=renamed).columns, 10)
            raise ValueError(f"there is no column {own!r} for {wanted}. Choose from {choices}.")
        if name == "ratings" and wanted in tables.PAIR and wanted in displaced:
            raise ValueError(f"it is not clear which of {wanted!r} and {own!r} has ids. Drop one.")
    return table.drop(columns=displaced).rename(columns=renamed)


def _as_ids(values: pd.Series) -> pd.api.extensions.ExtensionArray:
    try:
        codes, distinct = pd.factorize(values)
    except TypeError as error:
        raise ValueError(f"{values.name} holds a list or an object. Write a plain id.") from error
    return pd.array(tables.id_strings(distinct), "str").take(codes, allow_fill=True)
