"""Tables from text, Excel, JSON and Parquet files. Each row is indexed by its place in the file."""

import json
import re
from collections.abc import Callable, Iterable
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from zipfile import ZipFile, is_zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv

from svd_regularizer.data.tables import examples, plain_name
from svd_regularizer.io.lines import InputFile
from svd_regularizer.limits import check_memory

IsHeader = Callable[[Iterable[Any]], bool]
_TOP_LINES = 50  # among which the header is looked for
_SEPARATORS = "::", "\t", ";", ",", "|"  # those least likely to stand in a text come first
_QUOTED = rb'"[^"]*+(?:""[^"]*+)*+"'
_TSV_ROW_OVER_LINES = rb'(?m)^(?:[^\t\n]*+\t)*?"(?:[^"\n]++|"")*+\n(?:[^"]++|"")*+".*'


def read_table_file(file: InputFile, is_header: IsHeader, by_position: bool) -> pd.DataFrame:
    """Read text cells as text, so that the id `007` is not `7`, and `NA` is an id."""
    if file.path.is_dir() or file.suffix in (".parquet", ".pq"):
        table = _read_parquet_parts(file.path) if file.path.is_dir() else _read_parquet(file)
        return table.set_axis(pd.RangeIndex(1, len(table) + 1, name=f"{file.path}, row"))
    if file.suffix in (".json", ".jsonl", ".ndjson"):
        return _read_json(file)
    if file.suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        rows = _read_workbook(file, is_header)
    else:
        rows = _read_delimited(file, is_header, by_position)
    table = rows.mask(rows.eq("")).dropna(how="all").rename_axis(f"{file.path}, line")
    if table.empty:
        raise ValueError(f"{file.path} is empty. It needs a header and at least one row.")
    if re.fullmatch(r"(grand )?totals?:?", str(table.iloc[-1, 0]).lower()):
        problem = "this looks like a row of totals. Remove it or, if it is data, move it up."
        raise file.bad_line(table.index[-1], problem)
    names = [str(name).removeprefix("#").strip() for name in rows.iloc[0]]
    if by_position and not is_header(names):
        below = table.iloc[1:_TOP_LINES].apply(pd.to_numeric, errors="coerce")
        if not re.search(r"\d", "".join(names)) and len(below) and below.notna().all().any():
            raise file.bad_line(rows.index[0], "this looks like a header. Choose columns by name.")
        return table
    table = table[rows.ne(rows.iloc[0]).any(axis=1)[table.index]]  # joined files repeat a header
    # A column with no name is a saved row index, or the trace of a trailing separator.
    is_named = [not re.fullmatch(r"(Unnamed: \d+)?", name) for name in names]
    has_data = table.notna().any().tolist()
    kept = [n for n, named in enumerate(is_named) if named or (has_data[n] and any(is_named[:n]))]
    return table.iloc[:, kept].set_axis([names[n] or f"column {n + 1}" for n in kept], axis=1)


def _read_delimited(file: InputFile, is_header: IsHeader, by_position: bool) -> pd.DataFrame:
    """Return the rows from the header on, indexed by line."""
    text = file.utf8.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if b"\0" in BytesIO(text).readline():
        raise file.bad_line(1, "this is not a table's text. Save it as CSV, or pass its encoding.")
    start, separator, first_row = _find_start(text, is_header)
    if not (is_header(first_row) or by_position):
        return pd.DataFrame([first_row])  # enough to say which column is missing
    text = text.split(b"\n", start - 1)[-1].removeprefix(b"# ")
    text += b"" if text.endswith(b"\n") else b"\n"
    if separator == " " and re.search(rb" [ \n]|\n ", b"\n" + text):  # columns that are lined up
        text = re.sub(rb'(?m)("[^"]*")|^ +| +$|( ) +', rb"\1\2", text)
    if separator == "::":  # Arrow takes one character, and such files quote nothing
        text, separator, quote = text.replace(b"::", b"\x1f"), "\x1f", None
    else:
        text, quote = _check_quotes(file, text, separator, start)
    options = csv.ParseOptions(delimiter=separator, quote_char=quote or False)
    options.newlines_in_values, options.ignore_empty_lines = True, False
    rows = _parse(file, text, options, len(first_row), start)
    rows.index += start - 1
    if len(rows) < text.count(b"\n"):  # some cells hold line breaks
        breaks = rows.apply(lambda column: column.str.count("\n")).to_numpy(int).sum(axis=1)
        rows.index += breaks.cumsum() - breaks
    return rows.apply(lambda column: column.str.strip())


def _find_start(text: bytes, is_header: IsHeader) -> tuple[int, str, list[str]]:
    """Return the line on which the table starts, its separator and its first row."""
    headers, lines = [], {}
    for number, raw in enumerate(islice(BytesIO(text), _TOP_LINES), 1):
        line = raw[:50_000].decode(errors="ignore").removeprefix("# ").strip(" \n")
        line = re.sub(r'"[^"]*("|$)', lambda cell: plain_name(cell[0]), line)  # no separators here
        present = sorted((s for s in _SEPARATORS if s in line), key=line.count, reverse=True)
        splits = {s: line.split(None if s == " " else s) for s in present or (",", " ")}
        headers += [(number, s, cells) for s, cells in splits.items() if is_header(cells)]
        if raw.strip(b" \n") and not raw.startswith(b"#"):
            lines[number] = line
    if headers:  # a title may pass for a header of one cell, or for one parted by spaces
        return min(headers, key=lambda header: header[1] == " " or len(header[2]) == 1)
    number, first = next(iter(lines.items()), (1, ""))
    present = [s for s in _SEPARATORS if s in first] or [" "]
    steadiest = min(present, key=lambda s: len({line.count(s) for line in lines.values()}))
    return number, steadiest, first.split(steadiest)


def _check_quotes(
    file: InputFile, text: bytes, separator: str, start: int
) -> tuple[bytes, str | None]:
    """Return the text and the quote around its cells. Arrow lets a bad one swallow rows."""
    if b'"' not in text:
        return text, None
    ends = re.escape(separator).encode() + rb"\n"
    good_cells = re.compile(rb'(?:(?:%s|(?! *")[^%s]*+)[%s])*+' % (_QUOTED, ends, ends))
    trimmed, fault = text, next(good_cells.finditer(text)).end()
    if fault < len(text) and separator != " ":  # there may be spaces around quoted cells
        trimmed = re.sub(rb"(?<![^%s]) *(%s) *(?=[%s])" % (ends, _QUOTED, ends), rb"\1", text)
        fault = next(good_cells.finditer(trimmed)).end()
    n_tabs = BytesIO(text).readline().count(b"\t")
    for row in re.finditer(_TSV_ROW_OVER_LINES, trimmed) if separator == "\t" else ():
        if all(line.count(b"\t") == n_tabs for line in row[0].split(b"\n") if line):
            fault = min(fault, row.start())  # each of its lines is a whole row
    if fault == len(trimmed):
        return trimmed, '"'
    if separator == "\t" and not re.search(rb'(?m)^"[^"\t\n]*"\t', text):
        return text, None  # a TSV need not quote, and this one does not quote its first column
    problem = 'a quoted cell does not end where it should. Write " in a cell as "".'
    raise file.bad_line(start + trimmed.count(b"\n", 0, fault), problem)


def _parse(
    file: InputFile, text: bytes, options: csv.ParseOptions, width: int, start: int
) -> pd.DataFrame:
    """Return the rows, numbered from 1. Arrow sets uneven ones aside, to be padded or cut."""
    uneven: dict[int, csv.InvalidRow] = {}

    def set_aside(row: csv.InvalidRow) -> str:
        uneven[row.number] = row
        return "skip"

    options.invalid_row_handler = set_aside
    types = {str(n): pa.large_string() for n in range(width)}
    # Rows are numbered only on one thread, and each must fit in a block.
    reading = csv.ReadOptions(column_names=list(types), use_threads=False, block_size=2**28)
    with file.read_as("CSV"):
        table = csv.read_csv(
            pa.BufferReader(text), reading, options, csv.ConvertOptions(column_types=types)
        )
    if 1 in uneven:  # the first row spans lines, or is very long
        return _parse(file, text, options, uneven[1].actual_columns, start)
    rows = table.to_pandas(types_mapper=lambda _: pd.StringDtype("pyarrow"))
    rows.index = pd.RangeIndex(1, len(rows) + len(uneven) + 1).difference(list(uneven))
    evened = []
    for row in uneven.values():
        filled = row.text.rstrip(f"{options.delimiter} ")
        n_cells = row.actual_columns - row.text.count(options.delimiter, len(filled))
        if n_cells > width or (row.actual_columns == 1 and filled.strip()):
            n_above = text.count(b"\n", 0, text.find(f"\n{row.text}\n".encode()) + 1)
            problem = f"the first row has {width} cells, and this one has {n_cells}."
            fix = "Quote a cell that holds the separator, or remove a line that is not data."
            raise file.bad_line(start + n_above, f"{problem} {fix}")
        evened.append(filled + options.delimiter * (width - n_cells) + "\n")
    if not evened:
        return rows
    others = _parse(file, "".join(evened).encode(), options, width, start)
    return pd.concat([rows, others.set_axis(list(uneven))]).sort_index()


def _read_workbook(file: InputFile, is_header: IsHeader) -> pd.DataFrame:
    stored = BytesIO(file.content)
    with file.read_as("spreadsheet"):
        if is_zipfile(stored):
            file.check_unpacked_size(sum(part.file_size for part in ZipFile(stored).infolist()))
        book = pd.read_excel(
            stored, None, header=None, dtype=object, na_filter=False, engine="calamine"
        )
    tables = {}
    for name, sheet in book.items():
        sheet.index += 1
        if starts := [line for line, row in sheet.head(_TOP_LINES).iterrows() if is_header(row)]:
            tables[name] = sheet.loc[starts[0] :]
    if len(tables) > 1:
        raise ValueError(f"{file.path} has several sheets with ids: {examples(tables)}. Keep one.")
    return max((tables or book).values(), key=len).map(_as_typed)


def _as_typed(cell: Any) -> str | float:
    # A sheet keeps 15 digits. A longer number stays a float, so it cannot pass for an exact id.
    return float(cell) if isinstance(cell, int) and abs(cell) >= 10**15 else str(cell).strip()


def _read_parquet_parts(folder: Path) -> pd.DataFrame:
    """A subfolder `key=value` gives its parts a column. Arrow's own reader would make 007 a 7."""
    parts = []
    for path in sorted([*folder.rglob("*.parquet"), *folder.rglob("*.pq")]):
        names = path.relative_to(folder).parts
        if path.is_file() and not any(name.startswith((".", "_")) for name in names):
            keys = dict(unquote(name).split("=", 1) for name in names[:-1] if "=" in name)
            keys = {k: v for k, v in keys.items() if v != "__HIVE_DEFAULT_PARTITION__"}  # missing
            parts.append(_read_parquet(InputFile(path)).assign(**keys))
    if not parts:
        raise FileNotFoundError(f"The folder {folder} holds no .parquet files. Name a file in it.")
    return pd.concat(parts)


def _read_parquet(file: InputFile) -> pd.DataFrame:
    with file.read_as("Parquet"):
        stored = pq.ParquetFile(pa.BufferReader(file.content))
        sizes = stored.metadata
        n_bytes = sum(sizes.row_group(n).total_byte_size for n in range(sizes.num_row_groups))
        n_bytes += 8 * sizes.num_rows * sizes.num_columns  # repeats take no room in the file
        check_memory(n_bytes, "it", "Keep fewer rows or columns.")
        table = stored.read().to_pandas(integer_object_nulls=True)  # floats would round long ids
        return table.reset_index(drop=table.index.names == [None] or table.index.name in table)


def _read_json(file: InputFile) -> pd.DataFrame:
    if re.search(rb"}[ \t]*[\r\n]\s*{", file.utf8):  # only JSON Lines has no comma between objects
        lines = {number: line for number, line in enumerate(file.lines(), 1) if line.strip()}
        place, records = "line", {n: _parse_json(file, line, n) for n, line in lines.items()}
    else:
        whole = _parse_json(file, file.utf8.decode(), 1)
        if isinstance(whole, dict) and all(isinstance(column, dict) for column in whole.values()):
            whole = pd.DataFrame(whole, dtype=object).to_dict("records")  # as pandas saves it
        place, records = "record", dict(enumerate(whole if isinstance(whole, list) else [whole], 1))
    if not records:
        raise ValueError(f"{file.path} is empty. It needs at least one object.")
    for number, record in records.items():
        if not isinstance(record, dict):
            raise ValueError(f"{file.path}, {place} {number}: each row must be an object.")
    table = pd.DataFrame(list(records.values()), list(records), dtype=object)
    return table.mask(table == "").rename_axis(f"{file.path}, {place}")


def _parse_json(file: InputFile, text: str, line: int) -> Any:
    try:
        return json.loads(text, parse_int=str, parse_float=str)  # so that ids keep every digit
    except (ValueError, RecursionError) as error:
        problem = f"this is not JSON ({error}). Write an array of objects, or one on each line."
        raise file.bad_line(line + getattr(error, "lineno", 1) - 1, problem) from error
