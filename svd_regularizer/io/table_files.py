"""Tables from text, Excel, JSON and Parquet files. Each row is indexed by its place in the file."""

import json
import re
import zipfile
from io import BytesIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from svd_regularizer.data.tables import examples
from svd_regularizer.io.delimited import read_delimited
from svd_regularizer.io.headers import MOST_LINES_ABOVE_HEADER, Header
from svd_regularizer.io.lines import InputFile
from svd_regularizer.limits import check_memory

_TOTALS = "total", "totals", "grand total"
_JSON = json.JSONDecoder(parse_int=str, parse_float=str)  # so that ids keep every digit
_FILLED = re.compile(r"\S")


def read_table_file(file: InputFile, header: Header) -> pd.DataFrame:
    """Read text cells as text, so that the id `007` is not `7`, and `NA` is an id."""
    if file.suffix in (".parquet", ".pq"):
        return _numbered(_read_parquet(file), f"{file.path}, row")
    if file.suffix in (".json", ".jsonl", ".ndjson"):
        return _read_json(file)
    is_workbook = file.suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
    rows = _read_workbook(file, header) if is_workbook else read_delimited(file, header)
    return _under_header(file, rows, header).rename_axis(f"{file.path}, line")


def read_parquet_parts(folder: Path) -> pd.DataFrame:
    """Join the parts in a folder. A subfolder named `key=value` gives its parts a column."""
    parts = []
    for path in sorted([*folder.rglob("*.parquet"), *folder.rglob("*.pq")]):
        names = path.relative_to(folder).parts
        if path.is_file() and not any(name.startswith((".", "_")) for name in names):
            keys = dict(unquote(name).split("=", 1) for name in names[:-1] if "=" in name)
            keys = {k: v for k, v in keys.items() if v != "__HIVE_DEFAULT_PARTITION__"}  # missing
            parts.append(_read_parquet(InputFile(path)).assign(**keys))
    if not parts:
        raise FileNotFoundError(f"The folder {folder} holds no .parquet files. Name a file in it.")
    return _numbered(pd.concat(parts), f"{folder}, row")


def _numbered(table: pd.DataFrame, place: str) -> pd.DataFrame:
    return table.set_axis(pd.RangeIndex(1, len(table) + 1, name=place))


def _under_header(file: InputFile, rows: pd.DataFrame, header: Header) -> pd.DataFrame:
    """Name the columns by the first row, and leave out what is not data."""
    names = [str(name).removeprefix("#").strip() for name in rows.iloc[0]]
    rows = rows.mask(rows.eq("").fillna(False))
    if header.by_position and not header.matches(names):
        table = rows.dropna(how="all")
        below = table.iloc[1:MOST_LINES_ABOVE_HEADER].apply(pd.to_numeric, errors="coerce")
        if not re.search(r"\d", "".join(names)) and len(below) and below.notna().all().any():
            problem = "this looks like a header. Choose its columns by name, not by position."
            raise file.bad_line(rows.index[0], problem)
    else:
        is_header = rows.eq(rows.iloc[0]).fillna(False).eq(rows.iloc[0].notna()).all(axis=1)
        table = rows[~is_header].dropna(how="all")  # joined files repeat their header
        # A column with no name is a saved row index, or the trace of a trailing separator.
        is_named = [not re.fullmatch(r"(Unnamed: \d+)?", name) for name in names]
        has_data = table.notna().any().tolist()
        kept = [
            n for n, named in enumerate(is_named) if named or (has_data[n] and any(is_named[:n]))
        ]
        table = table.iloc[:, kept].set_axis([names[n] or f"column {n + 1}" for n in kept], axis=1)
    if table.size and str(table.iloc[-1, 0]).lower().rstrip(":") in _TOTALS:
        problem = "this looks like a row of totals. Remove it or, if it is data, move it up."
        raise file.bad_line(table.index[-1], problem)
    return table


def _read_workbook(file: InputFile, header: Header) -> pd.DataFrame:
    with file.read_as("spreadsheet"):
        if zipfile.is_zipfile(BytesIO(file.content)):
            members = zipfile.ZipFile(BytesIO(file.content)).infolist()
            file.check_unpacked_size(sum(member.file_size for member in members))
        sheets = pd.read_excel(
            BytesIO(file.content),
            None,
            header=None,
            dtype=object,
            na_filter=False,
            engine="calamine",
        )
    sheets = {name: sheet.map(_as_typed) for name, sheet in sheets.items() if sheet.size}
    tables = {}
    for name, sheet in sheets.items():
        sheet.index += 1
        top = sheet.head(MOST_LINES_ABOVE_HEADER)
        if starts := [line for line, row in top.iterrows() if header.matches(row)]:
            tables[name] = sheet.loc[starts[0] :]
    if len(tables) > 1:
        raise ValueError(
            f"{file.path} has several sheets that could be the {header.table_name}: "
            f"{examples(list(tables))}. Save the right one as a file of its own."
        )
    if not sheets:
        raise ValueError(f"{file.path} is empty. It needs a header and at least one row.")
    return next(iter((tables or sheets).values()))


def _as_typed(cell: Any) -> str | float:
    # A sheet keeps 15 digits. A longer number stays a float, so it cannot pass for an exact id.
    if isinstance(cell, int) and abs(cell) >= 10**15:
        return float(cell)
    return str(cell).strip()


def _read_parquet(file: InputFile) -> pd.DataFrame:
    with file.read_as("Parquet"):
        stored = pq.ParquetFile(pa.BufferReader(file.content))
        sizes = stored.metadata
        n_bytes = sum(sizes.row_group(n).total_byte_size for n in range(sizes.num_row_groups))
        n_bytes += 8 * sizes.num_rows * sizes.num_columns  # repeats take no room in the file
        check_memory(n_bytes, "it", "Keep fewer rows or columns")
        columns = stored.read()
        table = columns.to_pandas(integer_object_nulls=True)  # as floats, long ids lose digits
        table = table.reset_index(drop=table.index.names == [None] or table.index.name in table)
    for field in columns.schema:
        if getattr(field.type, "value_type", None) in (pa.string(), pa.large_string()):
            table[field.name] = columns[field.name].to_pylist()  # lists, not NumPy arrays
    return table


def _read_json(file: InputFile) -> pd.DataFrame:
    text, records = file.utf8.decode(), []
    lines, line, counted, end = [], 1, 0, 0
    while filled := _FILLED.search(text, end):
        line, counted = line + text.count("\n", counted, filled.start()), filled.start()
        try:
            record, end = _JSON.raw_decode(text, filled.start())
        except (ValueError, RecursionError) as error:
            problem = f"this is not JSON ({error}). Write an array of objects, or one on each line."
            raise file.bad_line(line, problem) from error
        records.append(record)
        lines.append(line)
    index = pd.Index(lines, name=f"{file.path}, line")
    if len(records) == 1 and (rows := _rows_in(records[0])) is not None:
        records, index = rows, pd.RangeIndex(1, len(rows) + 1, name=f"{file.path}, record")
    if not records:
        raise ValueError(f"{file.path} is empty. It needs at least one object.")
    for place, record in zip(index, records, strict=True):
        if not isinstance(record, dict):
            raise ValueError(
                f"{index.name} {place}: this is not an object. Write one for each row."
            )
    with file.read_as("JSON"):
        table = pd.DataFrame(records, index, dtype=object)
    return table.mask(table == "")


def _rows_in(value: Any) -> list[Any] | None:
    """Return the rows of an array, or of an object of columns, which pandas saves by default."""
    if isinstance(value, dict) and all(isinstance(column, dict) for column in value.values()):
        return pd.DataFrame(value, dtype=object).to_dict("records")
    return value if isinstance(value, list) else None
