"""The sampler for few topics: it weighs every topic, for several tokens at a time.

One token's draw is a long chain of steps that each wait for the last. Tokens that share neither a
document nor a word can take those steps together, and then the CPU never has to guess a branch.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, uint64

from lda_baseline.draws import (
    LAST_LANE,
    ONE,
    STRIDE,
    ZERO,
    draw,
    exponential,
    locate,
    padded,
    uniform,
)
from lda_baseline.hints import prefetch, rolled
from lda_baseline.runtime.compiled import jit
from lda_baseline.runtime.simd import (
    add,
    aligned_empty,
    divide,
    lane_of,
    load,
    load_counts,
    multiply,
    multiply_add,
    running_totals,
    splat,
    store,
)
from lda_baseline.shards import Block
from lda_baseline.tangents import Tangents, gap_after_move, redraw

_GROUP_SIZE = 8
# A token's rows are asked for this many tokens early, as the CPU cannot foresee which it needs.
_LOOK_AHEAD = uint64(2 * _GROUP_SIZE)


class Groups(NamedTuple):
    """A block's tokens, in runs of `sizes` within which no document and no word comes twice."""

    sizes: np.ndarray
    docs: np.ndarray
    words: np.ndarray
    topics: np.ndarray

    def token_docs(self) -> np.ndarray:
        return self.docs


class DenseSampler:
    """Holds `n_wt` as a matrix, and resamples `Groups`."""

    def __init__(self, word_topic: np.ndarray, n_topics: int) -> None:
        self._word_topic, self._n_topics = word_topic, n_topics

    def word_topic_counts(self) -> np.ndarray:
        return self._word_topic[:, : self._n_topics].copy()

    @staticmethod
    def arrange(block: Block, n_words: int) -> Groups:
        order, sizes = np.empty(len(block.words), np.uint32), np.empty(len(block.words), np.uint8)
        cursors, stops = np.zeros((2, _GROUP_SIZE), np.uint32)
        last_groups = np.full(n_words, -1, np.int32)
        n_groups = _group(block.starts, block.words, cursors, stops, last_groups, order, sizes)
        columns = block.token_docs(), block.words, block.topics
        return Groups(sizes[:n_groups].copy(), *(column[order] for column in columns))

    @staticmethod
    def prepare_tilt(tilt: np.ndarray) -> np.ndarray:
        """Return `tilt` with rows of whole vectors."""
        n_rows, n_topics = tilt.shape
        if n_topics == padded(n_topics):
            return tilt
        rows = aligned_empty(n_rows, padded(n_topics))
        rows[:, :n_topics], rows[:, n_topics:] = tilt, 0
        return rows

    def sample(self, groups: Groups, *state: object) -> None:
        sums = aligned_empty(_GROUP_SIZE + 1, self._word_topic.shape[1])
        proposals = np.empty(_GROUP_SIZE, np.uint64)
        _sample(*groups, self._word_topic, sums[0], sums[1:].ravel(), proposals, *state)


@jit
def _group(
    starts: np.ndarray,
    words: np.ndarray,
    cursors: np.ndarray,
    stops: np.ndarray,
    last_groups: np.ndarray,
    order: np.ndarray,
    sizes: np.ndarray,
) -> int:
    """Fill `order` and `sizes`, and return the number of groups.

    Each cursor reads a document of its own. It waits a turn if its word is already in the group.
    """
    visit = n_placed = n_groups = 0
    while n_placed < len(words):
        first = n_placed
        for reader in range(len(cursors)):
            if cursors[reader] == stops[reader] and visit + 1 < len(starts):
                cursors[reader] = starts[visit]
                visit += 1
                stops[reader] = starts[visit]
            token = cursors[reader]
            if token < stops[reader] and last_groups[words[token]] != n_groups:
                last_groups[words[token]] = n_groups
                order[n_placed] = token
                cursors[reader] = token + 1
                n_placed += 1
        sizes[n_groups] = n_placed - first
        n_groups += 1
    return n_groups


@jit
def _sample(
    sizes: np.ndarray,
    docs: np.ndarray,
    words: np.ndarray,
    topics: np.ndarray,
    word_topic: np.ndarray,
    inverses: np.ndarray,
    sums: np.ndarray,
    proposals: np.ndarray,
    doc_topic: np.ndarray,
    totals: np.ndarray,
    tilt: np.ndarray,
    alpha: float32,
    beta: float32,
    seed: uint64,
    scores: np.ndarray,
    exponents: np.ndarray,
    tangents: Tangents | None,
) -> None:
    """Resample a block, changing `topics`, `word_topic`, `doc_topic` and `totals` in place.

    A group's tokens affect each other only through `n_t`. Proposals leave the whole group out of
    it, which can only raise a weight, and a rejection step makes up the difference exactly.
    """
    width, n_topics = uint64(len(inverses)), uint64(len(scores))
    mass = float32(len(word_topic)) * beta
    tilt_step = ONE if len(tilt) > 1 else ZERO
    last_token = uint64(len(words)) - ONE
    # Spending each token's `−log P(accept)` from an exponential budget rejects as often as a
    # uniform for each token would.
    budget, n_drawn = exponential(seed, ZERO), ONE
    first = ZERO
    for group in range(len(sizes)):
        size = uint64(sizes[group])
        stop = first + size

        token = first
        while token < stop:
            old = topics[token]
            doc_topic[docs[token], old] -= 1
            word_topic[words[token], old] -= 1
            totals[old] -= 1
            token = rolled(token + ONE)

        t = ZERO
        while t < width:
            store(inverses, t, divide(splat(float32(1)), add(load_counts(totals, t), splat(mass))))
            t = rolled(t + STRIDE)

        token, start = first, ZERO
        while token < stop:
            doc_row, word_row = docs[token] * width, words[token] * width
            coming = min(token + _LOOK_AHEAD, last_token)
            next_doc_row, next_word_row = docs[coming] * width, words[coming] * width
            running, t = splat(float32(0)), ZERO
            while t < width:
                prefetch(word_topic, next_word_row + t)
                prefetch(doc_topic, next_doc_row + t)
                prefetch(tilt, next_doc_row * tilt_step + t)
                in_doc = add(load_counts(doc_topic, doc_row + t), splat(alpha))
                in_word = add(load_counts(word_topic, word_row + t), splat(beta))
                scale = multiply(load(tilt, doc_row * tilt_step + t), load(inverses, t))
                running = multiply_add(multiply(in_doc, scale), in_word, running)
                store(sums, start + t, running)
                t = rolled(t + STRIDE)
            token, start = rolled(token + ONE), start + width

        member, start = ZERO, ZERO
        while member < size:
            lanes = running_totals(load(sums, start + width - STRIDE))
            target = uniform(seed, n_drawn + member) * lane_of(lanes, LAST_LANE)
            proposals[member] = locate(sums, start, width, lanes, target)
            member, start = rolled(member + ONE), start + width
        n_drawn += size

        token, n_peers = first, float32(sizes[group] - 1)
        while token < stop:
            doc, word, old = uint64(docs[token]), uint64(words[token]), uint64(topics[token])
            new = proposals[token - first]
            if new >= n_topics:  # rounding led into the padding
                new = old
            if tangents is not None:
                budget -= float32(gap_after_move(tangents, doc, old, new))
            # Charge as if all the token's peers had this topic. Only if that fails, count them.
            most = n_peers * inverses[new]
            if budget < most:
                for peer in range(token + ONE, stop):
                    totals[topics[peer]] += 1
                if budget < np.log((float32(totals[new]) + mass) * inverses[new]):
                    for k in range(n_topics):
                        in_topic = (word_topic[word, k] + beta) / (totals[k] + mass)
                        scores[k] = (doc_topic[doc, k] + alpha) * in_topic
                        if tangents is None:
                            scores[k] *= tilt[doc * tilt_step, k]
                    share = uniform(seed, n_drawn)
                    if tangents is None:
                        new = draw(scores, share)
                    else:
                        new = redraw(tangents, doc, new, scores, share, tilt, exponents)
                for peer in range(token + ONE, stop):
                    totals[topics[peer]] -= 1
                budget = exponential(seed, n_drawn + ONE)
                n_drawn += uint64(2)
            else:
                budget -= most
            topics[token] = new
            doc_topic[doc, new] += 1
            word_topic[word, new] += 1
            totals[new] += 1
            token = rolled(token + ONE)
        first = stop
