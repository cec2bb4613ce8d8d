"""Small operations on CSR arrays, most of them on ratings: users × items, +1 or −1."""

from typing import Any

import numpy as np
import scipy.sparse as sp


def ratings_per_user(ratings: sp.csr_array) -> np.ndarray:
    return np.diff(ratings.indptr)


def ratings_per_item(ratings: sp.csr_array) -> np.ndarray:
    return np.bincount(ratings.indices, minlength=ratings.shape[1])


def likes_of(ratings: sp.csr_array) -> sp.csr_array:
    return keep_entries(ratings, ratings.data > 0)


def keep_entries(matrix: sp.csr_array, is_kept: np.ndarray) -> sp.csr_array:
    indptr = np.r_[0, np.cumsum(is_kept)][matrix.indptr].astype(matrix.indptr.dtype)
    return sp.csr_array((matrix.data[is_kept], matrix.indices[is_kept], indptr), matrix.shape)


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """Return the same entries with other values, in float32."""
    values = values.astype(np.float32, copy=False)
    return sp.csr_array((values, matrix.indices, matrix.indptr), matrix.shape)


def scale_rows(matrix: sp.csr_array, scale: np.ndarray) -> sp.csr_array:
    return with_values(matrix, matrix.data * scale.repeat(np.diff(matrix.indptr)))


def grown_to(matrix: sp.csr_array, shape: tuple[int, int]) -> sp.csr_array:
    """Return the matrix with empty rows and columns added."""
    indptr = np.pad(matrix.indptr, (0, shape[0] - matrix.shape[0]), "edge")
    return sp.csr_array((matrix.data, matrix.indices, indptr), shape)


def with_rows(matrix: Any, rows: np.ndarray, values: Any) -> Any:
    """Return a dense or sparse matrix with `rows` set to `values`, grown if they lie beyond it."""
    n_rows = max(matrix.shape[0], rows.max(initial=-1) + 1)
    if not sp.issparse(matrix):
        changed = np.pad(matrix, [(0, n_rows - len(matrix)), (0, 0)])
        changed[rows] = values
        return changed
    source = np.arange(n_rows)
    source[rows] = n_rows + np.arange(len(rows))
    return sp.vstack([grown_to(matrix, (n_rows, values.shape[1])), values], format="csr")[source]
