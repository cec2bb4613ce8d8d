"""Random numbers and weighted draws, for the kernels to inline.

Numba's cache does not see edits here, so touch the callers too.
"""

from typing import Any

import numpy as np
from numpy import float32, uint64

from lda_baseline.hints import choose
from lda_baseline.runtime.compiled import inlined, jit
from lda_baseline.runtime.simd import LANES, count_at_most, lane_of, splat

STRIDE = uint64(LANES)
LAST_LANE = uint64(LANES - 1)
ZERO, ONE = uint64(0), uint64(1)


def padded(n_topics: Any) -> Any:
    """Round up to whole vectors."""
    return n_topics + -n_topics % LANES


@jit
def uniform(seed: uint64, number: uint64) -> float32:
    """Return the `number`th of the seed's uniforms on [0, 1). The generator is SplitMix64."""
    bits = seed + number * uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> uint64(27))) * uint64(0x94D049BB133111EB)
    return float32(np.int32(bits >> uint64(40))) * float32(2**-24)


@jit
def exponential(seed: uint64, number: uint64) -> float32:
    return -np.log(float32(1) - uniform(seed, number))


@inlined
def locate(sums: np.ndarray, start: uint64, width: uint64, totals: Any, target: float32) -> uint64:
    """Return the weight at which a running total passes `target`, with no branch on the weights.

    `sums[start : start + width]` holds the weights' vectors, each added to those before it, and
    `totals` is `running_totals` of the last. One comparison finds a lane, and halving finds the
    vector. Rounding can land on a weight of zero, but never past `width`.
    """
    found = count_at_most(totals, splat(target)) & LAST_LANE
    target += sums[start + width - STRIDE + found] - lane_of(totals, found)
    n_vectors = width // STRIDE
    while n_vectors > ONE:
        half = n_vectors >> ONE
        later = found + half * STRIDE
        found = choose(sums[start + later - STRIDE] <= target, later, found)
        n_vectors -= half
    return found


@jit
def draw(weights: np.ndarray, share: float32) -> uint64:
    """Return the weight at which a running total passes this share of the whole."""
    total = 0.0
    for t in range(len(weights)):
        total += weights[t]
    drawn, left = ZERO, share * total - weights[0]
    while left >= 0 and drawn + ONE < uint64(len(weights)):
        drawn += ONE
        left -= weights[drawn]
    return drawn
