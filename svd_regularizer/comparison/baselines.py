"""Recommenders without topics, to measure the others against."""

from collections.abc import Callable, Iterator
from typing import Any, Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import normalize

from svd_regularizer.data.corpus import Items, as_corpus
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.schema import Tables
from svd_regularizer.engines.base import Engine, Topics
from svd_regularizer.estimators import SVDARTM
from svd_regularizer.regularizers.problem import Problem
from svd_regularizer.serving.top_k import best_columns

_USERS_PER_BLOCK = 128
_PRIOR_RATINGS = 5

Scorer = Callable[[np.ndarray, np.ndarray], np.ndarray]  # rows of users and items to a matrix


class SVDAlone(SVDARTM):
    """The same loop with no topics, so that all new items tie."""

    def _start_engine(self, counts: sp.csr_array, problem: Problem) -> Engine:
        return _NoTopics(counts)


class _NoTopics:
    n_topics = 0

    def __init__(self, counts: sp.csr_array) -> None:
        self._topics = Topics(*(np.zeros((size, 0), np.float32) for size in counts.shape))

    def topics(self) -> Topics:
        return self._topics

    def run_pass(self, multiplier: np.ndarray | None) -> None:
        pass


class _Baseline(BaseEstimator):
    def fit(self, items: Items, ratings: pd.DataFrame, users: pd.DataFrame | None = None) -> Self:
        self._data = Dataset.align(as_corpus(items), Tables.parse(None, ratings, users), 0)
        signs = self._data.ratings
        self._for_lists, self._for_pairs = self._scorers((signs > 0).astype("f"), abs(signs))
        return self

    def _scorers(self, likes: sp.csr_array, rated: sp.csr_array) -> tuple[Scorer, Scorer]:
        """Return the scores behind `recommend` and those behind `predict_proba`."""
        raise NotImplementedError

    def predict_proba(self, user_ids: Any, item_ids: Any) -> np.ndarray:
        users = self._data.user_ids.get_indexer(user_ids)
        items = self._data.corpus.item_ids.get_indexer(item_ids)
        found = np.empty(len(users))
        for block in _blocks(np.unique(users)):
            pairs = np.isin(users, block)
            distinct, columns = np.unique(items[pairs], return_inverse=True)
            found[pairs] = self._for_pairs(block, distinct)[
                block.searchsorted(users[pairs]), columns
            ]
        return found

    def recommend(self, user_ids: Any, k: int, among: Any) -> pd.DataFrame:
        data, found = self._data, []
        items = np.unique(data.corpus.item_ids.get_indexer(among))
        for block in _blocks(data.user_ids.get_indexer(user_ids)):
            scores = np.array(self._for_lists(block, items), order="C")
            scores[data.ratings[block][:, items].nonzero()] = -np.inf
            rows, columns, _ = best_columns(scores, k)
            found.append((block[rows], items[columns]))
        user, item = np.concatenate(found, axis=1)
        return pd.DataFrame({"user_id": data.user_ids[user], "item_id": data.corpus.item_ids[item]})


class Popularity(_Baseline):
    """Lists the most liked items. P(like) is an item's share of likes, shrunk to the mean."""

    def _scorers(self, likes: sp.csr_array, rated: sp.csr_array) -> tuple[Scorer, Scorer]:
        n_likes, n_ratings = likes.sum(axis=0), rated.sum(axis=0)
        prior = _PRIOR_RATINGS * likes.nnz / rated.nnz if likes.nnz < rated.nnz else 0
        share = (n_likes + prior) / (n_ratings + _PRIOR_RATINGS)

        def same_for_all(values: np.ndarray) -> Scorer:
            return lambda users, items: np.broadcast_to(values[items], (len(users), len(items)))

        return same_for_all(n_likes), same_for_all(share)


class TfidfCosine(_Baseline):
    """Lists the texts nearest to a user's likes. Pairs also count dislikes against a text."""

    is_calibrated = False

    def _scorers(self, likes: sp.csr_array, rated: sp.csr_array) -> tuple[Scorer, Scorer]:
        words = TfidfTransformer(sublinear_tf=True).fit_transform(self._data.corpus.counts)

        def cosine(weights: sp.csr_array) -> Scorer:
            profiles = normalize(weights @ words)
            return lambda users, items: (words[items] @ profiles[users].toarray().T).T

        opinions = likes
        if likes.nnz < rated.nnz:
            share = (likes.sum(axis=1) + 0.5) / (rated.sum(axis=1) + 1)
            opinions = likes - sp.diags_array(share) @ rated
        return cosine(likes), cosine(opinions)


def _blocks(users: np.ndarray) -> Iterator[np.ndarray]:
    return (users[at : at + _USERS_PER_BLOCK] for at in range(0, len(users), _USERS_PER_BLOCK))
