"""Small operations on CSR arrays, most of them on ratings: users × items, +1 or −1."""

import numpy as np
import scipy.sparse as sp

_EMPTY = vars(sp.csr_array((0, 0)))


def csr(
    data: np.ndarray, indices: np.ndarray, indptr: np.ndarray, shape: tuple[int, ...]
) -> sp.csr_array:
    """Wrap arrays that are known to fit. SciPy's checks take longer than most work on one user."""
    matrix = sp.csr_array.__new__(sp.csr_array)
    vars(matrix).update(_EMPTY, data=data, indices=indices, indptr=indptr, _shape=shape)
    return matrix


def row_sizes(matrix: sp.csr_array) -> np.ndarray:
    return matrix.indptr[1:] - matrix.indptr[:-1]


def ratings_per_user(ratings: sp.csr_array) -> np.ndarray:
    return row_sizes(ratings)


def ratings_per_item(ratings: sp.csr_array) -> np.ndarray:
    return entries_per_column(ratings)


def entries_per_column(matrix: sp.csr_array) -> np.ndarray:
    sizes = np.zeros(matrix.shape[1], np.int64)
    np.add.at(sizes, matrix.indices, 1)  # `bincount` would copy the indices at twice the size
    return sizes


def has_entries(matrix: sp.csr_array) -> np.ndarray:
    """Return whether each row has any."""
    return row_sizes(matrix) > 0


def rows_of_entries(matrix: sp.csr_array) -> np.ndarray:
    return np.arange(matrix.shape[0], dtype=np.int32).repeat(row_sizes(matrix))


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
    return csr(matrix.data[kept], matrix.indices[kept], indptr, matrix.shape)


def with_values(matrix: sp.csr_array, values: np.ndarray) -> sp.csr_array:
    """Return the same entries with other values, in float32."""
    return csr(values.astype(np.float32, copy=False), matrix.indices, matrix.indptr, matrix.shape)


def squared(matrix: sp.csr_array) -> sp.csr_array:
    return with_values(matrix, matrix.data**2)


def row_sums(matrix: sp.csr_array) -> np.ndarray:
    if matrix.shape[0] == 1 and len(matrix.data):  # one user, for whom every step counts
        return np.add.reduceat(matrix.data, matrix.indptr[:1])
    sums, filled = np.zeros(matrix.shape[0], np.float32), has_entries(matrix)
    sums[filled] = np.add.reduceat(matrix.data, matrix.indptr[:-1][filled])
    return sums


def scale_rows(matrix: sp.csr_array, scale: np.ndarray) -> sp.csr_array:
    scales = scale.astype(np.float32, copy=False).repeat(row_sizes(matrix))
    return with_values(matrix, matrix.data * scales)


def grown_to(matrix: sp.csr_array, shape: tuple[int, int]) -> sp.csr_array:
    """Return the matrix with empty rows and columns added."""
    if shape == matrix.shape:
        return matrix
    indptr = np.concatenate([matrix.indptr, matrix.indptr[-1:].repeat(shape[0] - matrix.shape[0])])
    return csr(matrix.data, matrix.indices, indptr, shape)


def side_by_side(left: sp.csr_array, right: sp.csr_array) -> sp.csr_array:
    """As `sp.hstack`, which is slow on a few rows."""
    shape = left.shape[0], left.shape[1] + right.shape[1]
    if not len(right.data):
        return grown_to(left, shape)
    places = left.indptr[1:].repeat(row_sizes(right))
    data = np.insert(left.data, places, right.data)
    indices = np.insert(left.indices, places, left.shape[1] + right.indices)
    return csr(data, indices, (left.indptr + right.indptr).astype(indices.dtype), shape)


def used_columns(matrix: sp.csr_array) -> tuple[np.ndarray, sp.csr_array]:
    """Return the columns that have entries, and the matrix of those alone."""
    columns, places = distinct(matrix.indices, matrix.shape[1])
    arrays = matrix.data, places.astype(matrix.indices.dtype), matrix.indptr
    return columns, csr(*arrays, (matrix.shape[0], len(columns)))


def distinct(numbers: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct `numbers`, all under `limit`, and each number's place among them."""
    if (numbers[1:] > numbers[:-1]).all():  # as in one row
        return numbers, np.arange(len(numbers))
    if len(numbers) < limit // 16:  # sorting a few is cheaper than a pass over all
        return np.unique(numbers, return_inverse=True)
    is_used = np.zeros(limit, bool)
    is_used[numbers] = True
    return np.flatnonzero(is_used), (is_used.cumsum(dtype=np.int32) - 1)[numbers]


def unit_sparse_rows(matrix: sp.csr_array) -> sp.csr_array:
    return scale_rows(matrix, np.maximum(row_sums(squared(matrix)), 1e-30) ** -0.5)


def scale_columns(matrix: sp.csr_array, scale: np.ndarray) -> sp.csr_array:
    return with_values(matrix, matrix.data * scale[matrix.indices])
