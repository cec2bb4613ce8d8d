"""Numba kernels for fitting the terms' weights."""

import numpy as np

from lda_baseline.compiled import jit

HALF, ONE = np.float32(0.5), np.float32(1)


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
    for pair in range(len(values)):
        user, item, score = users[pair], items[pair], np.float32(0)
        for k in range(np.uint64(values.shape[1])):
            score += values[pair, k] * by_user[user, k] * by_item[item, k]
        scores[pair] = score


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
    for pair in range(len(values)):
        user, item = users[pair], items[pair]
        for k in range(np.uint64(values.shape[1])):
            slope = slopes[pair] * values[pair, k]
            user_slopes[user, k] += slope * by_item[item, k]
            item_slopes[item, k] += slope * by_user[user, k]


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
) -> float:
    """Return `Σ weight · rank / (rank + half_rank)` over `likes`, and add its slopes in place.

    A like's rank is a smooth count of the rivals above it in its row, where each rival stands for
    several items.
    """
    loss, steepness = 0.0, np.empty(rival_scores.shape[1], np.float32)
    for n in range(len(likes)):
        row, score, rank, total = rows[n], like_scores[likes[n]], np.float32(0), np.float32(0)
        for j in range(np.uint64(len(steepness))):
            lead = rival_scores[row, j] - score
            flatten = ONE / np.sqrt(ONE + lead * lead)
            rank += stand_for[row, j] * HALF * (ONE + lead * flatten)
            steepness[j] = stand_for[row, j] * HALF * flatten * flatten * flatten
            total += steepness[j]
        loss += weights[n] * rank / (rank + half_rank)
        slope = np.float32(weights[n] * half_rank / (rank + half_rank) ** 2)
        like_slopes[likes[n]] -= slope * total
        for j in range(np.uint64(len(steepness))):
            rival_slopes[row, j] += slope * steepness[j]
    return loss
