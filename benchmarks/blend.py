"""Two peers made of standard parts: implicit's ALS, and a blend of it with other signals."""

from collections.abc import Mapping
from typing import Self

import numpy as np
import pandas as pd
import scipy.sparse as sp
from implicit.als import AlternatingLeastSquares
from sklearn.linear_model import Ridge
from threadpoolctl import threadpool_limits

from svd_regularizer.comparison.baselines import EASE, Popularity, TfidfCosine
from svd_regularizer.data.corpus import Items

N_FACTORS = 128  # as wide as our own SVD of likes
_DISLIKE = 0.3  # of a like, since it still shows what the user looks at
_RIDGE_ON_WORDS = 2
_HALF_LIVES = {"short trend": 0.005, "long trend": 0.1}  # as shares of the training likes
_FEWEST_LIKES = 0.1  # keeps the log of a faded count finite

TIME_PARTS = *_HALF_LIVES, "youth"
PARTS = "ALS", "EASE", "ridge", "cosine", "ridge if unrated", "cosine if unrated"


class ALS(Popularity):
    """implicit's alternating least squares, with its own updates. It reads no text.

    Only the peers' lists are measured, so their `predict_proba` stays that of `Popularity`.
    """

    def __init__(
        self, confidence: float = 16, regularization: float = 40, random_state: int = 0
    ) -> None:
        self.confidence = confidence
        self.regularization = regularization
        self.random_state = random_state

    def learn(self, items: Items) -> None:
        with threadpool_limits(1, "blas"):  # implicit runs threads of its own
            self.als_ = AlternatingLeastSquares(
                N_FACTORS, self.regularization, random_state=self.random_state
            )
            self.als_.fit(self._confidences(self.signs_), show_progress=False)

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return self.als_.user_factors[users] @ self.als_.item_factors[items].T

    def add_items(self, items: Items) -> Self:
        return super().add_items(items)._with_room()

    def add_ratings(self, ratings: pd.DataFrame) -> Self:
        super().add_ratings(ratings)
        if hasattr(self, "als_"):  # `fit` also stores its ratings through this method
            users = self.user_ids_.get_indexer(ratings["user_id"].unique())
            items = self.item_ids_.get_indexer(ratings["item_id"].unique())
            self._with_room()
            with threadpool_limits(1, "blas"):
                self.als_.partial_fit_users(users, self._confidences(self.signs_[users]))
                self.als_.partial_fit_items(items, self._confidences(self.signs_[:, items].T))
        return self

    def _with_room(self) -> Self:
        for name, n_rows in zip(("user_factors", "item_factors"), self.signs_.shape, strict=True):
            factors = getattr(self.als_, name)
            setattr(self.als_, name, np.pad(factors, [(0, n_rows - len(factors)), (0, 0)]))
        return self

    def _confidences(self, signs: sp.sparray) -> sp.csr_matrix:
        """As in Hu, Koren and Volinsky (2008), where an unrated cell has a confidence of 1."""
        matrix = sp.csr_matrix(signs, copy=True)
        matrix.data = (1 + self.confidence * np.where(matrix.data > 0, 1, _DISLIKE)).astype("f")
        return matrix


class Blend(ALS):
    """A weighted sum of `PARTS` and, if `weights` names them, of `TIME_PARTS`."""

    def __init__(
        self,
        weights: Mapping[str, float],
        confidence: float = 16,
        regularization: float = 40,
        ease_ridge: float = 100,
        random_state: int = 0,
    ) -> None:
        super().__init__(confidence, regularization, random_state)
        self.weights = weights
        self.ease_ridge = ease_ridge

    def fit(self, items: Items, ratings: pd.DataFrame, users: pd.DataFrame | None = None) -> Self:
        super().fit(items, ratings)
        self.ease_ = EASE(self.ease_ridge).fit(items, ratings)
        self.tf_idf_ = TfidfCosine().fit(items, ratings)
        is_rated, words = self._is_rated(), self.tf_idf_.words_
        ridge = Ridge(_RIDGE_ON_WORDS, solver="sparse_cg", tol=0.01)
        self.ridge_ = ridge.fit(words[is_rated], self.als_.item_factors[is_rated])
        self.from_words_ = ridge.predict(words).astype("f")
        # Time is counted in likes. An item of the fit is as old as its first like, or as the log.
        self.n_fitted_likes_, self.born_ = len(self.liked_items_), np.zeros(len(self.item_ids_))
        liked, first = np.unique(self.liked_items_, return_index=True)
        self.born_[liked] = first
        return self

    def add_items(self, items: Items) -> Self:
        super().add_items(items)
        self.ease_.add_items(items)
        words = self.tf_idf_.add_items(items).words_[-len(items) :]
        self.from_words_ = np.vstack([self.from_words_, self.ridge_.predict(words)], dtype="f")
        self.born_ = np.append(self.born_, np.full(len(items), len(self.liked_items_)))
        return self

    def add_ratings(self, ratings: pd.DataFrame) -> Self:
        if hasattr(self, "ease_"):
            self.ease_.add_ratings(ratings)
            self.tf_idf_.add_ratings(ratings)
        return super().add_ratings(ratings)

    def scores(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        return weighted_sum(self.parts(users, items), self.weights)

    def parts(self, users: np.ndarray, items: np.ndarray) -> dict[str, np.ndarray]:
        """Return each part as users × items, scaled so that the same weights suit all users."""
        parts = {
            "ALS": super().scores(users, items),
            "EASE": self.ease_.scores(users, items),
            "ridge": self.als_.user_factors[users] @ self.from_words_[items].T,
            "cosine": self.tf_idf_.scores(users, items),
        }
        if "youth" in self.weights:
            parts |= {name: part[None, items] for name, part in self._time_parts().items()}
        parts = {name: _with_unit_spread(part) for name, part in parts.items()}
        is_rated = self._is_rated()[items]
        for name in "ridge", "cosine":
            parts[f"{name} if unrated"] = parts[name] * ~is_rated
            parts[name] *= is_rated
        return parts

    def _time_parts(self) -> dict[str, np.ndarray]:
        now = len(self.liked_items_)
        ages_of_likes, parts = np.arange(now)[::-1], {"youth": -np.log1p(now - self.born_)}
        for name, share in _HALF_LIVES.items():
            counts = self._n_likes(0.5 ** (ages_of_likes / (share * self.n_fitted_likes_)))
            parts[name] = np.log(counts + _FEWEST_LIKES)
        return parts

    def _is_rated(self) -> np.ndarray:
        return np.bincount(self.signs_.indices, minlength=len(self.item_ids_)) > 0


def weighted_sum(parts: Mapping[str, np.ndarray], weights: Mapping[str, float]) -> np.ndarray:
    total = np.zeros_like(parts["ALS"])
    for name, weight in weights.items():
        total += np.float32(weight) * parts[name]
    return total


def _with_unit_spread(scores: np.ndarray) -> np.ndarray:
    scores = np.ascontiguousarray(scores, np.float32)
    spreads = scores.std(axis=1, keepdims=True)
    return scores / np.where(spreads > 0, spreads, 1)
