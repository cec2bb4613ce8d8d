"""The Numba kernel that folds rows in: a logistic regression for each, fitted to its optimum."""

from typing import Any

import numpy as np

from lda_baseline.runtime.compiled import inlined, jit
from lda_baseline.runtime.simd import LANES, aligned_empty, load, multiply_add, splat, store, total
from svd_regularizer.svd.kernels import (
    CONVERGED,
    FOUR,
    HALF,
    ONE,
    START,
    THREE,
    TWO,
    UNIT,
    VECTOR,
    ZERO,
    add_four,
    dot_four,
    next_three,
)

Side = tuple[np.ndarray, np.ndarray, np.ndarray]  # biases, factors and topics
Penalty = tuple[np.ndarray, np.ndarray, np.ndarray]  # the ridge, the all-cells pull, and `A⁻¹`

# What rounding leaves of a slope, for each unit of the ratings' weight: a few of float32's steps.
ROUNDING = np.float32(5e-7)
# A search along a line stops once the slope has shrunk by this factor, as is usual for conjugate
# gradients. Newton's first step nearly always does that.
FLAT_ENOUGH = np.float32(0.1)
MOST_STEPS, MOST_TRIALS = 200, 30  # so that a NaN ends too
# Lambert's continued fraction for tanh, cut at seven terms: two cubics in x². It reaches 1 near 5.
TANH_ABOVE = tuple(np.float32(n) for n in (135135, 17325, 378, 1))
TANH_BELOW = tuple(np.float32(n) for n in (135135, 62370, 3150, 28))
TANH_LIMIT = np.float32(5)


def pack_penalty(ridge: np.ndarray, pull: np.ndarray, inverse: np.ndarray) -> Penalty:
    """Return the penalty as `fit_rows` takes it. With no pull, the matrices get no rows."""

    def triangle(matrix: np.ndarray) -> np.ndarray:
        size = len(matrix)
        lower = aligned_empty(size + -size % 4, size + -size % LANES)
        lower[:] = 0
        lower[:size, :size] = np.tril(matrix) - np.diag(matrix.diagonal() / 2)
        return lower if pull.any() else lower[:0]

    padded = np.r_[ridge, np.ones(-len(ridge) % LANES)].astype(np.float32)
    return padded, triangle(pull), triangle(inverse)


def scratch_for_fit(n_ratings: int, penalty: Penalty) -> tuple[np.ndarray, ...]:
    """Return the last three arguments of `fit_rows`, for rows with up to `n_ratings`."""
    ridge, pull, _ = penalty
    design, work = aligned_empty(n_ratings, len(ridge)), aligned_empty(8, pull.shape[1])
    return design, np.empty((4, n_ratings), np.float32), work


@jit
def fit_rows(
    start: int,
    stop: int,
    indptr: np.ndarray,
    columns: np.ndarray,
    ratings: np.ndarray,
    mean: float,
    own: Side,
    partners: Side,
    penalty: Penalty,
    fits_topics: bool,
    design: np.ndarray,
    by_rating: np.ndarray,
    work: np.ndarray,
) -> None:
    """Move each row of `own`, in place, to the optimum for its ratings of `partners`.

    The unknowns are the bias, the factors and, with `fits_topics`, a change in the topics. A row
    with no ratings gets a bias and factors of zero. The last three arguments are scratch space.
    """
    biases, factors, topics = own
    ridge, pull, _ = penalty
    n_factors, n_topics = np.uint64(factors.shape[1]), np.uint64(topics.shape[1])
    first_topic = ONE + n_factors
    point, slope, logits = work[0], work[1], by_rating[0]
    for row in range(np.uint64(start), np.uint64(stop)):
        first, end = indptr[row], indptr[row + ONE]
        if first == end:
            biases[row, 0] = ZERO
            for f in range(n_factors):
                factors[row, f] = ZERO
            continue

        for f in range(np.uint64(len(point))):
            point[f] = slope[f] = ZERO
        point[0], point[first_topic + n_topics] = biases[row, 0], UNIT
        for f in range(n_factors):
            point[ONE + f] = factors[row, f]
        for f in range(first_topic):
            slope[f] = ridge[f] * point[f]
        for t in range(n_topics):
            point[first_topic + t] = topics[row, t]
        _add_symmetric(pull, point, slope, work[7])

        _gather(columns[first:end], partners, point, mean, fits_topics, design, logits)
        for f in range(first_topic, np.uint64(len(point))):
            point[f] = ZERO  # what is held is now part of the logits and the slope
        _minimise(ratings[first:end], design, penalty, by_rating, work)

        biases[row, 0] = point[0]
        for f in range(n_factors):
            factors[row, f] = point[ONE + f]
        for t in range(n_topics):
            topics[row, t] += point[first_topic + t]


@inlined
def _gather(
    columns: np.ndarray,
    partners: Side,
    point: np.ndarray,
    mean: float,
    fits_topics: bool,
    design: np.ndarray,
    logits: np.ndarray,
) -> None:
    """Copy what multiplies the unknowns into `design`, and fill `logits` with those at `point`."""
    biases, factors, topics = partners
    n_factors, width = np.uint64(factors.shape[1]), np.uint64(design.shape[1])
    in_vectors, first_topic = n_factors - n_factors % VECTOR, ONE + n_factors
    for j in range(np.uint64(len(columns))):
        column, sums = np.uint64(columns[j]), splat(ZERO)
        store(design, (j + ONE) * width - VECTOR, splat(ZERO))  # the padding
        design[j, 0] = UNIT
        for f in range(START, in_vectors, VECTOR):
            values = load(factors, column * n_factors + f)
            store(design, j * width + ONE + f, values)
            sums = multiply_add(values, load(point, ONE + f), sums)
        logit = np.float32(mean) + point[0] + biases[column, 0] + total(sums)
        for f in range(in_vectors, n_factors):
            design[j, ONE + f] = factors[column, f]
            logit += factors[column, f] * point[ONE + f]
        for t in range(np.uint64(topics.shape[1])):
            logit += topics[column, t] * point[first_topic + t]
            if fits_topics:
                design[j, first_topic + t] = topics[column, t]
        logits[j] = logit


@jit
def _minimise(
    ratings: np.ndarray,
    design: np.ndarray,
    penalty: Penalty,
    by_rating: np.ndarray,
    work: np.ndarray,
) -> None:
    """Move the point `work[0]` to the minimum of the ratings' log loss plus the penalty.

    On entry, `work[1]` is the penalty's slope there and `by_rating[0]` holds the logits. The method
    is Polak and Ribière's conjugate gradients, preconditioned by the penalty's curvature `A`. The
    objective curves at least as much, so `gᵀA⁻¹g` bounds the squared error in the norm of `A`.
    """
    ridge, _, inverse = penalty
    n_ratings, width = np.uint64(len(ratings)), np.uint64(design.shape[1])
    point, slope, descent, scaled, last_scaled = work[0], work[1], work[2], work[3], work[4]
    direction, image = work[5], work[6]  # `image` is `A` times `direction`
    logits, changes, residuals = by_rating[0], by_rating[1], by_rating[2][:n_ratings]
    for f in range(width):
        direction[f] = image[f] = last_scaled[f] = ZERO
    noise = ROUNDING  # above zero even if no rating has weight
    for j in range(n_ratings):
        changes[j] = ZERO
        noise += ROUNDING * abs(ratings[j])
    _evaluate(ratings, by_rating, ZERO)
    last_size = UNIT
    for _ in range(MOST_STEPS):
        for f in range(width):
            descent[f], scaled[f] = -slope[f], ZERO
        _add_rows(design, residuals, descent)
        if len(inverse):
            _add_symmetric(inverse, descent, scaled, work[7])
        else:
            for f in range(width):
                scaled[f] = descent[f] / ridge[f]
        size = overlap = extent = ZERO
        for f in range(width):
            size += descent[f] * scaled[f]
            overlap += descent[f] * last_scaled[f]
            extent += ridge[f] * point[f] * point[f]
        if size <= CONVERGED * extent + noise * noise:
            return

        keep, last_size = max((size - overlap) / last_size, ZERO), size
        rise = bend = ZERO
        for f in range(width):
            last_scaled[f] = scaled[f]
            direction[f] = scaled[f] + keep * direction[f]
            image[f] = descent[f] + keep * image[f]
            rise += slope[f] * direction[f]
            bend += image[f] * direction[f]
        _dot_rows(design, direction, changes[:n_ratings])
        step = _search_line(ratings, by_rating, rise, bend)
        for f in range(width):
            point[f] += step * direction[f]
            slope[f] += step * image[f]
        for j in range(n_ratings):
            logits[j] += step * changes[j]


@inlined
def _search_line(ratings: np.ndarray, by_rating: np.ndarray, rise: float, bend: float) -> Any:
    """Return the best step along a line, and leave the residuals and curvatures at that step.

    `rise` and `bend` are the penalty's two derivatives along it. Newton's method can overshoot
    where `σ` is flat, so a step that leaves the known bounds gives way to their midpoint.
    """
    slope, curvature = _along_line(np.uint64(len(ratings)), by_rating)
    slope, step = slope + rise, ZERO
    flat_enough = FLAT_ENOUGH * abs(slope)
    furthest = -slope / bend  # where the penalty alone would level the slope
    low, high = min(furthest, ZERO), max(furthest, ZERO)
    for trial in range(MOST_TRIALS):
        newton = step - slope / (curvature + bend)
        step = newton if trial == 0 or low < newton < high else HALF * (low + high)
        _evaluate(ratings, by_rating, step)
        slope, curvature = _along_line(np.uint64(len(ratings)), by_rating)
        slope += rise + step * bend
        if abs(slope) <= flat_enough:
            break
        low, high = (step, high) if slope < 0 else (low, step)
    return step


@jit
def _along_line(n_ratings: int, by_rating: np.ndarray) -> tuple[Any, Any]:
    """Return the log loss's two derivatives along the line."""
    changes, residuals, curvatures = by_rating[1], by_rating[2], by_rating[3]
    slope = curvature = ZERO
    for j in range(n_ratings):
        slope -= residuals[j] * changes[j]
        curvature += curvatures[j] * changes[j] * changes[j]
    return slope, curvature


@jit
def _evaluate(ratings: np.ndarray, by_rating: np.ndarray, step: float) -> None:
    """Set each rating's residual and curvature, `step` along the line."""
    logits, changes, residuals, curvatures = by_rating[0], by_rating[1], by_rating[2], by_rating[3]
    for j in range(np.uint64(len(ratings))):
        leaning, half_weight = _leaning(logits[j] + step * changes[j]), HALF * abs(ratings[j])
        residuals[j] = HALF * ratings[j] - half_weight * leaning
        curvatures[j] = HALF * half_weight * max(UNIT - leaning * leaning, ZERO)


@inlined
def _leaning(logit: Any) -> Any:
    """Return `2σ − 1` to float32's precision. A call to `exp` would keep a loop from vectorising.

    That is `tanh(logit / 2)`. Doubling the angle from a quarter squares the error near ±1.
    """
    x = min(max(HALF * HALF * logit, -TANH_LIMIT), TANH_LIMIT)
    above, below = x * _cubic(TANH_ABOVE, x * x), _cubic(TANH_BELOW, x * x)
    return (above + above) * below / (above * above + below * below)


@inlined
def _cubic(coefficients: Any, x: Any) -> Any:
    return coefficients[0] + x * (coefficients[1] + x * (coefficients[2] + x * coefficients[3]))


@jit
def _dot_rows(matrix: np.ndarray, vector: np.ndarray, products: np.ndarray) -> None:
    """Fill `products` with the first rows of `matrix` times `vector`."""
    end = np.uint64(len(products))
    for j0 in range(START, end, FOUR):
        j1, j2, j3 = next_three(j0, end)
        four = dot_four(matrix, (j0, j1, j2, j3), vector)
        products[j0], products[j1], products[j2], products[j3] = four


@jit
def _add_rows(matrix: np.ndarray, weights: np.ndarray, vector: np.ndarray) -> None:
    """Add `weights` times the first rows of `matrix` to `vector`."""
    end = np.uint64(len(weights))
    for j0 in range(START, end, FOUR):
        j1, j2, j3 = next_three(j0, end)
        w1, w2, w3 = weights[j1] * (j1 > j0), weights[j2] * (j2 > j1), weights[j3] * (j3 > j2)
        add_four(matrix, (j0, j1, j2, j3), (weights[j0], w1, w2, w3), vector)


@jit
def _add_symmetric(
    lower: np.ndarray, vector: np.ndarray, product: np.ndarray, dots: np.ndarray
) -> None:
    """Add `(lower + lower.T) @ vector` to `product`. The triangle's rows come in whole fours.

    Reading the matrix is most of a short row's time, and this reads only half of it. `dots` is
    scratch space.
    """
    width = np.uint64(lower.shape[1])
    for j0 in range(START, np.uint64(len(lower)), FOUR):
        j1, j2, j3 = j0 + ONE, j0 + TWO, j0 + THREE
        v0, v1, v2, v3 = splat(vector[j0]), splat(vector[j1]), splat(vector[j2]), splat(vector[j3])
        p0 = p1 = p2 = p3 = splat(ZERO)
        for f in range(START, j0 + FOUR, VECTOR):
            x0, x1 = load(lower, j0 * width + f), load(lower, j1 * width + f)
            x2, x3 = load(lower, j2 * width + f), load(lower, j3 * width + f)
            along = load(vector, f)
            p0, p1 = multiply_add(x0, along, p0), multiply_add(x1, along, p1)
            p2, p3 = multiply_add(x2, along, p2), multiply_add(x3, along, p3)
            sums = multiply_add(x1, v1, multiply_add(x0, v0, load(product, f)))
            store(product, f, multiply_add(x3, v3, multiply_add(x2, v2, sums)))
        dots[j0], dots[j1], dots[j2], dots[j3] = total(p0), total(p1), total(p2), total(p3)
    for j in range(np.uint64(len(lower))):
        product[j] += dots[j]
