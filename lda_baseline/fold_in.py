"""Topic mixes of new documents under fixed topics."""

import numpy as np
import scipy.sparse as sp
from numpy import float32, uint64

from lda_baseline.draws import ONE, STRIDE, ZERO
from lda_baseline.hints import rolled
from lda_baseline.runtime.compiled import jit
from lda_baseline.runtime.simd import (
    add,
    empty_rows,
    load,
    multiply,
    multiply_add,
    splat,
    store,
    total,
    zero_below,
)

_N_PASSES = 30


def fold_in(counts: sp.csr_array, phi: np.ndarray, n_topics: int, alpha: float) -> np.ndarray:
    """Return θ (documents × topics) for integer counts, given φ as `as_rows` of words × topics.

    Each token holds a distribution over topics instead of a draw, and is updated with Gibbs's
    conditional (the CVB0 update). So a document's θ depends on no seed and no other document.
    """
    starts, words = counts.indptr.astype(np.uint64), counts.indices.astype(np.uint32)
    expected = empty_rows(counts.shape[0], n_topics)
    scratch = empty_rows(1 + np.diff(counts.indptr).max(), n_topics)
    _expect_counts(
        starts, words, counts.data, phi, float32(alpha), scratch[0], scratch[1:], expected
    )
    theta = expected[:, :n_topics] + float32(alpha)
    return theta / theta.sum(axis=1, keepdims=True)


@jit
def _expect_counts(
    starts: np.ndarray,
    words: np.ndarray,
    repeats: np.ndarray,
    phi: np.ndarray,
    alpha: float32,
    weights: np.ndarray,
    shares: np.ndarray,
    expected: np.ndarray,
) -> None:
    """Fill `expected` with each document's expected topic counts. The two before are scratch."""
    width, zero, minus_one = uint64(len(weights)), splat(float32(0)), splat(float32(-1))
    for doc in range(uint64(len(expected))):
        first, stop, row = starts[doc], starts[doc + ONE], doc * width
        for at in range(ZERO, width, STRIDE):
            store(expected, row + at, zero)
        for at in range(ZERO, (stop - first) * width, STRIDE):
            store(shares, at, zero)
        for _ in range(_N_PASSES):
            for entry in range(first, stop):
                word, own = words[entry] * width, (entry - first) * width
                mass, t = zero, ZERO
                while t < width:
                    others = multiply_add(load(shares, own + t), minus_one, load(expected, row + t))
                    weight = multiply(
                        add(zero_below(others, zero), splat(alpha)), load(phi, word + t)
                    )
                    store(weights, t, weight)
                    mass, t = add(mass, weight), rolled(t + STRIDE)
                if total(mass) > 0:
                    scale, n = splat(float32(1) / total(mass)), splat(float32(repeats[entry]))
                    t = ZERO
                    while t < width:
                        share = multiply(load(weights, t), scale)
                        gain = multiply_add(load(shares, own + t), minus_one, share)
                        counted = multiply_add(gain, n, load(expected, row + t))
                        store(expected, row + t, zero_below(counted, zero))
                        store(shares, own + t, share)
                        t = rolled(t + STRIDE)
