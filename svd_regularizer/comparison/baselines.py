"""Recommenders without topics, to measure the others against."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from svd_regularizer.comparison.splits import ids_of
from svd_regularizer.data.corpus import Items, as_corpus, count_like
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.data.sparse import grown_to, likes_of
from svd_regularizer.data.tables import as_index
from svd_regularizer.models.hybrid.signals.ease import ease_weights
from svd_regularizer.serving.top_k import best_columns

_USERS_PER_BLOCK = 128
_PRIOR_RATINGS = 5
_HALF_LIVES = 0.003, 0.01, 0.03, 0.1, 0.3  # as shares of the training likes
_TRIAL_SHARE, _TRIAL_WINDOWS = 0.2, 50
_MOST_EASE_ITEMS = 6000  # the cost is the cube of this


class Baseline(BaseEstimator):
    """Keeps the ratings, follows updates, and turns a subclass's `scores` into lists.

    Attributes
    ----------
    signs_ : CSR array of shape (n_users + 1, n_items)
        1 for a like and −1 for a dislike. The last row is empty, and stands for an unknown user.
    liked_items_ : array
        The column of each like, in time order.
    """

    is_calibrated = False

    def fit(self, items: Items, ratings: pd.DataFrame, users: pd.DataFrame | None = None) -> Self:
        self.user_ids_, self.item_ids_ = pd.Index([]), ids_of(items)
        self.signs_, self.liked_items_ = sp.csr_array((1, 0), dtype="f"), np.zeros(0, int)
        self.add_ratings(ratings)
        self.learn(items)
        return self

    def learn(self, items: Items) -> None:
        """Work out whatever updates are to leave as it is."""

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return users × items, for rows and columns of `signs_`. Lists take the highest."""
        raise NotImplementedError

    def opinions(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        """Return users × items, to tell likes from dislikes by."""
        return self.scores(users, items)

    def add_items(self, items: Items) -> Self:
        self.item_ids_ = self.item_ids_.append(ids_of(items))
        self.signs_ = grown_to(self.signs_, (self.signs_.shape[0], len(self.item_ids_)))
        return self

    def add_ratings(self, ratings: pd.DataFrame) -> Self:
        ratings = parse_ratings(ratings)
        if "timestamp" in ratings:
            ratings = ratings.sort_values("timestamp", kind="stable")
        self.user_ids_, users = _grown(self.user_ids_, ratings["user_id"])
        self.item_ids_, items = _grown(self.item_ids_, ratings["item_id"])
        shape, is_like = (len(self.user_ids_) + 1, len(self.item_ids_)), ratings["rating"]
        added = sp.csr_array((np.where(is_like, 1, -1), (users, items)), shape, dtype="f")
        self.signs_ = grown_to(self.signs_, shape) + added
        self.liked_items_ = np.append(self.liked_items_, items[is_like])
        return self

    def predict_proba(self, user_ids: Any, item_ids: Any) -> np.ndarray:
        users, items = self.user_ids_.get_indexer(user_ids), self.item_ids_.get_indexer(item_ids)
        found = np.empty(len(users))
        for block in _blocks(np.unique(users)):
            pairs = np.isin(users, block)
            distinct, columns = np.unique(items[pairs], return_inverse=True)
            found[pairs] = self.opinions(block, distinct)[block.searchsorted(users[pairs]), columns]
        return found

    def recommend(self, user_ids: Any, k: int, among: Any) -> pd.DataFrame:
        user_ids, found = as_index(user_ids), []
        users, items = self.user_ids_.get_indexer(user_ids), self.item_ids_.get_indexer(among)
        for block in _blocks(np.arange(len(users))):
            scores = np.array(self.scores(users[block], items), order="C")
            scores[self.signs_[users[block]][:, items].nonzero()] = -np.inf
            rows, columns, _ = best_columns(scores, k)
            found.append((block[rows], items[columns]))
        user, item = np.concatenate(found, axis=1)
        return pd.DataFrame({"user_id": user_ids[user], "item_id": self.item_ids_[item]})

    def _n_likes(self, weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.liked_items_, weights, len(self.item_ids_)).astype(float)


class Popularity(Baseline):
    """Lists the most liked items. P(like) is an item's share of likes, shrunk to the mean."""

    is_calibrated = True

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return np.tile(self._n_likes()[items], (len(users), 1))

    def opinions(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        like_share = len(self.liked_items_) / self.signs_.nnz
        prior = _PRIOR_RATINGS * like_share if like_share < 1 else 0
        shares = (self._n_likes() + prior) / (abs(self.signs_).sum(axis=0) + _PRIOR_RATINGS)
        return np.tile(shares[items], (len(users), 1))


class Trending(Popularity):
    """Lists the most liked items of late, at the half-life that best fits the end of its log."""

    def learn(self, items: Items) -> None:
        half_lives = np.multiply(_HALF_LIVES, len(self.liked_items_))
        self.half_life_ = max(half_lives, key=self._gain_in_training)

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        counts = self._n_likes(_faded(len(self.liked_items_), self.half_life_))
        return np.tile(counts[items], (len(users), 1))

    def _gain_in_training(self, half_life: float) -> float:
        """Return the discounted gain of the last likes, each ranked by those before its window."""
        liked, gain = self.liked_items_, 0.0
        first = int(len(liked) * (1 - _TRIAL_SHARE))
        for window in np.array_split(np.arange(first, len(liked)), _TRIAL_WINDOWS):
            past = liked[: window.min(initial=len(liked))]
            counts = np.bincount(past, _faded(len(past), half_life), len(self.item_ids_))
            ranks = len(counts) - np.sort(counts).searchsorted(counts[liked[window]])
            gain += (1 / np.log2(ranks + 1)).sum()
        return gain


class EASE(Baseline):
    """Steck's EASE on the likes of the most liked items. Popularity breaks its ties."""

    def __init__(self, ridge: float = 100.0) -> None:
        self.ridge = ridge

    def learn(self, items: Items) -> None:
        n_likes = self._n_likes()
        n_known = min(_MOST_EASE_ITEMS, np.count_nonzero(n_likes))
        self.known_ = np.argsort(-n_likes, kind="stable")[:n_known]
        self.weights_ = ease_weights(likes_of(self.signs_)[:, self.known_], self.ridge)

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        scores = np.tile(1e-12 * self._n_likes(), (len(users), 1))
        scores[:, self.known_] += likes_of(self.signs_[users])[:, self.known_] @ self.weights_
        return scores[:, items]


class TfidfCosine(Baseline):
    """Lists the texts nearest to a user's likes. Pairs also count dislikes against a text."""

    def learn(self, items: Items) -> None:
        self.corpus_ = as_corpus(items)
        self.weighting_ = TfidfTransformer(sublinear_tf=True).fit(self.corpus_.counts)
        words = sp.csr_array(self.weighting_.transform(self.corpus_.counts))
        self.words_ = grown_to(words, (len(self.item_ids_), words.shape[1]))

    def add_items(self, items: Items) -> Self:
        words = self.weighting_.transform(count_like(items, self.corpus_).counts)
        self.words_ = sp.vstack([self.words_, sp.csr_array(words)], format="csr")
        return super().add_items(items)

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self._cosines(likes_of(self.signs_[users]), items)

    def opinions(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        if len(self.liked_items_) == self.signs_.nnz:
            return self.scores(users, items)
        likes, rated = likes_of(self.signs_[users]), abs(self.signs_[users])
        like_shares = (likes.sum(axis=1) + 0.5) / (rated.sum(axis=1) + 1)
        return self._cosines(likes - sp.diags_array(like_shares) @ rated, items)

    def _cosines(self, weights: sp.csr_array, items: np.ndarray) -> np.ndarray:
        profiles = normalize(weights @ self.words_)
        return (self.words_[items] @ profiles.toarray().T).T


def _grown(known: pd.Index, ids: pd.Series) -> tuple[pd.Index, np.ndarray]:
    """Return the known ids followed by the new ones, and the place of each of `ids`."""
    distinct = as_index(ids.unique())
    if len(new := distinct[known.get_indexer(distinct) < 0]):
        known = known.append(new) if len(known) else new
    return known, known.get_indexer(ids)


def _faded(n_likes: int, half_life: float) -> np.ndarray:
    return 0.5 ** (np.arange(n_likes)[::-1] / half_life)


def _blocks(users: np.ndarray) -> Iterator[np.ndarray]:
    return (users[at : at + _USERS_PER_BLOCK] for at in range(0, len(users), _USERS_PER_BLOCK))
