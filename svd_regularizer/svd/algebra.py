"""Sparse products and row-by-row Newton steps, threaded."""

import numpy as np
import scipy.sparse as sp

from svd_regularizer.svd import kernels
from svd_regularizer.threads import matmul, run_over_rows


def dot_entries(pattern: sp.csr_array, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left[row] · right[column]` for each stored entry of `pattern`."""
    _check_shape(pattern, len(left), len(right))
    _check_shape(left, len(left), right.shape[1])
    products = np.empty(pattern.nnz, np.float32)
    run_over_rows(
        kernels.dot_entries, pattern.indptr, pattern.indices, _dense(left), _dense(right), products
    )
    return products


def multiply(matrix: sp.csr_array, dense: np.ndarray) -> np.ndarray:
    """Return `matrix @ dense` in float32."""
    _check_shape(matrix, matrix.shape[0], len(dense))
    product = np.zeros((matrix.shape[0], dense.shape[1]), np.float32)
    values = _dense(matrix.data)
    run_over_rows(
        kernels.multiply_rows, matrix.indptr, matrix.indices, values, _dense(dense), product
    )
    return product


class Grouping:
    """Ratings arranged as a sparse matrix, with those in the same cell added together."""

    def __init__(self, rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> None:
        cells, self._cell_of_rating = np.unique(
            rows.astype(np.int64) * shape[1] + columns, return_inverse=True
        )
        self._indptr = np.searchsorted(cells, np.arange(shape[0] + 1) * shape[1]).astype(np.int32)
        self._columns, self._shape = (cells % shape[1]).astype(np.int32), shape

    def arrange(self, values: np.ndarray) -> sp.csr_array:
        """Return the matrix that holds one value for each rating."""
        sums = np.bincount(self._cell_of_rating, values, len(self._columns)).astype(np.float32)
        return sp.csr_array((sums, self._columns, self._indptr), shape=self._shape)


def solve_rows(
    residuals: sp.csr_array,
    curvatures: sp.csr_array,
    design: np.ndarray,
    *,
    gradient: np.ndarray,
    ridge: np.ndarray,
    gram: np.ndarray,
    gram_weights: np.ndarray,
    n_steps: int,
) -> np.ndarray:
    """Solve `(diag(ridge) + w·gram + Σ_j c_j x_j x_jᵀ) δ = gradient + Σ_j r_j x_j` for each row.

    `x_j` is the row of `design` that a stored entry's column names, `r_j` and `c_j` are its
    residual and curvature, and `w` is the row's Gram weight. A change of basis makes the ridge
    the identity and `gram` diagonal, so one step of the solver costs only the row's entries.
    """
    _check_shape(residuals, len(gradient), len(design))
    whiten = ridge**-0.5
    eigenvalues, eigenvectors = np.linalg.eigh(gram * np.outer(whiten, whiten))
    basis = whiten[:, None] * eigenvectors
    solution = matmul(gradient, basis)
    run_over_rows(
        kernels.solve_rows,
        residuals.indptr,
        residuals.indices,
        residuals.data,
        curvatures.data,
        matmul(design, basis),
        _dense(gram_weights),
        _dense(eigenvalues.clip(0)),
        n_steps,
        solution,
    )
    return matmul(solution, basis.T)


def _check_shape(matrix: np.ndarray | sp.csr_array, n_rows: int, n_columns: int) -> None:
    if matrix.shape != (n_rows, n_columns):  # the kernels check no bounds
        raise ValueError(f"Expected {n_rows} × {n_columns} entries; got {matrix.shape}.")


def _dense(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array, np.float32)
