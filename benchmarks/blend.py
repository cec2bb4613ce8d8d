"""Two peers made of public libraries: implicit's ALS, and a blend of it with the texts.

Each chooses its settings on a split inside the ratings that `fit` is given. The choice is kept, so
a second fit on the same data takes only the time of training.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Self

import joblib
import numpy as np
import pandas as pd
import scipy.sparse as sp
from implicit.als import AlternatingLeastSquares
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from svd_regularizer.serving.top_k import best_columns

_FACTORS, _ITERATIONS = 128, 15  # the width of our own SVD of likes, and implicit's default
# A search starts in the middle of each row.
_ALS_VALUES = {
    "confidence": (1, 2, 4, 8, 16, 32, 64, 128),
    "regularization": (3, 10, 20, 40, 80, 160, 320),
    "dislike": (0, 0.3, 0.6),  # as a share of a like, since it shows what the user looks at
}
_BLEND_VALUES = {
    "ridge_penalty": (0.3, 1, 3, 10, 30),
    "ridge": (0, 0.25, 0.5, 1, 2, 4, 8),
    "cosine": (0, 2, 4, 8, 16, 32, 64, 128, 256),
    "ridge_if_new": (0, 0.25, 0.5, 1, 2, 4, 8),
    "cosine_if_new": (0, 2, 4, 8, 16, 32, 64, 128, 256),
}
_HIDDEN_SHARE, _JUDGED_USERS, _JUDGED_LENGTH = 0.15, 1000, 50
_USERS_PER_BLOCK = 256

Settings = dict[str, float]
Scorer = Callable[[np.ndarray], np.ndarray]  # from rows of users to their scores for all items

_chosen: dict[str, Settings] = {}


class ALS(BaseEstimator):
    """implicit's alternating least squares. It reads no text, so all new items tie."""

    is_calibrated = False

    def __init__(self, random_state: int = 0) -> None:
        self.random_state = random_state

    def fit(self, items: pd.DataFrame, ratings: pd.DataFrame, users: Any = None) -> Self:
        """`items` has `item_id` and `text`. A `rating` is 1 for a like and 0 for a dislike."""
        user_rows, self._user_ids = pd.factorize(ratings["user_id"])
        self._item_ids = pd.Index(pd.concat([items["item_id"], ratings["item_id"]]).unique())
        cells = user_rows, self._item_ids.get_indexer(ratings["item_id"])
        signs = np.where(ratings["rating"], 1, -1).astype(np.float32)
        # An unknown user is looked up as −1, which finds the empty row at the end.
        shape = len(self._user_ids) + 1, len(self._item_ids)
        self._signs = sp.csr_matrix((signs, cells), shape)
        texts = items.set_index("item_id")["text"].reindex(self._item_ids, fill_value="")
        self._scores_of = self._train(texts)
        return self

    def recommend(self, user_ids: Any, k: int, among: Any) -> pd.DataFrame:
        user_ids, items = np.asarray(user_ids), self._item_ids.get_indexer(among)
        users, lists = self._user_ids.get_indexer(user_ids), []
        for block in _blocks(len(users)):
            rows, best = _best_unrated(
                self._scores_of(users[block]), self._signs[users[block]], items, k
            )
            lists.append({"user_id": user_ids[block][rows], "item_id": self._item_ids[best]})
        return pd.concat(map(pd.DataFrame, lists), ignore_index=True)

    def predict_proba(self, user_ids: Any, item_ids: Any) -> np.ndarray:
        """Return numbers that are in the order of the scores, but are no probabilities."""
        users, places = np.unique(self._user_ids.get_indexer(user_ids), return_inverse=True)
        items, found = self._item_ids.get_indexer(item_ids), np.empty(len(places))
        for block in _blocks(len(users)):
            pairs = (places >= block.start) & (places < block.stop)
            found[pairs] = self._scores_of(users[block])[places[pairs] - block.start, items[pairs]]
        return expit(found)

    def _train(self, texts: pd.Series) -> Scorer:
        self.settings_ = self._als_settings()
        users, items = _factors(self._signs, self.settings_, self.random_state)
        return lambda rows: users[rows] @ items.T

    def _als_settings(self) -> Settings:
        def choose() -> Settings:
            trial = _Trial.of(self._signs, self.random_state)

            def merit(**settings: float) -> float:
                users, items = _factors(trial.shown, settings, self.random_state)
                return trial.recall(users[trial.users] @ items.T, ~trial.is_new)

            return _climb(_ALS_VALUES, merit)

        return self._once("ALS", choose)

    def _once(self, subject: Any, choose: Callable[[], Settings]) -> Settings:
        signs = self._signs
        key = joblib.hash([subject, signs.indptr, signs.indices, signs.data, self.random_state])
        if key not in _chosen:
            _chosen[key] = choose()
        return _chosen[key]


class Blend(ALS):
    """ALS, plus a ridge map from TF-IDF to its factors, plus TF-IDF's cosine with the user's items.

    Items with ratings and items without have a pair of weights each.
    """

    def _train(self, texts: pd.Series) -> Scorer:
        tf_idf = TfidfVectorizer(stop_words="english", min_df=2, sublinear_tf=True, dtype="f")
        words, als_settings = tf_idf.fit_transform(texts), self._als_settings()
        weights = self._once(words.data, lambda: self._choose_weights(words, als_settings))
        self.settings_ = als_settings | weights
        parts = _Parts(self._signs, words, als_settings, self.random_state)
        items, cosine_weights = parts.weighted(**weights)
        return lambda rows: parts.users[rows] @ items.T + parts.cosines(rows) * cosine_weights

    def _choose_weights(self, words: sp.csr_matrix, als_settings: Settings) -> Settings:
        trial = _Trial.of(self._signs, self.random_state)
        parts = _Parts(trial.shown, words, als_settings, self.random_state)
        cosines = parts.cosines(trial.users)

        def merit(**weights: float) -> float:
            items, cosine_weights = parts.weighted(**weights)
            scores = parts.users[trial.users] @ items.T + cosines * cosine_weights
            return trial.recall(scores, ~trial.is_new) + trial.recall(scores, trial.is_new)

        return _climb(_BLEND_VALUES, merit)


class _Parts:
    """The blend's three parts, before they are weighted."""

    def __init__(
        self, signs: sp.csr_matrix, words: sp.csr_matrix, als_settings: Settings, seed: int
    ) -> None:
        looks = _looks(signs, als_settings["dislike"])
        users, self._items = _factors(signs, als_settings, seed)
        # Every user's ALS scores get a spread of one, so that the same weights suit all users.
        variances = np.sum(users @ np.cov(self._items.T, dtype="f") * users, axis=1, keepdims=True)
        self.users = users / np.sqrt(variances.clip(1e-12))
        self._words, self._profiles = words, normalize(looks @ words)
        self._is_rated = looks.getnnz(axis=0) > 0
        self._from_words = cache(self._regress)

    def cosines(self, users: np.ndarray) -> np.ndarray:
        return (self._words @ self._profiles[users].T.toarray("C")).T

    def weighted(
        self,
        ridge_penalty: float,
        ridge: float,
        cosine: float,
        ridge_if_new: float,
        cosine_if_new: float,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each item's vector, and the weight of its cosine."""
        ridge_weights = np.where(self._is_rated, ridge, ridge_if_new).astype(np.float32)
        cosine_weights = np.where(self._is_rated, cosine, cosine_if_new).astype(np.float32)
        vectors = self._items + ridge_weights[:, None] * self._from_words(ridge_penalty)
        return vectors, cosine_weights

    def _regress(self, penalty: float) -> np.ndarray:
        ridge = Ridge(penalty, solver="sparse_cg", tol=0.01)
        ridge.fit(self._words[self._is_rated], self._items[self._is_rated])
        return ridge.predict(self._words).astype(np.float32)


class _Trial(NamedTuple):
    """A split of the training ratings, which hides some whole items and some other ratings."""

    shown: sp.csr_matrix
    is_new: np.ndarray
    users: np.ndarray  # the sample that is judged
    hidden_likes: sp.csr_matrix  # of that sample

    @classmethod
    def of(cls, signs: sp.csr_matrix, seed: int) -> "_Trial":
        rng = np.random.default_rng([seed, 1])  # not the stream that drew the outer split
        is_new = (rng.random(signs.shape[1]) < _HIDDEN_SHARE) & (signs.getnnz(axis=0) > 0)
        shown = signs.copy()
        shown.data[is_new[signs.indices] | (rng.random(signs.nnz) < _HIDDEN_SHARE)] = 0
        shown.eliminate_zeros()
        users = rng.permutation(np.flatnonzero(shown.getnnz(axis=1)))[:_JUDGED_USERS]
        return cls(shown, is_new, users, (signs - shown)[users] > 0)

    def recall(self, scores: np.ndarray, is_listed: np.ndarray) -> float:
        items = np.flatnonzero(is_listed)
        rows, best = _best_unrated(scores, self.shown[self.users], items, _JUDGED_LENGTH)
        n_likes = self.hidden_likes[:, items].getnnz(axis=1)
        hits = rows[np.ravel(self.hidden_likes[rows, best])]
        return np.sum(1 / n_likes[hits]) / max(1, np.count_nonzero(n_likes))


def _looks(signs: sp.csr_matrix, dislike: float) -> sp.csr_matrix:
    return (signs > 0).astype(np.float32) + np.float32(dislike) * (signs < 0)


def _factors(signs: sp.csr_matrix, settings: Settings, seed: int) -> tuple[np.ndarray, np.ndarray]:
    confidences = _looks(signs, settings["dislike"]) * settings["confidence"]
    confidences.data += 1  # as in Hu, Koren and Volinsky (2008): an unrated cell has 1
    with threadpool_limits(1, "blas"):  # implicit runs threads of its own
        als = AlternatingLeastSquares(
            _FACTORS, settings["regularization"], iterations=_ITERATIONS, random_state=seed
        )
        als.fit(confidences, show_progress=False)
    return als.user_factors, als.item_factors


def _best_unrated(
    scores: np.ndarray, signs: sp.csr_matrix, items: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the item of each entry of the lists, each row's best first."""
    scores = scores.take(items, axis=1)
    scores[signs[:, items].nonzero()] = -np.inf
    rows, columns, _ = best_columns(scores, k)
    return rows, items[columns]


def _climb(values: Mapping[str, Sequence[float]], merit: Callable[..., float]) -> Settings:
    """Move one setting at a time to a neighbouring value, until no such move gains."""
    merit, before = cache(merit), None
    best = {name: row[len(row) // 2] for name, row in values.items()}
    while best != before:
        before = best
        for name, row in values.items():
            place = row.index(best[name])
            neighbours = [best | {name: value} for value in row[max(place - 1, 0) : place + 2]]
            best = max([best, *neighbours], key=lambda settings: merit(**settings))
    return best


def _blocks(n_rows: int) -> Iterator[slice]:
    return (slice(at, at + _USERS_PER_BLOCK) for at in range(0, n_rows, _USERS_PER_BLOCK))
