"""Small operations on CSR arrays, most of them on ratings: users × items, +1 or −1."""

import copy

import numpy as np
import scipy.sparse as sp


def ratings_per_user(ratings: sp.csr_array) -> np.ndarray:
    return np.diff(ratings.indptr)


def ratings_per_item(ratings: sp.csr_array) -> np.ndarray:
    return entries_per_column(ratings)


def entries_per_column(matrix: sp.csr_array) -> np.ndarray:
    sizes = np.zeros(matrix.shape[1], np.int64)
    np.add.at(sizes, matrix.indices, 1)  # `bincount` would copy the indices at twice the size
    return sizes


def has_entries(matrix: sp.csr_array) -> np.ndarray:
    """Return whether each row has any."""
    return np.diff(matrix.indptr) > 0


def rows_of_entries(matrix: sp.csr_array) -> np.ndarray:
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(np.diff(matrix.indptr))


def locate(ordered: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return where each of `wanted` would lie in a sorted array, and whether it does."""
    places = ordered.searchsorted(wanted)
    return places, ordered.searchsorted(wanted, "right") > places


def likes_of(ratings: sp.csr_array) -> sp.csr_array:
    return keep_entries(ratings, ratings.data > 0)


def keep_entries(matrix: sp.csr_array, is_kept: np.ndarray) -> sp.csr_array:
    if is_kept.all():
        return matrix
    kept = np.flatnonzero(is_kept)
    indptr = kept.searchsorted(matrix.indptr).astype(matrix.indptr.dtype)
    return sp.csr_array((matrix.data[kept], matrix.indices[kept], indptr), matrix.shape)


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """Return the same entries with other values, in float32."""
    twin = copy.copy(matrix)  # SciPy's constructor takes longer than most work on one user
    twin.data = values.astype(np.float32, copy=False)
    return twin


def squared(matrix: sp.csr_array) -> sp.csr_array:
    return with_values(matrix, matrix.data**2)


def row_sums(matrix: sp.csr_array) -> np.ndarray:
    return matrix @ np.ones(matrix.shape[1], np.float32)


def scale_rows(matrix: sp.csr_array, scale: np.ndarray) -> sp.csr_array:
    return with_values(matrix, matrix.data * scale.astype("f").repeat(np.diff(matrix.indptr)))


def grown_to(matrix: sp.csr_array, shape: tuple[int, int]) -> sp.csr_array:
    """Return the matrix with empty rows and columns added."""
    if shape == matrix.shape:
        return matrix
    indptr = np.pad(matrix.indptr, (0, shape[0] - matrix.shape[0]), "edge")
    return sp.csr_array((matrix.data, matrix.indices, indptr), shape)


def used_columns(matrix: sp.csr_array) -> tuple[np.ndarray, sp.csr_array]:
    """Return the columns that have entries, and the matrix of those alone."""
    columns, places = distinct(matrix.indices, matrix.shape[1])
    arrays = matrix.data, places.astype(matrix.indices.dtype), matrix.indptr
    return columns, sp.csr_array(arrays, (matrix.shape[0], len(columns)))


def distinct(numbers: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct `numbers`, all under `limit`, and each number's place among them."""
    if len(numbers) < limit // 16:  # sorting a few is cheaper than a pass over all
        return np.unique(numbers, return_inverse=True)
    is_used = np.zeros(limit, bool)
    is_used[numbers] = True
    return np.flatnonzero(is_used), (is_used.cumsum(dtype=np.int32) - 1)[numbers]


def unit_sparse_rows(matrix: sp.csr_array) -> sp.csr_array:
    return scale_rows(matrix, row_sums(squared(matrix)).clip(1e-30) ** -0.5)


def scale_columns(matrix: sp.csr_array, scale: np.ndarray) -> sp.csr_array:
    return with_values(matrix, matrix.data * scale[matrix.indices])
