"""Knowing a table's header, and giving its columns the names that the caller chose."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from svd_regularizer.data.tables import (
    ID_COLUMNS,
    OTHER_COLUMNS,
    examples,
    find_columns,
    match_column,
    plain_name,
)

Columns = Mapping[str, str | int | None] | None
MOST_LINES_ABOVE_HEADER = 50


class Header:
    """What the header of the items, the ratings or the users should hold."""

    def __init__(self, table_name: str, columns: Columns) -> None:
        self.table_name, self.ids = table_name, ID_COLUMNS[table_name]
        columns = columns or {}
        self._dropped = {plain_name(name) for name, given in columns.items() if given in (None, "")}
        chosen = {name: columns.get(name) for name in self.ids + OTHER_COLUMNS[table_name]}
        self._chosen = {
            name: str(given) for name, given in chosen.items() if given not in (None, "")
        }
        if negative := [given for given in self._chosen.values() if re.fullmatch(r"-\d+", given)]:
            raise ValueError(f"Positions in columns count from 1; got {negative[0]}.")
        self._named = {k: v for k, v in self._chosen.items() if not re.fullmatch(r"\d+", v)}
        self.by_position = any(name in self._chosen.keys() - self._named for name in self.ids)

    def matches(self, cells: Iterable[Any]) -> bool:
        standard = {plain_name(given): name for name, given in self._named.items()}
        names = [standard.get(plain_name(cell), cell) for cell in cells]
        if self.by_position and names and str(names[0]).isdigit():
            return False  # it is a row of data, though a cell says "ID" or "Item"
        return all(match_column(names, name, self.table_name) for name in self.ids)

    def rename(self, table: pd.DataFrame) -> pd.DataFrame:
        """Drop and rename columns. Those of a table with no header are named "1", "2" and so on."""
        has_header = self.matches(table.columns)
        by_position = self.by_position and not has_header
        if by_position:
            table = table.set_axis([str(n + 1) for n in range(table.shape[1])], axis=1)
        table = table.loc[:, [plain_name(column) not in self._dropped for column in table]]
        renamed: dict[Any, str] = {}
        for name, given in (self._chosen if by_position else self._named).items():
            found = [column for column in table if plain_name(column) == plain_name(given)]
            if not found:
                if has_header and name in self.ids:  # the choice was meant for another file
                    continue
                raise ValueError(
                    f"there is no column {given!r}. Choose from {examples(table.columns, 10)}."
                )
            if found[0] in renamed:
                raise ValueError(f"{given!r} is both {renamed[found[0]]} and {name}. Choose one.")
            renamed |= dict.fromkeys(found, name)
        # A chosen column takes the place of one that already has the standard name.
        displaced = [name for name in renamed.values() if name in table and name not in renamed]
        if self.table_name == "ratings" and (clashes := [c for c in displaced if c in self.ids]):
            raise ValueError(
                f"it has both {clashes[0]!r} and {self._chosen[clashes[0]]!r}, so it is not clear "
                "which holds the ids. Drop one of them."
            )
        table = table.drop(columns=displaced).rename(columns=renamed)
        try:
            return find_columns(table, self.table_name, self.ids)
        except ValueError as error:
            if has_header:
                raise
            example = " ".join(f"--column {name}={n}" for n, name in enumerate(self.ids, 1))
            raise ValueError(
                f"{error} If the file has no header, give positions in columns, as in {example}."
            ) from error
