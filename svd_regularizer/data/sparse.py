"""Small operations on CSR arrays, most of them on ratings: users × items, +1 or −1."""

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
