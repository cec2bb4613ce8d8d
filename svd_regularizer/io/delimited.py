"""Cells of CSV and its dialects. Arrow parses them, and lets bad quotes pass, so we check those."""

import re
from io import BytesIO
from itertools import islice

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

from svd_regularizer.data.tables import plain_name
from svd_regularizer.io.headers import MOST_LINES_ABOVE_HEADER, Header
from svd_regularizer.io.lines import InputFile

_SEPARATORS = "::", "\t", ";", ",", "|"  # those least likely to stand in a text come first
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_QUOTED_OVER_LINES = rb'"(?<![^\t\n]")(?:[^"\n]++|"")*+\n(?:[^"]++|"")*+"'


def read_delimited(file: InputFile, header: Header) -> pd.DataFrame:
    """Return the rows from the header on, indexed by line."""
    text = file.utf8.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    top = list(islice(BytesIO(text), MOST_LINES_ABOVE_HEADER))
    if not text.strip():
        raise ValueError(f"{file.path} is empty. It needs a header and at least one row.")
    if b"\0" in top[0]:
        raise file.bad_line(1, "this is not a table's text. Save it as CSV, or pass its encoding.")
    n_above, separator, first_row = _find_start(top, header)
    if not (header.matches(first_row) or header.by_position):
        return pd.DataFrame([first_row])  # enough to say which column is missing
    text = text[sum(map(len, top[:n_above])) :].removeprefix(b"# ").removesuffix(b"\n") + b"\n"
    if separator == " " and re.search(rb" [ \n]|\n ", b"\n" + text):  # columns that are lined up
        text = re.sub(rb'(?m)("[^"]*")|^ +| +$|( ) +', rb"\1\2", text)
    if separator == "::":  # Arrow takes one character, and such files quote nothing
        text, separator, is_quoted = text.replace(b"::", b"\x1f"), "\x1f", False
    else:
        text, is_quoted = _check_quotes(file, text, separator.encode(), n_above)
    options = csv.ParseOptions(delimiter=separator, quote_char='"' if is_quoted else False)
    return _read_rows(file, text, options, len(first_row), n_above)


def _find_start(top: list[bytes], header: Header) -> tuple[int, str, list[str]]:
    """Return how many lines lie above the table, its separator and its first row."""
    lines = {}
    for number, raw in enumerate(top):
        line = raw[:50_000].decode(errors="ignore").removeprefix("# ").strip(" \n")
        if line:  # a separator between quotes does not count
            lines[number] = re.sub(r'"[^"]*("|$)', lambda cell: plain_name(cell[0]), line)
    for number, line in lines.items():
        for separator in sorted(_SEPARATORS, key=line.count, reverse=True):
            if separator in line and header.matches(line.split(separator)):
                return number, separator, line.split(separator)
    # Spaces part the words of a title too, so they come last.
    for number, line in lines.items():
        if not any(s in line for s in _SEPARATORS) and header.matches(line.split()):
            return number, "," if header.matches([line]) else " ", line.split()
    rows = {n: line for n, line in lines.items() if not top[n].startswith(b"#")} or {0: ""}
    first = min(rows)
    present = [s for s in _SEPARATORS if s in rows[first]] or [" "]
    separator = min(present, key=lambda s: len({line.count(s) for line in rows.values()}))
    return first, separator, rows[first].split(separator)


def _check_quotes(
    file: InputFile, text: bytes, separator: bytes, n_above: int
) -> tuple[bytes, bool]:
    """Return the text with no spaces around its quoted cells, and whether quotes enclose cells."""
    if b'"' not in text:
        return text, False
    ends = re.escape(separator) + rb"\n"
    good_cells = re.compile(rb'(?:(?:%s|(?! *")[^%s]*+)[%s])*+' % (_QUOTED, ends, ends))
    trimmed, fault = text, _length_matched(good_cells, text)
    if fault < len(text) and separator != b" ":
        trimmed = re.sub(rb"(?<![^%s]) *(%s) *(?=[%s])" % (ends, _QUOTED, ends), rb"\1", text)
        fault = _length_matched(good_cells, trimmed)
    if separator == b"\t":
        fault = min(fault, _first_swallowing_quote(trimmed))
    if fault == len(trimmed):
        return trimmed, True
    quotes_its_ids = re.search(rb'(?m)^"[^"\t\n]*"\t', text)
    if separator == b"\t" and not quotes_its_ids:  # TSV need not quote at all
        return text, False
    problem = 'a quoted cell does not end where it should. Write " in a cell as "".'
    raise file.bad_line(n_above + trimmed.count(b"\n", 0, fault) + 1, problem)


def _length_matched(pattern: re.Pattern[bytes], text: bytes) -> int:
    return match.end() if (match := pattern.match(text)) else 0


def _first_swallowing_quote(text: bytes) -> int:
    """Find a quoted cell of a TSV whose lines are each a whole row, or else the text's end."""
    n_tabs = text.count(b"\t", 0, text.index(b"\n"))
    for cell in re.finditer(_QUOTED_OVER_LINES, text):
        lines = text[text.rfind(b"\n", 0, cell.start()) + 1 : text.index(b"\n", cell.end())]
        if all(line.count(b"\t") == n_tabs for line in lines.split(b"\n") if line):
            return cell.start()
    return len(text)


def _read_rows(
    file: InputFile, text: bytes, options: csv.ParseOptions, width: int, n_above: int
) -> pd.DataFrame:
    with file.read_as("CSV"):
        table, uneven = _parse(text, options, width)
        if uneven and uneven[0].number == 1:  # the first row spans lines, or is very long
            width = uneven[0].actual_columns
            table, uneven = _parse(text, options, width)
    n_lines = np.ones(len(table) + len(uneven), int)  # of each row
    is_even = np.ones(len(n_lines), bool)
    for row in uneven:
        is_even[row.number - 1], n_lines[row.number - 1] = False, row.text.count("\n") + 1
    if n_lines.sum() < text.count(b"\n"):
        n_lines[is_even] += sum(table[column].str.count("\n").to_numpy(int) for column in table)
    starts = n_above + 1 + n_lines.cumsum() - n_lines
    table.index = starts[is_even]
    if uneven:
        lines = starts[~is_even]
        evened = [
            _evened(file, *pair, options.delimiter) for pair in zip(lines, uneven, strict=True)
        ]
        others = _parse("".join(evened).encode(), options, width)[0]
        table = pd.concat([table, others.set_axis(lines)]).sort_index()
    return table.apply(lambda column: column.str.strip())


def _evened(file: InputFile, line: int, row: csv.InvalidRow, separator: str) -> str:
    """Return a row with empty cells added to its end, or taken from it."""
    width, filled = row.expected_columns, row.text.rstrip(f"{separator} ")
    n_cells = row.actual_columns - row.text.count(separator, len(filled))
    if row.actual_columns == 1:
        if filled.strip("` \t"):  # ``` ends a block pasted from Markdown
            problem = f"one cell, but the first row has {width}. Fill or remove this line."
            raise file.bad_line(line, problem)
        filled = ""
    if n_cells > width:
        problem = f"{n_cells} cells, but the first row has {width}. Put double quotes around a cell"
        raise file.bad_line(line, f"{problem} that holds the separator.")
    return filled + separator * (width - n_cells) + "\n"


def _parse(
    text: bytes, options: csv.ParseOptions, width: int
) -> tuple[pd.DataFrame, list[csv.InvalidRow]]:
    """Return the rows that have `width` cells, as text, and the others."""
    uneven = []

    def set_aside(row: csv.InvalidRow) -> str:
        uneven.append(row)
        return "skip"

    options.newlines_in_values, options.ignore_empty_lines = True, False
    options.invalid_row_handler = set_aside
    names = [str(n) for n in range(width)]
    table = csv.read_csv(
        pa.BufferReader(text),
        # Rows are numbered only on one thread, and each must fit in a block.
        csv.ReadOptions(column_names=names, use_threads=False, block_size=2**28),
        options,
        csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow")), uneven
