"""Compiled loops over the tokens of one block."""

import numpy as np
from numpy import float32, uint64

from lda_baseline.compiled import inlined, jit
from lda_baseline.prefetch import prefetch
from lda_baseline.responses import Responses

# Subtracting from a float32 sum loses digits. Below this share of its peak, it is summed afresh.
_TRUSTED_SHARE = float32(2**-8)
# Keeps a tilt clear of denormals. A topic this far below the steepest is as good as never proposed.
_LOWEST_EXPONENT = -60.0
# A word's counts are asked for this many tokens early, as the CPU cannot foresee which it needs.
_LOOK_AHEAD = uint64(3)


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
    responses: Responses | None,
    stream: np.random.Generator | None,
) -> None:
    """Resample a block, changing `topics`, `doc_topic`, `word_topic` and `totals` in place.

    Topic t weighs `factor[t] (n_wt + β)`, with `factor = tilt (n_at + α) / (n_t + Wβ)` kept for
    the document at hand. Weights are summed in groups of `2**bits`, and the sums serve all repeats
    of a word. A draw tries the token's own topic, then finds a group, then a topic in it.

    A `tilt` of one row serves every document. `uniforms` holds one number for each token.

    With `responses`, `tilt` is one row of scratch space, and each draw is a rejection sampler's
    proposal. The responses' log-likelihood is concave in θ, so it lies below any tangent. The tilt
    follows a recent tangent, and a draw is kept with probability `exp(−gap)`, the gap between the
    two. A rejected token is drawn from its whole conditional, so either way the draw is exact.
    Without `responses`, Numba compiles none of this.
    """
    n_topics, n_words = uint64(len(totals)), uint64(len(word_topic))
    # LLVM vectorises a loop of unknown length, but unrolls a short fixed one into scalar code.
    size, n_groups = uint64(1) << bits, uint64(word_topic.shape[1]) >> bits
    zero, mass = float32(0), float32(n_words) * beta
    factor = np.zeros(word_topic.shape[1], float32)  # stays 0 in the padding
    sums = np.zeros(n_groups, float32)
    if responses is not None and stream is not None:
        predictors = np.empty(len(responses.targets))
        slopes, scores = np.empty(len(totals)), np.empty(len(totals))
        # Spending gaps from an exponential budget rejects as a uniform for each token would.
        budget = stream.standard_exponential()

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

    def move(doc: uint64, word: uint64, t: uint64, change: int) -> None:
        doc_topic[doc, t] += change
        word_topic[word, t] += change
        totals[t] += change

    def refresh(row: uint64, doc: uint64) -> None:
        for t in range(n_topics):
            factor[t] = factor_of(row, doc, t, 0)

    for visit in range(len(docs)):
        doc = uint64(docs[visit])
        row = doc if len(tilt) > 1 else uint64(0)
        if responses is not None:
            length = 0
            for t in range(n_topics):
                length += doc_topic[doc, t]
            step = 1 / length
            tangent = _touch(responses, doc, doc_topic[doc], step, predictors, slopes, tilt[0])
            gap = 0.0
        refresh(row, doc)
        summed_word, total, peak = n_words, zero, zero
        for token in range(uint64(starts[visit]), uint64(starts[visit + 1])):
            word, old = uint64(words[token]), uint64(topics[token])
            coming = uint64(words[min(token + _LOOK_AHEAD, uint64(len(words) - 1))])
            prefetch(word_topic, coming * size * n_groups)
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
            new = old
            if left >= zero:
                sums[old >> bits] -= held
                factor[old] = zero
                new = search(word, left, old)

                move(doc, word, old, -1)
                factor[old] = old_factor
                sums[old >> bits] += own

                before = weight_of(word, new)
                move(doc, word, new, 1)
                factor[new] = factor_of(row, doc, new, 0)
                gain = weight_of(word, new) - before
                sums[new >> bits] += gain
                total = others + own + gain
                topics[token] = new

            if responses is not None and stream is not None:
                if new != old:
                    tangent += slopes[new] - slopes[old]
                    gap = tangent - _shift(responses, doc, old, new, step, predictors)
                budget -= gap
                if budget < 0:
                    move(doc, word, new, -1)
                    for t in range(n_topics):
                        scores[t] = (doc_topic[doc, t] + alpha) / (totals[t] + mass)
                        scores[t] *= word_topic[word, t] + beta
                    new = _redraw(responses, doc, new, step, predictors, scores, stream.random())
                    move(doc, word, new, 1)
                    topics[token] = new
                    tangent = _touch(
                        responses, doc, doc_topic[doc], step, predictors, slopes, tilt[0]
                    )
                    refresh(row, doc)
                    summed_word, gap, budget = n_words, 0.0, stream.standard_exponential()


@inlined
def _largest(values: np.ndarray) -> float:
    largest = values[0]  # `values.max()` is far slower to compile
    for value in values:
        largest = max(largest, value)
    return largest


@inlined
def _log_likelihood(logistic: bool, target: float, predictor: float) -> float:
    if logistic:
        return target * predictor - max(predictor, 0.0) - np.log(1 + np.exp(-abs(predictor)))
    return -0.5 * (target - predictor) ** 2


@jit
def _touch(
    responses: Responses,
    doc: uint64,
    counts: np.ndarray,
    step: float,
    predictors: np.ndarray,
    slopes: np.ndarray,
    tilt: np.ndarray,
) -> float:
    """Return the log-likelihood of a document's responses, and lay a tangent to it.

    Fills `predictors`, `slopes` (the gain from one token of each topic, where `step = 1 / N_a`)
    and `tilt`, their exponentials.
    """
    starts, targets, weights, offsets, taste_rows, tastes, logistic = responses
    height = 0.0
    for t in range(len(counts)):
        slopes[t] = 0
    for i in range(starts[doc], starts[doc + uint64(1)]):
        row, topic_term = taste_rows[i], 0.0
        for t in range(len(counts)):
            topic_term += counts[t] * tastes[row, t]
        predictor = predictors[i - starts[doc]] = offsets[i] + step * topic_term
        height += weights[i] * _log_likelihood(logistic, targets[i], predictor)
        mean = 0.5 + 0.5 * np.tanh(predictor / 2) if logistic else predictor
        pull = step * weights[i] * (targets[i] - mean)
        for t in range(len(counts)):
            slopes[t] += pull * tastes[row, t]
    steepest = _largest(slopes)
    for t in range(len(counts)):
        tilt[t] = np.exp(float32(max(slopes[t] - steepest, _LOWEST_EXPONENT)))
    return height


@inlined
def _shift(
    responses: Responses, doc: uint64, old: uint64, new: uint64, step: float, predictors: np.ndarray
) -> float:
    """Move a token from topic `old` to `new` in `predictors`, and return the log-likelihood."""
    first, height = responses.starts[doc], 0.0
    for i in range(first, responses.starts[doc + uint64(1)]):
        row = responses.taste_rows[i]
        predictors[i - first] += step * (responses.tastes[row, new] - responses.tastes[row, old])
        height += responses.weights[i] * _log_likelihood(
            responses.logistic, responses.targets[i], predictors[i - first]
        )
    return height


@jit
def _redraw(
    responses: Responses,
    doc: uint64,
    topic: uint64,
    step: float,
    predictors: np.ndarray,
    scores: np.ndarray,
    uniform: float,
) -> uint64:
    """Draw from the whole conditional of a token that `predictors` counts under `topic`.

    `scores` arrives as LDA's weights. It and `predictors` are overwritten.
    """
    heights = np.empty(len(scores))
    for t in range(len(scores)):
        heights[t] = _shift(responses, doc, topic, uint64(t), step, predictors)
        topic = uint64(t)
    highest, total = _largest(heights), 0.0
    for t in range(len(scores)):
        total += scores[t] * np.exp(heights[t] - highest)
        scores[t] = total
    drawn = 0
    while drawn + 1 < len(scores) and scores[drawn] <= uniform * total:
        drawn += 1
    return uint64(drawn)
