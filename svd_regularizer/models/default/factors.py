"""What the ratings alone say about users and items."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import likes_of, ratings_per_item
from svd_regularizer.models.settings import Settings
from svd_regularizer.svd.logistic import LogisticSVD
from svd_regularizer.svd.parameters import SVD, Priors

_FIRST_PASSES, _LATER_PASSES = 7, 4


@dataclass(frozen=True)
class Factors:
    """Two logistic SVDs: which items a user likes among all, and whether a rating is a like."""

    ratings: sp.csr_array
    choice: SVD
    opinion: SVD | None  # None with likes alone

    @classmethod
    def fit(cls, ratings: sp.csr_array, settings: Settings, rng: np.random.Generator) -> "Factors":
        def train(matrix: sp.csr_array) -> SVD:
            priors, n_factors = Priors.for_ratings(matrix), settings.factors_for(matrix)
            svd = LogisticSVD.fresh(matrix, priors, n_factors=n_factors, random_state=rng)
            for _ in range(_FIRST_PASSES):
                svd.run_pass()
            return svd.parameters()

        likes = likes_of(ratings)
        return cls(ratings, train(likes), train(ratings) if likes.nnz < ratings.nnz else None)

    def refit(self, ratings: sp.csr_array) -> "Factors":
        return self._continued(ratings, LogisticSVD.run_pass, _LATER_PASSES)

    def with_items_fitted_to(self, ratings: sp.csr_array) -> "Factors":
        """Return the items' parameters for these ratings, with the users' held fixed."""
        return self._continued(ratings, LogisticSVD.update_items, 2)

    def changed(
        self, ratings: sp.csr_array, change: Callable[[SVD, sp.csr_array], SVD]
    ) -> "Factors":
        """Apply `change` to each SVD and its part of `ratings`."""
        opinion = self.opinion and change(self.opinion, ratings)
        return Factors(ratings, change(self.choice, likes_of(ratings)), opinion)

    @cached_property
    def n_item_ratings(self) -> np.ndarray:
        return ratings_per_item(self.ratings)

    def _continued(
        self, ratings: sp.csr_array, step: Callable[[LogisticSVD], None], n_steps: int
    ) -> "Factors":
        def train(start: SVD, matrix: sp.csr_array) -> SVD:
            svd = LogisticSVD(matrix, start.grown_to(matrix.shape))
            svd.priors = Priors.for_ratings(matrix)
            for _ in range(n_steps):
                step(svd)
            return svd.parameters()

        return self.changed(ratings, train)
