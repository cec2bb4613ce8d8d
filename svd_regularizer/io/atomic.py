"""Replacing a file in one step, so that it holds the old content or the new, never a part."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from filelock import BaseFileLock, FileLock


def turn_to_write(path: Path) -> BaseFileLock:
    """Return the lock that a file's writers hold in turn. One thread may hold it several times."""
    check_writable(path)
    path = path.resolve()
    return FileLock(path.with_name(f".{path.name}.lock"), is_singleton=True)


@contextmanager
def replacing(path: Path, mode: int | None = None) -> Iterator[IO[bytes]]:
    """The file keeps its permissions. A new one gets `mode`, or else the usual ones."""
    with turn_to_write(path):
        path = path.resolve()  # write through a link, not over it
        partial = path.with_name(f".{path.name}.partial")
        mode = path.stat().st_mode if path.exists() else mode
        try:
            partial.unlink(missing_ok=True)  # a killed writer leaves one
            with partial.open("xb") as file:
                if mode is not None:
                    partial.chmod(mode)
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        raise IsADirectoryError(f"{path} is not a file. Give a file name, such as model.npz.")
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}. Create it.")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"Cannot write {path}: {folder} is read-only. Choose another.")
