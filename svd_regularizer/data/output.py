"""Writing tables for people to open."""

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
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            table.isetitem(position, table.iloc[:, position].astype(object).map(_as_text))
    # With this line ending, a cell that holds either of its characters is quoted.
    table.to_csv(target, index=False, lineterminator="\r\n")


def _as_text(cell: Any) -> Any:
    is_formula = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if is_formula else cell
