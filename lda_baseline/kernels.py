"""Compiled loops over the tokens of one block."""

import numpy as np
from numpy import float32, uint64

from lda_baseline.compiled import jit

GROUP = 16


def padded(n_topics: int) -> int:
    """Return the width of a row of `word_topic`: a whole number of groups."""
    return -(-n_topics // GROUP) * GROUP


@jit
def count_block(
    docs: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    topics: np.ndarray,
    doc_topic: np.ndarray,
    word_topic: np.ndarray,
) -> None:
    """Add a block's tokens to `doc_topic` and `word_topic`, in place."""
    for visit, doc in enumerate(docs):
        for token in range(starts[visit], starts[visit + 1]):
            doc_topic[doc, topics[token]] += 1
            word_topic[words[token], topics[token]] += 1


@jit
def sample_block(
    docs: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    topics: np.ndarray,
    doc_topic: np.ndarray,
    word_topic: np.ndarray,
    totals: np.ndarray,
    tilt: np.ndarray,
    alpha: float32,
    beta: float32,
    uniforms: np.ndarray,
) -> None:
    """Resample a block, changing `topics`, `doc_topic`, `word_topic` and `totals` in place."""
    n_topics = uint64(len(totals))
    mass = float32(len(word_topic)) * beta
    factor = np.zeros(n_topics, float32)
    for visit, doc in enumerate(docs):
        row = uint64(min(doc, len(tilt) - 1))
        for t in range(n_topics):
            factor[t] = (
                (float32(doc_topic[doc, t]) + alpha) * tilt[row, t] / (float32(totals[t]) + mass)
            )
        for token in range(uint64(starts[visit]), uint64(starts[visit + 1])):
            word, t = words[token], uint64(topics[token])
            doc_topic[doc, t] -= 1
            word_topic[word, t] -= 1
            totals[t] -= 1
            factor[t] = (
                (float32(doc_topic[doc, t]) + alpha) * tilt[row, t] / (float32(totals[t]) + mass)
            )
            total = float32(0)
            for k in range(n_topics):
                total += factor[k] * (float32(word_topic[word, k]) + beta)
            left = total * uniforms[token]
            for k in range(n_topics):
                left -= factor[k] * (float32(word_topic[word, k]) + beta)
                if left < 0:
                    t = k
                    break
            topics[token] = t
            doc_topic[doc, t] += 1
            word_topic[word, t] += 1
            totals[t] += 1
            factor[t] = (
                (float32(doc_topic[doc, t]) + alpha) * tilt[row, t] / (float32(totals[t]) + mass)
            )
