"""Numba kernels for the SVD: sparse products, and one small linear system for each row."""

import numpy as np

from lda_baseline.compiled import jit

ZERO = np.float32(0)
# Conjugate gradients stop once the squared residual has shrunk by this factor.
CONVERGED = np.float32(1e-6)


@jit
def dot_entries(
    start: int,
    stop: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    products: np.ndarray,
) -> None:
    """Fill `products` with `left[row] · right[column]` for each entry of a sparse pattern."""
    width = np.uint64(left.shape[1])
    for row in range(np.uint64(start), np.uint64(stop)):
        for j in range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)])):
            column, total = np.uint64(columns[j]), ZERO
            for f in range(width):
                total += left[row, f] * right[column, f]
            products[j] = total


@jit
def multiply_rows(
    start: int,
    stop: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    product: np.ndarray,
) -> None:
    """Add a CSR matrix times `dense` to `product`."""
    width = np.uint64(dense.shape[1])
    for row in range(np.uint64(start), np.uint64(stop)):
        for j in range(np.uint64(indptr[row]), np.uint64(indptr[row + np.uint64(1)])):
            column, value = np.uint64(columns[j]), values[j]
            for f in range(width):
                product[row, f] += value * dense[column, f]


@jit
def solve_rows(
    start: int,
    stop: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    residuals: np.ndarray,
    curvatures: np.ndarray,
    design: np.ndarray,
    gram_weights: np.ndarray,
    gram_diagonal: np.ndarray,
    n_steps: int,
    solution: np.ndarray,
) -> None:
    """Solve `(I + w·diag(g) + Σ_j c_j x_j x_jᵀ) δ = b + Σ_j r_j x_j` for each row, in place.

    `solution` holds `b` on entry and `δ` on return. The method is conjugate gradients from zero,
    preconditioned by the diagonal, so each step lowers the quadratic.
    """
    width = np.uint64(design.shape[1])
    work = np.empty((5, design.shape[1]), np.float32)
    prior, diagonal, remainder, direction, image = work[0], work[1], work[2], work[3], work[4]
    for row in range(start, stop):
        first, last = np.uint64(indptr[row]), np.uint64(indptr[row + 1])
        delta, gram_weight = solution[row], gram_weights[row]
        for f in range(width):
            prior[f] = diagonal[f] = np.float32(1) + gram_weight * gram_diagonal[f]
            remainder[f], delta[f] = delta[f], ZERO
        for j in range(first, last):
            column, residual, curvature = np.uint64(columns[j]), residuals[j], curvatures[j]
            for f in range(width):
                remainder[f] += residual * design[column, f]
                diagonal[f] += curvature * design[column, f] * design[column, f]
        size = ZERO
        for f in range(width):
            diagonal[f] = np.float32(1) / diagonal[f]
            direction[f] = remainder[f] * diagonal[f]
            size += remainder[f] * direction[f]
        small_enough = max(size * CONVERGED, np.float32(1e-20))
        for _ in range(n_steps):
            if size <= small_enough:
                break
            for f in range(width):
                image[f] = prior[f] * direction[f]
            for j in range(first, last):
                column, along = np.uint64(columns[j]), ZERO
                for f in range(width):
                    along += design[column, f] * direction[f]
                along *= curvatures[j]
                for f in range(width):
                    image[f] += along * design[column, f]
            bend = ZERO
            for f in range(width):
                bend += direction[f] * image[f]
            step, new_size = size / bend, ZERO
            for f in range(width):
                delta[f] += step * direction[f]
                remainder[f] -= step * image[f]
                new_size += remainder[f] * remainder[f] * diagonal[f]
            keep, size = new_size / size, new_size
            for f in range(width):
                direction[f] = remainder[f] * diagonal[f] + keep * direction[f]
