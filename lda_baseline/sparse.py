"""The sampler for many topics: it weighs only those that a token's word already has.

With `factor = tilt (n_at + α) / (n_t + Wβ)`, a topic weighs `factor n_wt + factor β`. The first
term is zero for most topics. The second is small, so a bound on its sum serves for most draws.
"""

import numpy as np
import scipy.sparse as sp
from numpy import float32, int32, uint16, uint64

from lda_baseline.draws import LAST_LANE, ONE, STRIDE, ZERO, exponential, locate, padded, uniform
from lda_baseline.hints import choose, prefetch, rolled
from lda_baseline.runtime.compiled import jit
from lda_baseline.runtime.simd import (
    add,
    aligned_empty,
    first_equal,
    gather,
    lane_of,
    load,
    load_counts,
    multiply_add,
    running_totals,
    splat,
    store,
)
from lda_baseline.shards import Block
from lda_baseline.tangents import Tangents, gap_after_move, redraw

# A word's slots are asked for this many tokens early, as the CPU cannot foresee which it needs.
_LOOK_AHEAD = uint64(4)


class SparseSampler:
    """Holds `n_wt` as a list of slots for each word, and resamples a `Block`.

    Word w has `sizes[w]` slots in use from `firsts[w]` on, each a topic and its count, in no order.
    Free slots follow, up to a whole number of vectors, with the topic `n_topics` and no count.
    """

    def __init__(self, word_topic: np.ndarray, n_topics: int) -> None:
        self._n_topics = n_topics
        used = sp.csr_array(word_topic)
        sizes = np.diff(used.indptr)
        firsts = np.append(0, np.cumsum(padded(np.minimum(used.sum(axis=1), n_topics))))
        self._firsts, self._sizes = firsts.astype(np.uint64), sizes.astype(np.uint16)
        self._topics, self._counts = (aligned_empty(1, firsts[-1], t)[0] for t in (uint16, int32))
        self._topics[:], self._counts[:] = n_topics, 0
        slots = np.arange(used.nnz) + np.repeat(firsts[:-1] - used.indptr[:-1], sizes)
        self._topics[slots], self._counts[slots] = used.indices, used.data

    def word_topic_counts(self) -> np.ndarray:
        shape = len(self._sizes), self._n_topics + 1
        slots = sp.csr_array((self._counts, self._topics, self._firsts), shape)
        return slots.toarray()[:, :-1]

    @staticmethod
    def arrange(block: Block, n_words: int) -> Block:
        return block

    @staticmethod
    def prepare_tilt(tilt: np.ndarray) -> np.ndarray:
        return tilt

    def sample(self, block: Block, *state: object) -> None:
        scratch = aligned_empty(3, 2 * padded(self._n_topics))
        scratch[:] = 0
        _sample(*block, self._firsts, self._sizes, self._topics, self._counts, *scratch, *state)


@jit
def _sample(
    docs: np.ndarray,
    starts: np.ndarray,
    words: np.ndarray,
    topics: np.ndarray,
    firsts: np.ndarray,
    sizes: np.ndarray,
    slot_topics: np.ndarray,
    slot_counts: np.ndarray,
    factors: np.ndarray,
    inverses: np.ndarray,
    sums: np.ndarray,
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
    """Resample a block, changing `topics`, the slots, `doc_topic` and `totals` in place.

    A draw falls on the token's `own` topic, on the word's `others`, or on the `smoothing` of all
    other topics. A `bound` stands in for the last; it only ever grows, so it loses no digits. A
    draw that falls on it has the true sum taken, and one that falls beyond that is drawn again.
    """
    width, n_topics = uint64(len(totals)), uint64(len(scores))
    nothing, mass = float32(0), float32(len(sizes)) * beta
    tilt_step = ONE if len(tilt) > 1 else ZERO
    last_token = uint64(len(words)) - ONE
    # Spending each token's gap from an exponential budget rejects as often as a uniform for each
    # token would.
    budget, n_drawn = exponential(seed, ZERO), ZERO
    for t in range(n_topics):
        inverses[t] = float32(1) / (float32(totals[t]) + mass)

    for visit in range(len(docs)):
        doc = uint64(docs[visit])
        row = doc * tilt_step
        has_factors, bound, fetched = False, nothing, ZERO
        token, stop = uint64(starts[visit]), uint64(starts[visit + 1])
        while token < stop:
            if not has_factors:
                has_factors, bound = True, nothing
                for t in range(n_topics):
                    factor = (float32(doc_topic[doc, t]) + alpha) * tilt[row, t] * inverses[t]
                    factors[t] = factor
                    bound += factor
            coming = firsts[words[min(token + _LOOK_AHEAD, last_token)]]
            prefetch(slot_topics, coming)
            prefetch(slot_counts, coming)
            if fetched < width:  # the next document's rows, a little with each token
                prefetch(doc_topic, (doc + ONE) * width + fetched)
                prefetch(doc_topic, (doc + ONE) * width + fetched + STRIDE)
                prefetch(tilt, (row + tilt_step) * n_topics + fetched)
                prefetch(tilt, (row + tilt_step) * n_topics + fetched + STRIDE)
                fetched += STRIDE + STRIDE

            word, old = uint64(words[token]), uint64(topics[token])
            first, size = firsts[word], uint64(sizes[word])
            held = factors[old]
            factors[old] = nothing
            running, span, old_slot = splat(nothing), ZERO, first
            while span < size:
                slot = first + span
                lane = first_equal(slot_topics, slot, uint16(old))
                old_slot = choose(lane < STRIDE, slot + lane, old_slot)
                gathered = gather(factors, slot_topics, rolled(slot))
                running = multiply_add(gathered, load_counts(slot_counts, slot), running)
                store(sums, span, running)
                span = rolled(span + STRIDE)
            lanes = running_totals(running)
            others = lane_of(lanes, LAST_LANE)
            old_inverse = float32(1) / (float32(int32(totals[old] - 1)) + mass)
            old_factor = (float32(int32(doc_topic[doc, old] - 1)) + alpha) * tilt[row, old]
            old_factor *= old_inverse
            own = old_factor * (float32(int32(slot_counts[old_slot] - 1)) + beta)

            n_drawn += ONE
            target = uniform(seed, n_drawn) * (own + beta * bound + others) - own
            new, new_slot = old, old_slot
            if target >= others:
                running, at = splat(nothing), ZERO
                while at < width:
                    running = add(running, load(factors, at))
                    store(sums, width + at, running)
                    at = rolled(at + STRIDE)
                all_lanes = running_totals(running)
                bound = lane_of(all_lanes, LAST_LANE)
                smoothing = beta * bound
                bound += held
                if target >= others + smoothing:
                    n_drawn += ONE
                    target = uniform(seed, n_drawn) * (own + smoothing + others) - own
                if target >= others:
                    new = locate(sums, width, width, all_lanes, (target - others) / beta)
            if nothing <= target < others:
                new_slot = first + locate(sums, ZERO, span, lanes, target)
                new = uint64(slot_topics[new_slot])
            if new >= n_topics:  # rounding led into the padding
                new = old

            if tangents is not None:
                budget -= float32(gap_after_move(tangents, doc, old, new))
                if budget < 0:
                    for t in range(n_topics):
                        scores[t] = (doc_topic[doc, t] + alpha) * inverses[t] * beta
                    scores[old] = (doc_topic[doc, old] - 1 + alpha) * old_inverse * beta
                    for slot in range(first, first + size):
                        count = slot_counts[slot] - (slot == old_slot)
                        scores[slot_topics[slot]] *= 1 + count / beta
                    share = uniform(seed, n_drawn + ONE)
                    new = redraw(tangents, doc, new, scores, share, tilt, exponents)
                    n_drawn += uint64(2)
                    budget, has_factors = exponential(seed, n_drawn), False

            if new == old:
                factors[old] = held
            else:
                topics[token] = new
                doc_topic[doc, old] -= 1
                totals[old] -= 1
                inverses[old] = old_inverse
                factors[old] = old_factor
                doc_topic[doc, new] += 1
                totals[new] += 1
                inverses[new] = float32(1) / (float32(totals[new]) + mass)
                factor = (float32(doc_topic[doc, new]) + alpha) * tilt[row, new] * inverses[new]
                bound += max(factor - factors[new], nothing) + max(old_factor - held, nothing)
                factors[new] = factor

                slot_counts[old_slot] -= 1
                if slot_counts[old_slot] == 0:  # the last slot fills the hole
                    size -= ONE
                    sizes[word] = size
                    slot_topics[old_slot] = slot_topics[first + size]
                    slot_counts[old_slot] = slot_counts[first + size]
                    slot_topics[first + size] = n_topics
                    slot_counts[first + size] = 0
                if slot_topics[new_slot] != new:
                    new_slot, slot = first + size, first
                    while slot < first + size:
                        lane = first_equal(slot_topics, slot, uint16(new))
                        new_slot = choose(lane < STRIDE, slot + lane, new_slot)
                        slot = rolled(slot + STRIDE)
                    sizes[word] = size + uint64(new_slot == first + size)
                    slot_topics[new_slot] = new
                slot_counts[new_slot] += 1
            token += ONE
