"""Finished cells on disk, under a hash of all that went into them."""

import hashlib
import inspect
import pickle
import sys
from contextlib import suppress
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import joblib
import numpy as np
import pandas as pd

import lda_baseline
import svd_regularizer
from svd_regularizer.comparison.cells import Cell, Outcome, Tables
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.io.atomic import replacing

_LIBRARIES = "numpy", "scipy", "pandas", "numba", "scikit-learn", "bigartm", "bigartm10"


class CellStore:
    def __init__(self, folder: Path | str, tables: Tables) -> None:
        self._folder = Path(folder)
        self._folder.mkdir(parents=True, exist_ok=True)
        self._inputs = _code_hash(), [_table_hash(table) for table in tables]

    def load(self, cell: Cell) -> Outcome | None:
        """Return a cell's outcome, or None if it is missing or damaged."""
        if path := self._path(cell):
            with suppress(OSError, ValueError):
                scores = pd.read_parquet(path)
                rest, scores.attrs = scores.attrs, {}
                return Outcome(scores, **rest)
        return None

    def save(self, cell: Cell, outcome: Outcome) -> None:
        if path := self._path(cell):
            scores = outcome.scores.copy()
            scores.attrs = {name: part for name, part in vars(outcome).items() if name != "scores"}
            with replacing(path) as file:
                scores.to_parquet(file)

    def _path(self, cell: Cell) -> Path | None:
        """Return None if the model's code or state cannot be read: a change would not show."""
        classes = [c for c in type(cell.model).__mro__ if c.__module__ != "builtins"]
        try:
            key = joblib.hash((self._inputs, cell, [_class_hash(c) for c in classes]), "sha1")
        except (OSError, TypeError, AttributeError, pickle.PicklingError):
            return None
        return self._folder / f"{key}.parquet"


def _table_hash(table: pd.DataFrame | Corpus | None) -> str:
    """Hash values alone: a table's pickle also depends on how it lies in memory."""
    if table is None:
        return ""
    if isinstance(table, Corpus):
        counts = table.counts
        labels = repr([table.item_ids.tolist(), table.words.tolist()])
        return joblib.hash([counts.data, counts.indices, counts.indptr, labels], "sha1")
    with np.printoptions(threshold=sys.maxsize, floatmode="unique"):  # a cell may be a vector
        return _hash(repr([(name, column.tolist()) for name, column in table.items()]).encode())


# Both hashes of code are read once, since a running process keeps the code that it loaded.
@cache
def _class_hash(kind: type) -> str:
    return _hash(Path(inspect.getfile(kind)).read_bytes())


@cache
def _code_hash() -> str:
    folders = [Path(package.__path__[0]) for package in (svd_regularizer, lda_baseline)]
    parts = [path.read_bytes() for folder in folders for path in sorted(folder.rglob("*.py"))]
    for library in _LIBRARIES:
        with suppress(PackageNotFoundError):
            parts.append(f"{library} {version(library)}".encode())
    return _hash(b"\0".join(parts))


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
