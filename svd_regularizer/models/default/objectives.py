"""What the weights are fitted to: the odds of a like, and the rank of a like in a list."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import map_tasks
from svd_regularizer.data.sparse import likes_of, ratings_per_item, ratings_per_user
from svd_regularizer.models.default import kernels
from svd_regularizer.models.default.terms import Weights
from svd_regularizer.models.default.validation import HIDDEN_RATINGS, Validation
from svd_regularizer.models.default.vectors import VectorMaker
from svd_regularizer.models.default.weighting import Sample, Vectors
from svd_regularizer.models.scores import Scores
from svd_regularizer.svd.algebra import sigmoid

_MOST_RATINGS, _MOST_USERS, _MOST_LIKES_PER_USER = 200_000, 5000, 12
_POOL, _RIVALS = 3000, 64
_HALF_RANK = 50.0
# An old item's likes still to come, for each that it has. A new item's are all still to come.
_FUTURE_LIKES = 0.4
# How much a user's three lists count: of all items, of new ones, and of old ones.
_LIST_WEIGHTS = 4, 8, 8
_USERS_PER_TASK = 128
_COLUMN_BITS, _CLOSED = 2 ** _POOL.bit_length() - 1, 1e30


def draw_samples(
    split: Validation,
    likes: Weights,
    lists: Weights,
    maker: VectorMaker,
    n_splits: int,
    rng: np.random.Generator,
) -> tuple[Sample, Sample]:
    """Return the samples for both kinds of weights. Only those drawn have their vectors made."""
    pairs, contest = _Pairs(split, rng), _Contest(split, n_splits, rng)
    users, items = np.union1d(pairs.users, contest.users), np.union1d(pairs.items, contest.items)
    vectors = maker.users(users), maker.items(items), maker.features.words
    return pairs.sample(likes, vectors), contest.sample(lists, vectors)


class _Pairs:
    """Log loss on hidden ratings. With likes alone, each is set against a random rated item."""

    def __init__(self, split: Validation, rng: np.random.Generator) -> None:
        hidden = split.hidden.tocoo()
        chosen = np.flatnonzero(rng.random(hidden.nnz) < _MOST_RATINGS / hidden.nnz)
        users, items, signs = hidden.row[chosen], hidden.col[chosen], hidden.data[chosen]
        if split.shown.data.min() > 0:
            rated = np.flatnonzero(ratings_per_item(split.shown) + ratings_per_item(split.hidden))
            drawn = rng.choice(rated, len(items))
            is_open = (split.shown[users, drawn] == 0) & (split.hidden[users, drawn] == 0)
            users, items = np.r_[users, users[is_open]], np.r_[items, drawn[is_open]]
            signs = np.r_[signs, -signs[is_open]]
        self.users, self.items, self._signs = users, items, signs

    def sample(self, weights: Weights, vectors: Vectors) -> Sample:
        def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
            right = sigmoid(self._signs * scores)
            return -np.log(right).sum(dtype=float), self._signs * (right - 1)

        users, items = (
            side.rows.searchsorted(rows)
            for side, rows in ((vectors[0], self.users), (vectors[1], self.items))
        )
        return Sample.of(weights, vectors, users, items, loss)


class _List(NamedTuple):
    """One kind of list: the hidden likes in it, and the rivals that they meet there."""

    likes: np.ndarray
    rows: np.ndarray
    weights: np.ndarray
    rivals_stand_for: np.ndarray


class _Contest:
    """How far down hidden likes stand: among all items, among new ones, and among old ones."""

    def __init__(self, split: Validation, n_splits: int, rng: np.random.Generator) -> None:
        likes = likes_of(split.hidden)
        users = rng.permutation(np.flatnonzero(ratings_per_user(likes)))[: _MOST_USERS // n_splits]
        self._is_old = ratings_per_item(split.shown) > 0
        is_new = ~self._is_old & (ratings_per_item(split.hidden) > 0)
        self._closed = abs(split.shown[users]) + likes[users]
        self._pools = [_Pool(np.flatnonzero(k), len(users), rng) for k in (self._is_old, is_new)]
        rows, liked = likes[users].nonzero()
        is_kept = rng.random(len(rows)) < _MOST_LIKES_PER_USER / np.bincount(rows)[rows]
        self.users, self._rows, self._liked = users, rows[is_kept], liked[is_kept]
        self.items = np.concatenate([self._liked, *(pool.items for pool in self._pools)])

    def sample(self, weights: Weights, vectors: Vectors) -> Sample:
        users, rows, items = vectors[0].rows.searchsorted(self.users), self._rows, vectors[1].rows
        guess = weights.scores(*vectors)
        old, new = (pool.rivals(guess, users, items, self._closed) for pool in self._pools)
        rivals, stand_for = (np.hstack(parts) for parts in zip(old, new, strict=True))
        is_new_rival = np.arange(rivals.shape[1]) >= old[0].shape[1]

        is_old = self._is_old[self._liked]
        odds = np.where(is_old, _FUTURE_LIKES * (1 - HIDDEN_RATINGS) / HIDDEN_RATINGS, 1)
        members = (odds > 0, True), (~is_old, is_new_rival), (is_old, ~is_new_rival)
        lists = []
        for weight, (has_like, has_rival) in zip(_LIST_WEIGHTS, members, strict=True):
            share = odds[has_like] / np.bincount(rows[has_like], odds[has_like])[rows[has_like]]
            in_list = (stand_for * has_rival).astype(np.float32)
            lists.append(_List(np.flatnonzero(has_like), rows[has_like], weight * share, in_list))
        # In a huge catalogue the pool cannot tell rank 50 from the top, so the loss looks deeper.
        half_rank = max(_HALF_RANK, 5 * self._is_old.sum() / _POOL)

        def loss(scores: np.ndarray) -> tuple[float, np.ndarray]:
            slopes, total = np.zeros_like(scores), 0.0
            for_rivals = (array[: rivals.size].reshape(rivals.shape) for array in (scores, slopes))
            for_likes = (array[rivals.size :] for array in (scores, slopes))
            arrays = *for_rivals, *for_likes, np.empty(rivals.shape[1], np.float32)
            for one in lists:
                total += kernels.rank_loss(*one, half_rank, *arrays)
            return total, slopes

        pair_users = np.r_[users.repeat(rivals.shape[1]), users[rows]]
        pair_items = np.r_[rivals.ravel(), items.searchsorted(self._liked)]
        return Sample.of(weights, vectors, pair_users, pair_items, loss)


class _Pool:
    """Some items of one kind, and the places in a ranking of them from which rivals are taken.

    All from the top are taken, and ever fewer further down.
    """

    def __init__(self, items: np.ndarray, n_users: int, rng: np.random.Generator) -> None:
        self.items = rng.permutation(items)[:_POOL]
        ends = np.geomspace(16, len(self.items) + 16, _RIVALS + 1) - 16
        bounds = np.unique(ends.round().astype(int))
        widths = np.diff(bounds)
        self._places = bounds[:-1] + rng.integers(widths, size=(n_users, len(widths)))
        self._stand_for = widths * (len(items) / max(1, len(self.items)))

    def rivals(
        self, guess: Scores, users: np.ndarray, scored: np.ndarray, closed: sp.csr_array
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each user's rivals, as places among the items `scored`, and their worth in items.

        An item that is `closed` to the user stands for none.
        """
        pool = scored.searchsorted(self.items)
        guess, closed = guess.among(pool), closed[:, self.items]

        def pick(start: int) -> tuple[np.ndarray, np.ndarray]:
            rows = slice(start, start + _USERS_PER_TASK)
            keys = np.negative(guess.of_users(users[rows]), order="C")
            keys[closed[rows].nonzero()] = _CLOSED
            # With its column in the last bits of each score, a sort replaces a slow argsort.
            bits = keys.view(np.int32)
            bits &= ~_COLUMN_BITS
            bits |= np.arange(len(pool), dtype=np.int32)
            keys.sort()
            picked = np.take_along_axis(keys, self._places[rows], 1)
            return pool[picked.view(np.int32) & _COLUMN_BITS], picked < _CLOSED / 2

        picked = map_tasks(pick, range(0, len(users), _USERS_PER_TASK))
        rivals, is_open = map(np.vstack, zip(*picked, strict=True))
        return rivals, is_open * self._stand_for
