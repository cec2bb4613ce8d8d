"""Compiled loops over the tokens of one block."""

import numpy as np
from numpy import float32, uint64

from lda_baseline.compiled import jit

# Subtracting from a float32 sum loses digits. Below this share of its peak, it is summed afresh.
_TRUSTED_SHARE = float32(2**-8)


def group_bits(n_topics: int) -> int:
    """Return log2 of the number of topics in one group of the two-level search."""
    return 4 if n_topics <= 256 else 5


def padded(n_topics: int) -> int:
    """Return the width of a row of `word_topic`: a whole number of groups."""
    return n_topics + -n_topics % 2 ** group_bits(n_topics)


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
    bits: uint64,
    uniforms: np.ndarray,
) -> None:
    """Resample a block, changing `topics`, `doc_topic`, `word_topic` and `totals` in place.

    Topic t weighs `factor[t] (n_wt + β)`, with `factor = tilt (n_at + α) / (n_t + Wβ)` kept for
    the document at hand. Weights are summed in groups of `2**bits`, and the sums serve all repeats
    of a word. A draw tries the token's own topic, then finds a group, then a topic in it.

    A `tilt` of one row serves every document. `uniforms` holds one number for each token.
    """
    n_topics, n_words = uint64(len(totals)), uint64(len(word_topic))
    # LLVM vectorises a loop of unknown length, but unrolls a short fixed one into scalar code.
    size, n_groups = uint64(1) << bits, uint64(word_topic.shape[1]) >> bits
    zero, mass = float32(0), float32(n_words) * beta
    factor = np.zeros(word_topic.shape[1], float32)  # stays 0 in the padding
    sums = np.zeros(n_groups, float32)

    # Numba inlines closures, and so counts no references to the arrays that they use.
    def factor_of(row: uint64, doc: uint64, t: int | uint64, left_out: int) -> float32:
        in_doc = float32(doc_topic[doc, t] - left_out) + alpha
        return in_doc * tilt[row, t] / (float32(totals[t] - left_out) + mass)

    def weight_of(word: uint64, t: uint64) -> float32:
        return factor[t] * (float32(word_topic[word, t]) + beta)

    def sum_groups(word: uint64) -> float32:
        total = zero
        for group in range(n_groups):
            subtotal = zero
            for offset in range(size):
                subtotal += weight_of(word, group * size + offset)
            sums[group] = subtotal
            total += subtotal
        return total

    def search(word: uint64, left: float32, fallback: uint64) -> uint64:
        group = uint64(0)
        while group + uint64(1) < n_groups and left >= sums[group]:
            left -= sums[group]
            group += uint64(1)
        found = fallback  # rounding can carry `left` past the group's end
        for offset in range(size):
            left -= weight_of(word, group * size + offset)
            if left < zero:
                found = group * size + offset
                break
        return found

    for visit in range(len(docs)):
        doc = uint64(docs[visit])
        row = doc if len(tilt) > 1 else uint64(0)
        for t in range(n_topics):
            factor[t] = factor_of(row, doc, t, 0)
        summed_word, total, peak = n_words, zero, zero
        for token in range(uint64(starts[visit]), uint64(starts[visit + 1])):
            word, old = uint64(words[token]), uint64(topics[token])
            if word != summed_word:
                summed_word, total, peak = word, sum_groups(word), zero
            peak = max(peak, total)

            # The sums count this token: `held` is its topic's weight with it, `own` without.
            old_factor = factor_of(row, doc, old, 1)
            own = old_factor * (float32(word_topic[word, old] - 1) + beta)
            held = weight_of(word, old)
            others = total - held
            if others + own < peak * _TRUSTED_SHARE:
                kept, factor[old] = factor[old], zero
                others = sum_groups(word)
                factor[old] = kept
                held, summed_word = zero, n_words  # these sums lack `old`, so serve only once

            left = uniforms[token] * (others + own) - own
            if left < zero:
                continue

            sums[old >> bits] -= held
            factor[old] = zero
            new = search(word, left, old)

            doc_topic[doc, old] -= 1
            word_topic[word, old] -= 1
            totals[old] -= 1
            factor[old] = old_factor
            sums[old >> bits] += own

            before = weight_of(word, new)
            doc_topic[doc, new] += 1
            word_topic[word, new] += 1
            totals[new] += 1
            factor[new] = factor_of(row, doc, new, 0)
            gain = weight_of(word, new) - before
            sums[new >> bits] += gain
            total = others + own + gain
            topics[token] = new
