"""A file's bytes, text and lines, however it is packed and encoded."""

import bz2
import gzip
import logging
import lzma
import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import charset_normalizer

from svd_regularizer.limits import memory_limit

logger = logging.getLogger(__name__)

OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": ZipFile}
# With more candidates than these, a short text often gets the wrong one.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]


class InputFile:
    """A file, read once. A packed one stands for the file in it, and a folder has no content."""

    def __init__(self, path: str | Path, encoding: str | None = None) -> None:
        self.path, self.encoding = Path(path), encoding
        self.name = self.path.name
        self.content = b"" if self.path.is_dir() else self.path.read_bytes()
        # Real tables pack less than 100 to 1, and reading one takes several times its size.
        self._most_bytes = min(max(2**27, 200 * len(self.content)), memory_limit() // 4)
        if opener := OPENERS.get(self.path.suffix.lower()):
            with self.read_as(self.path.suffix):
                self._unpack(opener(BytesIO(self.content)))
        self.suffix = Path(self.name).suffix.lower()

    @cached_property
    def utf8(self) -> bytes:
        encoding = self.encoding or _likeliest_encoding(self.content)
        if not self.encoding and encoding.startswith("cp"):
            logger.warning("%s is read as %s, unless you pass encoding.", self.path, encoding)
        try:
            return self.content.decode(encoding).removeprefix("\ufeff").encode()
        except LookupError as error:
            raise ValueError(f"encoding must be a name like 'cp1251'; got {encoding!r}.") from error
        except UnicodeDecodeError as error:
            line = self.content.count(b"\n", 0, error.start) + 1
            problem = f"this is not {encoding} text. Pass the file's encoding, or save it as UTF-8."
            raise self.bad_line(line, problem) from error

    def lines(self) -> Iterator[str]:
        """Yield lines with no endings. A lone CR ends a line only in a file that has no LF."""
        text = self.utf8 if b"\n" in self.utf8 else self.utf8.replace(b"\r", b"\n")
        return (line.decode().rstrip("\r\n") for line in BytesIO(text))

    def bad_line(self, number: int, problem: str) -> ValueError:
        return ValueError(f"{self.path}, line {number}: {problem}")

    @contextmanager
    def read_as(self, kind: str) -> Iterator[None]:
        """Name the file in whatever a library raises: each has its own errors for damage."""
        try:
            yield
        except Exception as error:
            raise ValueError(f"{self.path} cannot be read as a {kind} file: {error}") from error

    def check_unpacked_size(self, size: int) -> None:
        if size > self._most_bytes:
            raise ValueError(f"it unpacks to over {self._most_bytes:,} bytes. Pass a plain file.")

    def _unpack(self, stream: Any) -> None:
        self.name = self.path.stem
        if isinstance(stream, ZipFile):
            # Folders, and the hidden files that macOS adds, do not count.
            names = [n for n in stream.namelist() if n[-1] != "/" and Path(n).name[0] != "."]
            if len(names) != 1:
                raise ValueError(f"it holds {len(names)} files. Unpack it and name one.")
            self.check_unpacked_size(stream.getinfo(names[0]).file_size)
            self.name, stream = Path(names[0]).name, stream.open(names[0])
        self.content = stream.read(self._most_bytes + 1)
        self.check_unpacked_size(len(self.content))


def _likeliest_encoding(content: bytes) -> str:
    matches = charset_normalizer.from_bytes(
        content, steps=50, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    # Every encoding that fits is there, best first. Its ranking would garble some valid UTF-8.
    best = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
    return best.encoding if best else "utf-8"
