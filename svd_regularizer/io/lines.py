"""A text file's lines, gzipped or not."""

import gzip
import zlib
from collections.abc import Generator
from pathlib import Path


def read_lines(path: Path) -> Generator[str, None, None]:
    """Yield the lines of a UTF-8 file, each ending in a newline if it had any line ending."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield from file
    except UnicodeDecodeError as error:
        raise ValueError(
            f'{path} is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").'
        ) from error
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError(
            f"{path} is cut short, or is not gzip ({error}). Copy it again."
        ) from error


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def bad_line(path: Path, number: int, problem: str) -> ValueError:
    return ValueError(f"{path}, line {number}: {problem}")
