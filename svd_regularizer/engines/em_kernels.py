"""Numba kernels for pLSA's EM. `φ` is word-major, so one word's topics lie together in memory.

The E step never stores `p_taw = φ_wt θ_ta / p(w|a)`. It keeps one number for each non-zero count,
`ratio_aw = n_aw / p(w|a)`, from which `n_ta = θ_ta Σ_w ratio_aw φ_wt` and
`n_wt = φ_wt Σ_a ratio_aw θ_ta`. Indices are unsigned, which spares Numba's test for negative ones.
"""

import numpy as np

from lda_baseline.compiled import jit

# BigARTM treats smaller probabilities as zero; so do we, which also keeps denormals out.
NEGLIGIBLE = np.float32(1e-16)
ZERO = np.float32(0)
ONE, TWO, THREE, FOUR = (np.uint64(n) for n in (1, 2, 3, 4))


@jit
def _ratio(count: np.float32, probability: np.float32) -> np.float32:
    return count / probability if probability >= NEGLIGIBLE else ZERO


@jit
def _infer_document(
    phi: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    multiplier: np.ndarray,
    n_iterations: int,
    theta: np.ndarray,
    ratios: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Iterate one document's `theta` in place, then fill `ratios` from its final value.

    `words`, `counts` and `ratios` are padded to a multiple of four. Taking four words a step
    shares the loads of `theta` and `sums` among them.
    """
    n_topics = np.uint64(len(theta))
    for iteration in range(n_iterations + 1):
        for j in range(np.uint64(0), np.uint64(len(words)), FOUR):
            w0, w1, w2, w3 = words[j], words[j + ONE], words[j + TWO], words[j + THREE]
            p0 = p1 = p2 = p3 = ZERO
            for t in range(n_topics):
                p0 += phi[w0, t] * theta[t]
                p1 += phi[w1, t] * theta[t]
                p2 += phi[w2, t] * theta[t]
                p3 += phi[w3, t] * theta[t]
            r0, r1 = _ratio(counts[j], p0), _ratio(counts[j + ONE], p1)
            r2, r3 = _ratio(counts[j + TWO], p2), _ratio(counts[j + THREE], p3)
            if iteration == n_iterations:
                ratios[j], ratios[j + ONE], ratios[j + TWO], ratios[j + THREE] = r0, r1, r2, r3
                continue
            for t in range(n_topics):
                sums[t] += r0 * phi[w0, t] + r1 * phi[w1, t] + r2 * phi[w2, t] + r3 * phi[w3, t]
        if iteration == n_iterations:
            break
        total = ZERO
        for t in range(n_topics):
            sums[t] *= theta[t] * multiplier[t]
            total += sums[t]
        if total > ZERO:
            scale = np.float32(1) / total
            for t in range(n_topics):
                share = sums[t] * scale
                theta[t] = share if share >= NEGLIGIBLE else ZERO
                sums[t] = ZERO


@jit
def infer_documents(
    start: int,
    stop: int,
    indptr: np.ndarray,
    words: np.ndarray,
    counts: np.ndarray,
    phi: np.ndarray,
    multiplier: np.ndarray,
    n_iterations: int,
    theta: np.ndarray,
    ratios: np.ndarray,
) -> None:
    """Fill `theta` and `ratios` for documents `start` to `stop`, each from a uniform mix.

    `multiplier` has a row for each document, or one row for all.
    """
    n_topics = phi.shape[1]
    sums = np.zeros(n_topics, np.float32)
    for a in range(start, stop):
        first, last = indptr[a], indptr[a + 1]
        for t in range(n_topics):
            theta[a, t] = 1 / n_topics
        _infer_document(
            phi,
            words[first:last],
            counts[first:last],
            multiplier[min(a, len(multiplier) - 1)],
            n_iterations,
            theta[a],
            ratios[first:last],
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
    n_topics = np.uint64(phi.shape[1])
    for w in range(start, stop):
        sums = word_topic_counts[w]
        for t in range(n_topics):
            sums[t] = ZERO
        for j in range(np.uint64(indptr[w]), np.uint64(indptr[w + 1]), FOUR):
            a0, a1 = documents[j], documents[j + ONE]
            a2, a3 = documents[j + TWO], documents[j + THREE]
            r0, r1 = ratios[positions[j]], ratios[positions[j + ONE]]
            r2, r3 = ratios[positions[j + TWO]], ratios[positions[j + THREE]]
            for t in range(n_topics):
                sums[t] += (
                    r0 * theta[a0, t] + r1 * theta[a1, t] + r2 * theta[a2, t] + r3 * theta[a3, t]
                )
        for t in range(n_topics):
            sums[t] *= phi[w, t]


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
