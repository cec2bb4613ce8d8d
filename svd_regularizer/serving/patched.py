"""Matrices and ids that take a few more rows without being copied.

Picking rows out of one gives a plain array, and `whole` makes all of it plain. The matrix or ids
that it was made from stay as they were.
"""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.sparse import grown_to, locate
from svd_regularizer.data.tables import joined_ids

# An update copies the patch, so past this many times √rows it is cheaper to merge it.
_LARGEST_PATCH = 8


class Patched:
    """A dense or CSR matrix: `base`, with the sorted `rows` set to `values`.

    `rows` holds every row beyond `base`.
    """

    def __init__(self, base: Any, rows: np.ndarray, values: Any) -> None:
        self.base, self.rows, self.values = base, rows, values
        self.shape = (max(base.shape[0], int(rows.max(initial=-1)) + 1), *values.shape[1:])

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Any:
        rows = np.arange(*rows.indices(len(self))) if isinstance(rows, slice) else np.asarray(rows)
        places, is_patched = locate(self.rows, rows)
        if is_patched.all():
            return self.values[places]
        taken = self.base[rows.clip(max=self.base.shape[0] - 1)]
        return _set_rows(taken, np.flatnonzero(is_patched), self.values[places[is_patched]])

    @cached_property
    def whole(self) -> Any:
        return _set_rows(self.base, self.rows, self.values)


class GrownIds:
    """Unique ids: those of `base`, whose lookup table is kept, and then those `added`."""

    def __init__(self, base: pd.Index, added: pd.Index) -> None:
        self.base, self.added = base, indexed(added)

    def __len__(self) -> int:
        return len(self.base) + len(self.added)

    def __getitem__(self, rows: np.ndarray) -> pd.Index:
        is_old = rows < len(self.base)
        old = self.base[np.r_[0, rows[is_old]]]  # one more, so that the ids keep its type
        places = np.where(is_old, is_old.cumsum(), len(old) + rows - len(self.base))
        return joined_ids(old, self.added)[places]

    def get_loc(self, one: Any) -> int:
        if one in self.added:
            return len(self.base) + self.added.get_loc(one)
        return self.base.get_loc(one)

    def get_indexer(self, ids: pd.Index) -> np.ndarray:
        later = self.added.get_indexer(ids)
        return np.where(later < 0, self.base.get_indexer(ids), later + len(self.base))

    @cached_property
    def whole(self) -> pd.Index:
        return indexed(joined_ids(self.base, self.added))


def with_rows(matrix: Any, rows: np.ndarray, values: Any) -> Any:
    """Return a matrix with distinct `rows` set to `values`. Rows skipped over are zero."""
    if not len(rows) and matrix.shape[1:] == values.shape[1:]:
        return matrix
    if not isinstance(matrix, Patched):
        matrix = Patched(matrix, rows[:0], matrix[:0])
    new = np.arange(len(matrix), rows.max(initial=-1) + 1)
    every = np.union1d(np.r_[matrix.rows, new], rows)
    if _is_large(every, matrix.base.shape[0]):
        return _set_rows(matrix.whole if len(matrix.rows) else matrix.base, rows, values)
    kept = _set_rows(matrix.values[:0], every.searchsorted(matrix.rows), matrix.values)
    return Patched(matrix.base, every, _set_rows(kept, every.searchsorted(rows), values))


def with_shape(matrix: Any, shape: tuple[int, ...]) -> Any:
    """Return a matrix with zeros added: as rows, and if it is sparse, as columns too."""
    rows, blank = np.arange(matrix.shape[0], shape[0]), matrix[np.arange(0)]
    if sp.issparse(blank):
        return with_rows(matrix, rows, grown_to(blank, (len(rows), shape[1])))
    return with_rows(matrix, rows, np.zeros((len(rows), *shape[1:]), blank.dtype))


def with_ids(known: Any, new: pd.Index) -> Any:
    """Return the ids `known`, followed by `new` ones."""
    if new.empty:
        return known
    base, added = (known.base, known.added) if isinstance(known, GrownIds) else (known, new[:0])
    grown = GrownIds(base, joined_ids(added, new))
    return grown.whole if _is_large(grown.added, len(base)) else grown


def indexed(ids: pd.Index) -> pd.Index:
    """Build the ids' lookup tables now. Built on first use, threads could spoil them."""
    _ = ids.is_unique, ids.is_monotonic_increasing, ids.get_indexer(ids[:1])
    return ids


def whole(value: Any) -> Any:
    """Return a matrix or ids as plain ones."""
    return value.whole if isinstance(value, Patched | GrownIds) else value


def _is_large(patch: Any, n_rows: int) -> bool:
    return len(patch) ** 2 >= _LARGEST_PATCH**2 * n_rows


def _set_rows(matrix: Any, rows: np.ndarray, values: Any) -> Any:
    """Return a plain matrix with `rows` set to `values`, grown if they lie beyond it."""
    n_rows = max(matrix.shape[0], rows.max(initial=-1) + 1)
    if not sp.issparse(matrix):
        changed = np.zeros((n_rows, *matrix.shape[1:]), matrix.dtype)
        changed[: len(matrix)], changed[rows] = matrix, values
        return changed
    matrix = grown_to(matrix, (n_rows, values.shape[1]))
    if not len(rows):
        return matrix
    source = np.arange(n_rows)
    source[rows] = n_rows + np.arange(len(rows))
    return sp.vstack([matrix, values], format="csr")[source]
