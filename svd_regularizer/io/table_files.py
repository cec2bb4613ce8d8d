"""Tables from CSV, TSV, Parquet and JSON Lines files. Each row is indexed by its line."""

import csv
import gzip
import json
import re
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd

from svd_regularizer.io.lines import bad_line, read_lines, suffix_of

_SEPARATORS = ",", "\t", ";", "|", " "
_MOST_LINES_ABOVE_HEADER = 50
_TOTALS = "total", "totals", "grand total"
_ROWS_PER_CHUNK = 100_000
_LONGEST_CELL = 2**31 - 1


def read_table_file(path: Path, is_header: Callable[[list[str]], bool]) -> pd.DataFrame:
    """Read text cells as text, so that the id `007` is not `7`, and `NA` is an id."""
    suffix = suffix_of(path)
    if suffix in (".parquet", ".pq"):
        return _read_parquet(path)
    if suffix in (".xlsx", ".xls", ".ods", ".zip"):
        raise ValueError(
            f"{path} cannot be read. Save its table as CSV, TSV, Parquet or JSON Lines."
        )
    if suffix in (".jsonl", ".ndjson", ".json"):
        table = _read_json_lines(path)
    else:
        table = _read_delimited(path, is_header)
    return table.rename_axis(f"{path}, line")


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        is_gzipped = path.suffix.lower() == ".gz"
        table = pd.read_parquet(BytesIO(gzip.decompress(path.read_bytes())) if is_gzipped else path)
    except (ValueError, EOFError, gzip.BadGzipFile) as error:
        raise ValueError(
            f"{path} is not a whole Parquet file ({error}). Export it again."
        ) from error
    table = table.reset_index(drop=table.index.names == [None])
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name=f"{path}, row"))


def _read_json_lines(path: Path) -> pd.DataFrame:
    records = {}
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        try:
            records[number] = json.loads(line, parse_int=str, parse_float=str)
        except (ValueError, RecursionError) as error:
            problem = f"this is not JSON ({error}). Write one whole object on each line."
            raise bad_line(path, number, problem) from error
        if not isinstance(records[number], dict):
            raise bad_line(path, number, "this is not an object. Write one object on each line.")
    table = pd.DataFrame(list(records.values()), index=list(records), dtype=object)
    return table.mask(table == "")


def _read_delimited(path: Path, is_header: Callable[[list[str]], bool]) -> pd.DataFrame:
    with _long_cells():
        n_above, separator = _find_header(path, is_header)
        try:
            return _read_rows(path, n_above, separator, quoted=True)
        except _BadQuotes:
            if separator != "\t":
                raise
            table = _read_rows(path, n_above, separator, quoted=False)  # TSV need not quote at all
            cells = [*table.columns, *table.iloc[:, :1].stack().dropna()]
            if any(re.fullmatch('".*"', cell) for cell in cells):  # but this one does
                raise
            return table


def _find_header(path: Path, is_header: Callable[[list[str]], bool]) -> tuple[int, str]:
    """Return how many lines lie above the header, and its separator."""
    with closing(read_lines(path)) as lines:
        top = list(islice(lines, _MOST_LINES_ABOVE_HEADER))
    splits = [
        (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
        for number, line in enumerate(top)
        if line.strip()
        for separator in _SEPARATORS
    ]
    if not splits:
        raise ValueError(f"{path} is empty. It needs a header and at least one row.")
    headers = [split for split in splits if is_header(split[2])]
    # Spaces part the words of a title too, so they come last. With no header known, the first line
    # serves, and the caller says which column is missing.
    unspaced = [split for split in headers if split[1] != " "]
    first = [split for split in splits if split[0] == splits[0][0] and split[1] != " "]
    candidates = unspaced or headers or first
    return max(candidates, key=lambda split: (len(split[2]) > 1, -split[0], len(split[2])))[:2]


class _BadQuotes(ValueError):
    pass


def _read_rows(path: Path, n_above: int, separator: str, *, quoted: bool) -> pd.DataFrame:
    rows = _numbered_rows(path, n_above, separator, quoted)
    header = [name.strip().removeprefix("#").strip() for name in next(rows)[1]]
    width, chunks = len(header), []
    while True:
        numbers, cells = list[int](), list[str]()
        for number, row in islice(rows, _ROWS_PER_CHUNK):
            if len(row) != width:
                if len(row) == 1 and row[0].strip("` "):  # ``` ends a block pasted from Markdown
                    problem = f"one cell, but the header has {width}. Fill or remove this line."
                    raise bad_line(path, number, problem)
                if any(cell.strip() for cell in row[width:]):
                    problem = f"{len(row)} cells, but the header has {width}. Put double quotes "
                    raise bad_line(path, number, f"{problem}around a cell with {separator!r}.")
                row = (row * (len(row) > 1) + [""] * width)[:width]
            numbers.append(number)
            cells += row  # a list of lists would keep the garbage collector busy
        flat = pd.Series(cells, dtype="string").str.strip().array
        chunk = pd.DataFrame({n: flat[n::width] for n in range(width)}, np.array(numbers, int))
        is_empty = chunk == ""
        is_header_again = (chunk == header).all(axis=1)
        chunks.append(chunk.mask(is_empty)[~is_empty.all(axis=1) & ~is_header_again])
        if len(numbers) < _ROWS_PER_CHUNK:
            break
    table = pd.concat(chunks).set_axis(header, axis=1)
    if len(table) and str(table.iloc[-1, 0]).lower().rstrip(":") in _TOTALS:
        problem = "this looks like a row of totals. Remove it or, if it is data, move it up."
        raise bad_line(path, table.index[-1], problem)
    # A column with no name is a saved row index, or the trace of a trailing separator.
    return table.loc[:, [not re.fullmatch(r"(Unnamed: \d+)?", name) for name in header]]


def _numbered_rows(
    path: Path, n_above: int, separator: str, quoted: bool
) -> Iterator[tuple[int, list[str]]]:
    lines = islice(read_lines(path), n_above, None)
    reader = csv.reader(
        (line.rstrip(" \n") + "\n" if line.rstrip(" \n").endswith('"') else line for line in lines),
        delimiter=separator,
        quotechar='"' if quoted else None,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    number = n_above + 1
    try:
        for row in reader:
            if separator == "\t" and _has_swallowed_rows(row):
                problem = 'a quote opens here and closes rows later. Write " in a cell as "".'
                raise bad_line(path, number, problem)
            yield number, row
            number = n_above + reader.line_num + 1
    except csv.Error as error:
        problem = f'a quoted cell does not end where it should ({error}). Write " in a cell as "".'
        raise _BadQuotes(*bad_line(path, number, problem).args) from error


def _has_swallowed_rows(row: list[str]) -> bool:
    """Whether every line of a cell that spans several would make a whole row by itself."""
    lines = "\t".join(row).split("\n")
    return len(lines) > 1 and all(line.count("\t") == len(row) - 1 for line in lines)


@contextmanager
def _long_cells() -> Iterator[None]:
    usual = csv.field_size_limit(_LONGEST_CELL)
    try:
        yield
    finally:
        csv.field_size_limit(usual)
