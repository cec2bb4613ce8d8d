"""Numba kernels for fitting the terms' weights. A row of terms is one vector, padded with zeros."""

import numpy as np

from lda_baseline.runtime.compiled import jit
from lda_baseline.runtime.simd import LANES, load, multiply_add, splat, store, total

ZERO, HALF, ONE = np.float32(0), np.float32(0.5), np.float32(1)
VECTOR = np.uint64(LANES)


@jit
def weigh_terms(
    values: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    by_user: np.ndarray,
    by_item: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill each pair's score: the sum of its terms' values, each times both weights."""
    for pair in range(np.uint64(len(values))):
        user, item, zero = users[pair] * VECTOR, items[pair] * VECTOR, splat(ZERO)
        weights = multiply_add(load(by_user, user), load(by_item, item), zero)
        scores[pair] = total(multiply_add(load(values, pair * VECTOR), weights, zero))


@jit
def weight_slopes(
    values: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    by_user: np.ndarray,
    by_item: np.ndarray,
    slopes: np.ndarray,
    user_slopes: np.ndarray,
    item_slopes: np.ndarray,
) -> None:
    """Carry the loss's slope in each pair's score back to the weights, adding in place."""
    for pair in range(np.uint64(len(values))):
        user, item = users[pair] * VECTOR, items[pair] * VECTOR
        slope = multiply_add(load(values, pair * VECTOR), splat(slopes[pair]), splat(ZERO))
        store(user_slopes, user, multiply_add(slope, load(by_item, item), load(user_slopes, user)))
        store(item_slopes, item, multiply_add(slope, load(by_user, user), load(item_slopes, item)))


@jit
def rank_loss(
    likes: np.ndarray,
    rows: np.ndarray,
    weights: np.ndarray,
    stand_for: np.ndarray,
    half_rank: float,
    rival_scores: np.ndarray,
    rival_slopes: np.ndarray,
    like_scores: np.ndarray,
    like_slopes: np.ndarray,
    steepness: np.ndarray,
) -> float:
    """Return `Σ weight · rank / (rank + half_rank)` over `likes`, and add its slopes in place.

    A like's rank is a smooth count of the rivals above it in its row, where each rival stands for
    several items. `steepness` is one row of scratch space.
    """
    loss = 0.0
    for n in range(len(likes)):
        row, score, rank, steep = rows[n], like_scores[likes[n]], ZERO, ZERO
        for j in range(np.uint64(len(steepness))):
            lead = rival_scores[row, j] - score
            flatten = ONE / np.sqrt(ONE + lead * lead)
            rank += stand_for[row, j] * HALF * (ONE + lead * flatten)
            steepness[j] = stand_for[row, j] * HALF * flatten * flatten * flatten
            steep += steepness[j]
        loss += weights[n] * rank / (rank + half_rank)
        slope = np.float32(weights[n] * half_rank / (rank + half_rank) ** 2)
        like_slopes[likes[n]] -= slope * steep
        for j in range(np.uint64(len(steepness))):
            rival_slopes[row, j] += slope * steepness[j]
    return loss
