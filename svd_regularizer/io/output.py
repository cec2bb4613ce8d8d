"""Writing tables for people to open."""

import csv
from pathlib import Path
from typing import IO, Any

import pandas as pd
import regex

# Spreadsheets run a cell that starts like this, unless it is just a number.
_FORMULA = regex.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_NUMBER = regex.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def write_csv(table: pd.DataFrame, target: Path | str | IO[str]) -> None:
    """Write the columns, with an apostrophe before any text that would run as a formula."""
    table = table.rename(columns=_as_text)
    quoting: int = csv.QUOTE_MINIMAL
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            table.isetitem(position, table.iloc[:, position].astype(object).map(_as_text))
            # Before Python 3.13 a lone carriage return is not quoted, and would start a new row.
            if any(isinstance(cell, str) and "\r" in cell for cell in table.iloc[:, position]):
                quoting = csv.QUOTE_NONNUMERIC
    table.to_csv(target, index=False, lineterminator="\n", quoting=quoting)


def as_aligned_text(table: pd.DataFrame) -> str:
    """Return the table for a terminal, without any character that would control it."""

    def printable(cell: Any) -> Any:
        return regex.sub(r"\p{Cc}", "?", cell) if isinstance(cell, str) else cell

    return table.map(printable).to_string(index=False, float_format="{:.3f}".format)


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
