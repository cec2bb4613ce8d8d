"""Matrices and ids that take a few more rows without being copied.

Picking rows out of one gives a plain array, and `whole` makes all of it plain. The matrix or ids
that it was made from stay as they were.
"""

from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import grown_to, locate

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


def whole(value: Any) -> Any:
    """Return a matrix or ids as plain ones."""
    return value.whole if isinstance(value, Patched) else value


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
