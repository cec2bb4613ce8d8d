"""Numba kernels for pLSA's EM. `φ` is word-major, so one word's topics lie together in memory.

The E step never stores `p_taw = φ_wt θ_ta / p(w|a)`. It keeps one number for each non-zero count,
`ratio_aw = n_aw / p(w|a)`, from which `n_ta = θ_ta Σ_w ratio_aw φ_wt` and
`n_wt = φ_wt Σ_a ratio_aw θ_ta`. Indices are unsigned, which spares Numba's test for negative ones.
Matrices come from `simd.as_rows`, and sparse rows are padded to a multiple of four entries.
"""

import numpy as np

from lda_baseline.compiled import inlined, jit
from lda_baseline.simd import (
    LANES,
    divide_by_totals,
    load,
    multiply_add,
    splat,
    store,
    total,
    zero_below,
)

# BigARTM treats smaller probabilities as zero; so do we, which also keeps denormals out.
NEGLIGIBLE = np.float32(1e-16)
ZERO = np.float32(0)
START, ONE, TWO, THREE, FOUR = (np.uint64(n) for n in range(5))
VECTOR, PAIR = np.uint64(LANES), np.uint64(2 * LANES)
# A document's words are taken in chunks whose rows of φ stay in the first-level cache.
FLOATS_PER_CHUNK = np.uint64(4096)


@inlined
def _fill_ratios(
    phi: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    theta: np.ndarray,
    first: np.uint64,
    last: np.uint64,
    ratios: np.ndarray,
) -> None:
    width = np.uint64(phi.shape[1])
    for j in range(first, last, FOUR):
        w0, w1 = words[j] * width, words[j + ONE] * width
        w2, w3 = words[j + TWO] * width, words[j + THREE] * width
        p0 = p1 = p2 = p3 = splat(ZERO)
        for t in range(START, width, VECTOR):
            mix = load(theta, t)
            p0 = multiply_add(load(phi, w0 + t), mix, p0)
            p1 = multiply_add(load(phi, w1 + t), mix, p1)
            p2 = multiply_add(load(phi, w2 + t), mix, p2)
            p3 = multiply_add(load(phi, w3 + t), mix, p3)
        divide_by_totals(ratios, j, counts, (p0, p1, p2, p3), NEGLIGIBLE)


@inlined
def _add_rows(
    matrix: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    first: np.uint64,
    last: np.uint64,
    sums: np.ndarray,
) -> None:
    """Add `weights[j] · matrix[rows[j]]` to `sums`, for `j` from `first` to `last`."""
    width = np.uint64(matrix.shape[1])
    for t in range(START, width, PAIR):
        low, high = load(sums, t), load(sums, t + VECTOR)
        odd_low = odd_high = splat(ZERO)
        for j in range(first, last, TWO):
            at, weight = rows[j] * width + t, splat(weights[j])
            low = multiply_add(load(matrix, at), weight, low)
            high = multiply_add(load(matrix, at + VECTOR), weight, high)
            at, weight = rows[j + ONE] * width + t, splat(weights[j + ONE])
            odd_low = multiply_add(load(matrix, at), weight, odd_low)
            odd_high = multiply_add(load(matrix, at + VECTOR), weight, odd_high)
        store(sums, t, multiply_add(odd_low, splat(1), low))
        store(sums, t + VECTOR, multiply_add(odd_high, splat(1), high))


@inlined
def _infer_document(
    phi: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    first: np.uint64,
    last: np.uint64,
    multiplier: np.ndarray,
    n_iterations: int,
    theta: np.ndarray,
    ratios: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Iterate one document's `theta` in place. `sums` is zero before and after."""
    width, zero = np.uint64(phi.shape[1]), splat(ZERO)
    chunk = max(FLOATS_PER_CHUNK // width // FOUR, TWO) * FOUR
    for _ in range(n_iterations):
        for j in range(first, last, chunk):
            _fill_ratios(phi, words, counts, theta, j, min(j + chunk, last), ratios)
            _add_rows(phi, words, ratios, j, min(j + chunk, last), sums)
        mass = zero
        for t in range(START, width, VECTOR):
            weight = multiply_add(load(theta, t), load(multiplier, t), zero)
            store(sums, t, multiply_add(load(sums, t), weight, zero))
            mass = multiply_add(load(sums, t), splat(1), mass)
        if total(mass) <= ZERO:
            return
        scale = splat(np.float32(1) / total(mass))
        for t in range(START, width, VECTOR):
            store(theta, t, zero_below(multiply_add(load(sums, t), scale, zero), splat(NEGLIGIBLE)))
            store(sums, t, zero)


@jit
def infer_documents(
    start: int,
    stop: int,
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    phi: np.ndarray,
    uniform: np.ndarray,
    multiplier: np.ndarray,
    n_iterations: int,
    theta: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """Fill `theta` and `ratios` for documents `start` to `stop`, each from the `uniform` mix.

    `multiplier` has a row for each document, or one row for all.
    """
    sums = np.zeros(phi.shape[1], np.float32)
    for a in range(start, stop):
        first, last, mix = np.uint64(indptr[a]), np.uint64(indptr[a + 1]), theta[a]
        for t in range(START, np.uint64(len(mix)), VECTOR):
            store(mix, t, load(uniform, t))
        row = multiplier[min(a, len(multiplier) - 1)]
        _infer_document(phi, words, counts, first, last, row, n_iterations, mix, ratios, sums)
        _fill_ratios(phi, words, counts, mix, first, last, ratios)


@jit
def find_ratios(
    start: int,
    stop: int,
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    phi: np.ndarray,
    theta: np.ndarray,
    ratios: np.ndarray,
) -> None:
    for a in range(start, stop):
        first, last = np.uint64(indptr[a]), np.uint64(indptr[a + 1])
        _fill_ratios(phi, words, counts, theta[a], first, last, ratios)


@jit
def infer_left_out(
    start: int,
    stop: int,
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    ratios: np.ndarray,
    phi: np.ndarray,
    theta: np.ndarray,
    word_topic_counts: np.ndarray,
    smoothing: np.float32,
    topic_scale: np.ndarray,
    uniform: np.ndarray,
    n_iterations: int,
    left_out_theta: np.ndarray,
) -> None:
    """Infer each document under `(n_wt − n_aw p_taw + smoothing) · topic_scale`."""
    width, zero = np.uint64(phi.shape[1]), splat(ZERO)
    longest = 0
    for a in range(start, stop):
        longest = max(longest, indptr[a + 1] - indptr[a])
    own_phi, own_words = np.empty((longest, len(uniform)), np.float32), np.empty(longest, np.uint32)
    own_ratios, sums = np.empty(longest, np.float32), np.zeros(len(uniform), np.float32)
    for a in range(start, stop):
        first, size = np.uint64(indptr[a]), np.uint64(indptr[a + 1] - indptr[a])
        for j in range(size):
            own_words[j] = j
            at, minus_ratio = words[first + j] * width, splat(-ratios[first + j])
            for t in range(START, width, VECTOR):
                joint = multiply_add(load(phi, at + t), load(theta, np.uint64(a) * width + t), zero)
                others = multiply_add(joint, minus_ratio, load(word_topic_counts, at + t))
                smoothed = multiply_add(zero_below(others, zero), splat(1), splat(smoothing))
                store(own_phi, j * width + t, multiply_add(smoothed, load(topic_scale, t), zero))
        mix, own_counts = left_out_theta[a], counts[first:]
        for t in range(START, width, VECTOR):
            store(mix, t, load(uniform, t))
        _infer_document(
            own_phi,
            own_words,
            own_counts,
            START,
            size,
            uniform,
            n_iterations,
            mix,
            own_ratios,
            sums,
        )


@jit
def count_words(
    start: int,
    stop: int,
    indptr: np.ndarray,
    documents: np.ndarray,
    positions: np.ndarray,
    ratios: np.ndarray,
    theta: np.ndarray,
    phi: np.ndarray,
    word_topic_counts: np.ndarray,
) -> None:
    """Fill `n_wt` for words `start` to `stop`. One thread owns a word, so sums have one order."""
    width, zero = np.uint64(phi.shape[1]), splat(ZERO)
    offset, end = np.uint64(indptr[start]), np.uint64(indptr[stop])
    documents, weights = documents[offset:end], ratios[positions[offset:end]]
    chunk = max(FLOATS_PER_CHUNK // width // FOUR, TWO) * FOUR
    for w in range(start, stop):
        first, last = np.uint64(indptr[w]) - offset, np.uint64(indptr[w + 1]) - offset
        sums, probabilities = word_topic_counts[w], phi[w]
        for t in range(START, width, VECTOR):
            store(sums, t, zero)
        for j in range(first, last, chunk):
            _add_rows(theta, documents, weights, j, min(j + chunk, last), sums)
        for t in range(START, width, VECTOR):
            store(sums, t, multiply_add(load(sums, t), load(probabilities, t), zero))


@jit
def sum_columns(matrix: np.ndarray) -> np.ndarray:
    totals = np.zeros(matrix.shape[1])
    for row in matrix:
        for t in range(len(row)):
            totals[t] += row[t]
    return totals


@jit
def scale_columns(matrix: np.ndarray, scale: np.ndarray) -> None:
    """Multiply each column by its `scale`, in place, and drop what is then negligible."""
    for w in range(len(matrix)):
        for t in range(len(scale)):
            share = matrix[w, t] * scale[t]
            matrix[w, t] = share if share >= NEGLIGIBLE else ZERO
