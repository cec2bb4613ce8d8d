"""What the weights are fitted to: the odds of a like, and the rank of a like in a list."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from svd_regularizer.data.sparse import likes_of, ratings_per_item, ratings_per_user
from svd_regularizer.models.default import kernels
from svd_regularizer.models.default.terms import Weights
from svd_regularizer.models.default.validation import HIDDEN_RATINGS, Validation
from svd_regularizer.models.default.vectors import Vectors
from svd_regularizer.models.default.weighting import Sample
from svd_regularizer.models.scores import Scores
from svd_regularizer.threads import map_tasks

_MOST_RATINGS, _MOST_USERS, _MOST_LIKES_PER_USER = 200_000, 5000, 12
_POOL, _RIVALS = 3000, 64
_HALF_RANK = 50.0
# An old item's likes still to come, for each that it has. A new item's are all still to come.
_FUTURE_LIKES = 0.4
# How much a user's three lists count: of all items, of new ones, and of old ones.
_LIST_WEIGHTS = 4, 8, 8
_USERS_PER_TASK = 256


def sample_likes(
    split: Validation, weights: Weights, vectors: Vectors, rng: np.random.Generator
) -> Sample:
    """Log loss on hidden ratings. With likes alone, each is set against a random rated item."""
    hidden = split.hidden.tocoo()
    chosen = np.flatnonzero(rng.random(hidden.nnz) < _MOST_RATINGS / hidden.nnz)
    users, items, signs = hidden.row[chosen], hidden.col[chosen], hidden.data[chosen]
    if split.shown.data.min() > 0:
        rated = np.flatnonzero(ratings_per_item(split.shown) + ratings_per_item(split.hidden))
        drawn = rng.choice(rated, len(items))
        is_open = (split.shown[users, drawn] == 0) & (split.hidden[users, drawn] == 0)
        users, items = np.r_[users, users[is_open]], np.r_[items, drawn[is_open]]
        signs = np.r_[signs, -signs[is_open]]

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
        right = expit(signs * scores).clip(1e-30)
        return -np.log(right).sum(dtype=float), signs * (right - 1)

    return Sample.of(weights, vectors, users, items, loss)


class _List(NamedTuple):
    """One kind of list: the hidden likes in it, and the rivals that they meet there."""

    likes: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    rivals_stand_for: np.ndarray


def sample_lists(
    split: Validation, weights: Weights, vectors: Vectors, n_splits: int, rng: np.random.Generator
) -> Sample:
    """How far down hidden likes stand: among all items, among new ones, and among old ones."""
    likes = likes_of(split.hidden)
    users = rng.permutation(np.flatnonzero(ratings_per_user(likes)))[: _MOST_USERS // n_splits]
    is_old = ratings_per_item(split.shown) > 0
    is_new = ~is_old & (ratings_per_item(split.hidden) > 0)
    guess, closed = weights.scores(vectors), abs(split.shown[users]) + likes[users]
    old, new = (
        _rivals(guess, users, closed, np.flatnonzero(kind), rng) for kind in (is_old, is_new)
    )
    rivals, stand_for = (np.hstack(parts) for parts in zip(old, new, strict=True))
    is_new_rival = np.arange(rivals.shape[1]) >= old[0].shape[1]

    rows, liked = likes[users].nonzero()
    is_kept = rng.random(len(rows)) < _MOST_LIKES_PER_USER / np.bincount(rows)[rows]
    rows, liked = rows[is_kept], liked[is_kept]
    odds = np.where(is_new[liked], 1, _FUTURE_LIKES * (1 - HIDDEN_RATINGS) / HIDDEN_RATINGS)
    members = (odds > 0, True), (is_new[liked], is_new_rival), (is_old[liked], ~is_new_rival)
    lists = []
    for weight, (has_like, has_rival) in zip(_LIST_WEIGHTS, members, strict=True):
        share = odds[has_like] / np.bincount(rows[has_like], odds[has_like])[rows[has_like]]
        in_list = (stand_for * has_rival).astype(np.float32)
        lists.append(_List(np.flatnonzero(has_like), rows[has_like], weight * share, in_list))
    # In a huge catalogue the pool cannot tell rank 50 from the top, so the loss looks deeper.
    half_rank = max(_HALF_RANK, 5 * is_old.sum() / _POOL)

    def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
        slopes, total = np.zeros_like(scores), 0.0
        for_rivals = (array[: rivals.size].reshape(rivals.shape) for array in (scores, slopes))
        for_likes = (array[rivals.size :] for array in (scores, slopes))
        arrays = *for_rivals, *for_likes
        for one in lists:
            total += kernels.rank_loss(*one, half_rank, *arrays)
        return total, slopes

    pair_users = np.r_[users.repeat(rivals.shape[1]), users[rows]]
    return Sample.of(weights, vectors, pair_users, np.r_[rivals.ravel(), liked], loss)


def _rivals(
    guess: Scores,
    users: np.ndarray,
    closed: sp.csr_array,
    items: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return a few of `items` for each user, and how many items each stands for.

    All from the top of the `guess` are taken, and ever fewer further down. An item that is
    `closed` to the user stands for none.
    """
    pool = rng.permutation(items)[:_POOL]
    bounds = np.unique((np.geomspace(16, len(pool) + 16, _RIVALS + 1) - 16).round().astype(int))
    widths = np.diff(bounds)
    places = bounds[:-1] + rng.integers(widths, size=(len(users), len(widths)))
    guess, closed = guess.among(pool), closed[:, pool]

    def pick(start: int) -> tuple[np.ndarray, np.ndarray]:
        rows = slice(start, start + _USERS_PER_TASK)
        order_by = -guess.of_users(users[rows])
        order_by[closed[rows].nonzero()] = np.finfo(np.float32).max
        columns = np.take_along_axis(order_by.argsort(), places[rows], 1)
        return pool[columns], np.take_along_axis(order_by, columns, 1) < np.finfo(np.float32).max

    picked = map_tasks(pick, range(0, len(users), _USERS_PER_TASK))
    rivals, is_open = map(np.vstack, zip(*picked, strict=True))
    return rivals, is_open * widths * (len(items) / max(1, len(pool)))
