"""Numba kernels for the SVD: sparse products, and one small system for each row.

A row's entries are taken four at a time, so that four fetches from memory overlap. Past the row's
end its last entry is repeated, with a weight of zero. Column numbers arrive unsigned.
"""

from typing import Any

import numpy as np

from lda_baseline.runtime.compiled import inlined, jit
from lda_baseline.runtime.simd import LANES, load, multiply_add, splat, store, total

Sparse = tuple[np.ndarray, np.ndarray, np.ndarray]  # row bounds, columns and values
Four = tuple[Any, Any, Any, Any]

ZERO, HALF, UNIT = np.float32(0), np.float32(0.5), np.float32(1)
START, ONE, TWO, THREE, FOUR = (np.uint64(n) for n in range(5))
VECTOR = np.uint64(LANES)
# Conjugate gradients stop once the squared residual has shrunk by this factor.
CONVERGED = np.float32(1e-6)


@inlined
def next_three(j: Any, end: Any) -> tuple[Any, Any, Any]:
    """Return the three places after `j`, of which none goes past the last before `end`."""
    last = end - ONE
    return min(j + ONE, last), min(j + TWO, last), min(j + THREE, last)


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
    for row in range(np.uint64(start), np.uint64(stop)):
        end = np.uint64(indptr[row + ONE])
        for j0 in range(np.uint64(indptr[row]), end, FOUR):
            j1, j2, j3 = next_three(j0, end)
            c0, c1, c2, c3 = columns[j0], columns[j1], columns[j2], columns[j3]
            p0 = p1 = p2 = p3 = ZERO
            for f in range(np.uint64(left.shape[1])):
                p0 += left[row, f] * right[c0, f]
                p1 += left[row, f] * right[c1, f]
                p2 += left[row, f] * right[c2, f]
                p3 += left[row, f] * right[c3, f]
            products[j3], products[j2], products[j1], products[j0] = p3, p2, p1, p0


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
    for row in range(np.uint64(start), np.uint64(stop)):
        end = np.uint64(indptr[row + ONE])
        for j0 in range(np.uint64(indptr[row]), end, FOUR):
            j1, j2, j3 = next_three(j0, end)
            c0, c1, c2, c3 = columns[j0], columns[j1], columns[j2], columns[j3]
            v0, v1 = values[j0], values[j1] * (j1 > j0)
            v2, v3 = values[j2] * (j2 > j1), values[j3] * (j3 > j2)
            for f in range(np.uint64(dense.shape[1])):
                product[row, f] += (
                    v0 * dense[c0, f] + v1 * dense[c1, f] + v2 * dense[c2, f] + v3 * dense[c3, f]
                )


@jit
def multiply_columns(
    first: int,
    last: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    product: np.ndarray,
) -> None:
    """Add a CSR matrix's transpose times `dense` to rows `first` to `last` of `product`."""
    for row in range(np.uint64(len(dense))):
        for j in range(np.uint64(indptr[row]), np.uint64(indptr[row + ONE])):
            column, value = columns[j], values[j]
            if first <= column < last:
                for f in range(np.uint64(dense.shape[1])):
                    product[column, f] += value * dense[row, f]


@jit
def product_entries(
    start: int,
    stop: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    weights: Sparse,
    left: Sparse,
    right: Sparse,
    profile: np.ndarray,
    products: np.ndarray,
) -> None:
    """Fill `products` with `weights @ left @ right.T` at each entry of a sparse pattern.

    `profile` is a row of zeros as wide as `left`, before and after.
    """
    weight_ends, weight_columns, weight_values = weights
    left_ends, left_columns, left_values = left
    right_ends, right_columns, right_values = right
    width = len(profile)
    for row in range(start, stop):
        n_added = 0
        for j in range(weight_ends[row], weight_ends[row + 1]):
            source, weight = weight_columns[j], weight_values[j]
            n_added += left_ends[source + ONE] - left_ends[source]
            for n in range(np.uint64(left_ends[source]), np.uint64(left_ends[source + ONE])):
                profile[left_columns[n]] += weight * left_values[n]
        for j in range(indptr[row], indptr[row + 1]):
            target, product = columns[j], ZERO
            for n in range(np.uint64(right_ends[target]), np.uint64(right_ends[target + ONE])):
                product += profile[right_columns[n]] * right_values[n]
            products[j] = product
        if n_added * LANES > width:  # wiping it all is then the cheaper way
            for n in range(np.uint64(width)):
                profile[n] = ZERO
            continue
        for j in range(weight_ends[row], weight_ends[row + 1]):
            source = weight_columns[j]
            for n in range(np.uint64(left_ends[source]), np.uint64(left_ends[source + ONE])):
                profile[left_columns[n]] = ZERO


@jit
def solve_rows(
    indptr: np.ndarray,
    columns: np.ndarray,
    residuals: np.ndarray,
    curvatures: np.ndarray,
    design: np.ndarray,
    gram_weights: np.ndarray,
    gram_diagonal: np.ndarray,
    n_steps: int,
    work: np.ndarray,
    solution: np.ndarray,
) -> None:
    """Solve `(I + w·diag(g) + Σ_j c_j x_j x_jᵀ) δ = b + Σ_j r_j x_j` for each row, in place.

    `solution` holds `b` on entry and `δ` on return. The method is conjugate gradients from zero,
    preconditioned by the diagonal, so each step lowers the quadratic. Rows are whole vectors,
    and `work` is five rows of scratch space.
    """
    width, zero = np.uint64(design.shape[1]), splat(ZERO)
    prior, diagonal, remainder, direction, image = work[0], work[1], work[2], work[3], work[4]
    for row in range(np.uint64(len(solution))):
        first, end = np.uint64(indptr[row]), np.uint64(indptr[row + ONE])
        for f in range(width):
            prior[f] = diagonal[f] = UNIT + gram_weights[row] * gram_diagonal[f]
            remainder[f], solution[row, f] = solution[row, f], ZERO
        for j0 in range(first, end, TWO):
            j1 = min(j0 + ONE, end - ONE)
            at0, at1 = columns[j0] * width, columns[j1] * width
            r0, r1 = splat(residuals[j0]), splat(residuals[j1] * (j1 > j0))
            k0, k1 = splat(curvatures[j0]), splat(curvatures[j1] * (j1 > j0))
            for f in range(START, width, VECTOR):
                x0, x1 = load(design, at0 + f), load(design, at1 + f)
                store(remainder, f, multiply_add(x0, r0, multiply_add(x1, r1, load(remainder, f))))
                bends = multiply_add(multiply_add(x0, k0, zero), x0, load(diagonal, f))
                store(diagonal, f, multiply_add(multiply_add(x1, k1, zero), x1, bends))
        size = ZERO
        for f in range(width):
            diagonal[f] = UNIT / diagonal[f]
            direction[f] = remainder[f] * diagonal[f]
            size += remainder[f] * direction[f]
        small_enough = max(size * CONVERGED, np.float32(1e-20))
        for _ in range(n_steps):
            if size <= small_enough:
                break
            for f in range(START, width, VECTOR):
                store(image, f, multiply_add(load(prior, f), load(direction, f), zero))
            for j0 in range(first, end, FOUR):
                j1, j2, j3 = next_three(j0, end)
                rows = columns[j0], columns[j1], columns[j2], columns[j3]
                p0, p1, p2, p3 = dot_four(design, rows, direction)
                weights = (
                    p0 * curvatures[j0],
                    p1 * curvatures[j1] * (j1 > j0),
                    p2 * curvatures[j2] * (j2 > j1),
                    p3 * curvatures[j3] * (j3 > j2),
                )
                add_four(design, rows, weights, image)
            bends = zero
            for f in range(START, width, VECTOR):
                bends = multiply_add(load(direction, f), load(image, f), bends)
            step, sizes = size / total(bends), zero
            for f in range(START, width, VECTOR):
                at = row * width + f
                store(
                    solution, at, multiply_add(load(direction, f), splat(step), load(solution, at))
                )
                left = multiply_add(load(image, f), splat(-step), load(remainder, f))
                store(remainder, f, left)
                store(image, f, multiply_add(left, load(diagonal, f), zero))
                sizes = multiply_add(left, load(image, f), sizes)
            keep, size = splat(total(sizes) / size), total(sizes)
            for f in range(START, width, VECTOR):
                store(direction, f, multiply_add(load(direction, f), keep, load(image, f)))


@inlined
def dot_four(matrix: np.ndarray, rows: Four, vector: np.ndarray) -> Four:
    """Return four rows of `matrix`, which are whole vectors, times `vector`."""
    width = np.uint64(matrix.shape[1])
    at0, at1, at2, at3 = rows[0] * width, rows[1] * width, rows[2] * width, rows[3] * width
    p0 = p1 = p2 = p3 = splat(ZERO)
    for f in range(START, width, VECTOR):
        along = load(vector, f)
        p0 = multiply_add(load(matrix, at0 + f), along, p0)
        p1 = multiply_add(load(matrix, at1 + f), along, p1)
        p2 = multiply_add(load(matrix, at2 + f), along, p2)
        p3 = multiply_add(load(matrix, at3 + f), along, p3)
    return total(p0), total(p1), total(p2), total(p3)


@inlined
def add_four(matrix: np.ndarray, rows: Four, weights: Four, vector: np.ndarray) -> None:
    """Add `weights` times four rows of `matrix`, which are whole vectors, to `vector`."""
    width = np.uint64(matrix.shape[1])
    at0, at1, at2, at3 = rows[0] * width, rows[1] * width, rows[2] * width, rows[3] * width
    w0, w1, w2, w3 = splat(weights[0]), splat(weights[1]), splat(weights[2]), splat(weights[3])
    for f in range(START, width, VECTOR):
        sums = multiply_add(load(matrix, at0 + f), w0, load(vector, f))
        sums = multiply_add(load(matrix, at1 + f), w1, sums)
        sums = multiply_add(load(matrix, at2 + f), w2, sums)
        store(vector, f, multiply_add(load(matrix, at3 + f), w3, sums))
