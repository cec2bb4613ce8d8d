"""A file's bytes, text and lines, however it is packed and encoded."""

import bz2
import gzip
import logging
import lzma
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any

import charset_normalizer

from svd_regularizer.limits import memory_limit

logger = logging.getLogger(__name__)

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
PACKED_SUFFIXES = *_OPENERS, ".zip"
# With more candidates than these, a short text often gets the wrong one.
_ENCODINGS = ["utf_8", "utf_16", "cp1252", "cp1251"]


class InputFile:
    """A file, read once. `name` and `content` are those of what a packed file holds."""

    def __init__(self, path: str | Path, encoding: str | None = None) -> None:
        self.path, self.encoding = Path(path), encoding
        self.name, self.content = self.path.name, self.path.read_bytes()
        if self.suffix in PACKED_SUFFIXES:
            with self.read_as(self.suffix):
                self._unpack()

    @property
    def suffix(self) -> str:
        return Path(self.name).suffix.lower()

    @cached_property
    def utf8(self) -> bytes:
        content = self.content
        encoding = self.encoding or _guess_encoding(content)
        if not self.encoding and encoding.startswith("cp"):
            logger.warning("%s is read as %s, unless you pass encoding.", self.path, encoding)
        try:
            return content.decode(encoding).removeprefix("\ufeff").encode()
        except LookupError as error:
            raise ValueError(f"encoding must be a name like 'cp1251'; got {encoding!r}.") from error
        except UnicodeDecodeError as error:
            line = content[: error.start].decode(encoding, "replace").count("\n") + 1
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
            problem = f"is not a whole {kind} file that can be read ({error})."
            raise ValueError(f"{self.path} {problem} Export it again.") from error

    def check_unpacked_size(self, size: int) -> None:
        # Real tables pack less than 100 to 1, and reading one takes several times its size.
        most = min(max(2**27, 200 * len(self.content)), memory_limit() // 4)
        if size > most:
            raise ValueError(f"it unpacks to over {most:,} bytes; if it should, unpack it first")

    def _unpack(self) -> None:
        if self.suffix == ".zip":
            archive = zipfile.ZipFile(BytesIO(self.content))
            # Folders, and the hidden files that macOS adds, do not count.
            names = [n for n in archive.namelist() if n[-1] != "/" and Path(n).name[0] != "."]
            if len(names) != 1:
                raise ValueError(f"it holds {len(names)} files, so unpack it and name one")
            self.name, stream = Path(names[0]).name, archive.open(names[0])
        else:
            self.name, stream = self.path.stem, _OPENERS[self.suffix](BytesIO(self.content))
        unpacked = BytesIO()
        while block := stream.read(2**20):
            unpacked.write(block)
            self.check_unpacked_size(unpacked.tell())
        self.content = unpacked.getvalue()


def _guess_encoding(content: bytes) -> str:
    # With no threshold, an encoding is left out only if it cannot decode the file.
    matches = charset_normalizer.from_bytes(
        content, steps=50, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    # They come best first, but valid UTF-8 is UTF-8 even if its text was garbled earlier.
    best = max(matches, key=lambda match: "utf_8" in match.could_be_from_charset, default=None)
    return best.encoding if best else "utf-8"


def read_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    return InputFile(path, encoding).lines()
