"""Newton steps for many small regressions that share one design."""

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.simd import LANES, aligned_empty
from lda_baseline.runtime.threads import matmul
from svd_regularizer.svd import kernels
from svd_regularizer.svd.algebra import check_shape, layout


class RowSolver:
    """Solves `(diag(ridge) + w·gram + Σ_j c_j x_j x_jᵀ) δ = gradient + Σ_j r_j x_j` for each row.

    `x_j` is the row of `design` that a stored entry's column names, `r_j` and `c_j` are its
    residual and curvature, and `w` is the row's Gram weight. `basis` makes the ridge the identity
    and `gram` diagonal, so one step of the solver costs only the row's entries.
    """

    def __init__(self, design: np.ndarray, ridge: np.ndarray, gram: np.ndarray) -> None:
        self.basis, self._gram_diagonal = _diagonalise(ridge, gram)
        self._design = matmul(design, self.basis)

    def solve(
        self,
        residuals: sp.csr_array,
        curvatures: np.ndarray,
        gradient: np.ndarray,
        gram_weights: np.ndarray,
        n_steps: int,
    ) -> np.ndarray:
        """Return `δ`. `gradient` comes already multiplied by `basis`, and is overwritten."""
        check_shape(residuals, len(gram_weights), len(self._design))
        check_shape(gradient, len(gram_weights), self.basis.shape[1])
        kernels.solve_rows(
            *layout(residuals),
            residuals.data,
            curvatures,
            self._design,
            gram_weights.astype(np.float32),
            self._gram_diagonal,
            n_steps,
            aligned_empty(5, self.basis.shape[1]),
            gradient,
        )
        return gradient @ self.basis.T


def _diagonalise(ridge: np.ndarray, gram: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    whiten = ridge.astype(float) ** -0.5
    scaled = gram * np.outer(whiten, whiten)
    eigenvalues, eigenvectors = np.linalg.eigh(scaled)
    padding = 0, -len(whiten) % LANES
    basis = np.pad(whiten[:, None] * eigenvectors, [(0, 0), padding])
    return basis.astype(np.float32), np.pad(eigenvalues.clip(0), padding).astype(np.float32)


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
