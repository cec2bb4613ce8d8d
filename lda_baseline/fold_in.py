"""Topic mixes of new documents under fixed topics."""

import numpy as np
import scipy.sparse as sp
from numpy import float32

from lda_baseline.compiled import jit

_N_PASSES = 30


def fold_in(counts: sp.csr_array, word_topic: np.ndarray, alpha: float) -> np.ndarray:
    """Return θ (documents × topics) for integer counts, given φ as words × topics.

    Each token holds a distribution over topics instead of a draw, and is updated with Gibbs's
    conditional (the CVB0 update). So a document's θ depends on no seed and no other document.
    """
    expected = np.zeros((counts.shape[0], word_topic.shape[1]), float32)
    starts, words = counts.indptr.astype(np.int64), counts.indices.astype(np.uint32)
    _expect_counts(starts, words, counts.data, word_topic, float32(alpha), expected)
    expected += float32(alpha)
    return expected / expected.sum(axis=1, keepdims=True)


@jit
def _expect_counts(
    starts: np.ndarray,
    words: np.ndarray,
    repeats: np.ndarray,
    word_topic: np.ndarray,
    alpha: float32,
    expected: np.ndarray,
) -> None:
    """Fill `expected`, which starts at zero, with each document's expected topic counts."""
    n_docs, n_topics = expected.shape
    zero = float32(0)
    weights = np.empty(n_topics, float32)
    for doc in range(n_docs):
        shares = np.zeros((starts[doc + 1] - starts[doc], n_topics), float32)
        for _ in range(_N_PASSES):
            for i in range(len(shares)):
                word, n = words[starts[doc] + i], float32(repeats[starts[doc] + i])
                total = zero
                for t in range(n_topics):
                    others = max(expected[doc, t] - shares[i, t], zero)
                    weights[t] = (others + alpha) * word_topic[word, t]
                    total += weights[t]
                if total > 0:
                    for t in range(n_topics):
                        share = weights[t] / total
                        expected[doc, t] = max(expected[doc, t] + n * (share - shares[i, t]), zero)
                        shares[i, t] = share
