"""Products with sparse matrices, threaded.

Kernels are imported on first use, so that serving a few users never loads Numba.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import current_threads, map_tasks, run_over_rows
from svd_regularizer.data.sparse import distinct

_FEWEST_COLUMNS_FOR_A_KERNEL = 8  # under one vector's width, SciPy is as fast
_ENTRIES_PER_THREAD, _SAMPLED_ENTRIES = 10_000, 1000


def dot_entries(pattern: sp.csr_array, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left[row] · right[column]` for each stored entry of `pattern`."""
    from svd_regularizer.svd import kernels

    check_shape(pattern, len(left), len(right))
    check_shape(left, len(left), right.shape[1])
    products = np.empty(pattern.nnz, np.float32)
    run_over_rows(kernels.dot_entries, *layout(pattern), _dense(left), _dense(right), products)
    return products


def multiply(matrix: sp.csr_array, dense: np.ndarray) -> np.ndarray:
    """Return `matrix @ dense` in float32."""
    check_shape(matrix, matrix.shape[0], len(dense))
    if matrix.shape[0] == 1:  # one user, whose list may do without Numba
        return _dense(matrix.data[None] @ dense.take(matrix.indices, axis=0))
    if dense.shape[1] < _FEWEST_COLUMNS_FOR_A_KERNEL:
        return _dense(matrix @ _dense(dense))
    from svd_regularizer.svd import kernels

    product = np.zeros((matrix.shape[0], dense.shape[1]), np.float32)
    run_over_rows(
        kernels.multiply_rows, *layout(matrix), _dense(matrix.data), _dense(dense), product
    )
    return product


def multiply_transposed(matrix: sp.csr_array, dense: np.ndarray) -> np.ndarray:
    """Return `matrix.T @ dense` in float32. It reads `dense` in order, and copies nothing."""
    check_shape(matrix, len(dense), matrix.shape[1])
    if dense.shape[1] < _FEWEST_COLUMNS_FOR_A_KERNEL:
        return _dense(matrix.T @ _dense(dense))
    from svd_regularizer.svd import kernels

    product = np.zeros((matrix.shape[1], dense.shape[1]), np.float32)
    arrays = *layout(matrix), _dense(matrix.data), _dense(dense), product
    n_shares = max(1, min(current_threads(), matrix.nnz // _ENTRIES_PER_THREAD))
    sample = np.sort(matrix.indices[:: 1 + matrix.nnz // _SAMPLED_ENTRIES])
    cuts = sample[len(sample) * np.arange(1, n_shares) // n_shares].tolist()
    spans = pairwise([0, *cuts, len(product)])
    map_tasks(lambda span: kernels.multiply_columns(*span, *arrays), spans)
    return product


def product_entries(
    pattern: sp.csr_array, weights: sp.csr_array, left: sp.csr_array, right: sp.csr_array
) -> np.ndarray:
    """Return `weights @ left @ right.T` at each stored entry of `pattern`."""
    from svd_regularizer.svd import kernels

    check_shape(weights, pattern.shape[0], left.shape[0])
    check_shape(right, pattern.shape[1], left.shape[1])
    products = np.empty(pattern.nnz, np.float32)
    matrices = [(*layout(matrix), _dense(matrix.data)) for matrix in (weights, left, right)]

    def fill(*rows: Any) -> None:
        kernels.product_entries(*rows, *matrices, np.zeros(left.shape[1], np.float32), products)

    run_over_rows(fill, *layout(pattern))
    return products


class Pairs:
    """Cells in any order, as a sparse `pattern` with one row for each of their distinct `rows`."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, n_rows: int, n_columns: int) -> None:
        self.rows, places = distinct(rows, n_rows)
        self._order = np.argsort(places, kind="stable")
        indptr = np.r_[0, np.bincount(places, minlength=len(self.rows)).cumsum()].astype(np.int32)
        arrays = np.ones(len(rows), np.float32), columns[self._order].astype(np.int32), indptr
        self.pattern = sp.csr_array(arrays, (len(self.rows), n_columns))

    def in_order(self, entries: np.ndarray) -> np.ndarray:
        """Return a value for each cell as given, from one for each entry of `pattern`."""
        ordered = np.empty_like(entries)
        ordered[self._order] = entries
        return ordered


def sigmoid(logits: np.ndarray) -> np.ndarray:
    """As `scipy.special.expit`, which is slow both to import and to run."""
    return 1 / (1 + np.exp(-logits.clip(-80)))


def layout(matrix: sp.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Return row bounds and columns in one pair of types, so that a kernel compiles once."""
    columns = np.ascontiguousarray(matrix.indices, np.int32).view(np.uint32)
    return matrix.indptr.astype(np.int64), columns


def check_shape(matrix: np.ndarray | sp.csr_array, n_rows: int, n_columns: int) -> None:
    if matrix.shape != (n_rows, n_columns):  # the kernels check no bounds
        raise ValueError(f"Expected {n_rows} × {n_columns} entries; got {matrix.shape}.")


def _dense(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.float32)
