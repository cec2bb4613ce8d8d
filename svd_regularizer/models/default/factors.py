"""What the ratings alone say about users and items."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import likes_of, ratings_per_item
from svd_regularizer.models.settings import Settings
from svd_regularizer.svd.logistic import LogisticSVD, Priors

_FIRST_PASSES, _LATER_PASSES = 7, 4


@dataclass(frozen=True)
class Factors:
    """Two logistic SVDs: which items a user likes among all, and whether a rating is a like."""

    ratings: sp.csr_array
    choice: LogisticSVD
    opinion: LogisticSVD | None  # None with likes alone

    @classmethod
    def fit(cls, ratings: sp.csr_array, settings: Settings, rng: np.random.Generator) -> "Factors":
        def start(matrix: sp.csr_array) -> LogisticSVD:
            priors, n_factors = Priors.for_ratings(matrix), settings.factors_for(matrix)
            return LogisticSVD(matrix, priors, n_factors=n_factors, random_state=rng)

        likes = likes_of(ratings)
        factors = cls(ratings, start(likes), start(ratings) if likes.nnz < ratings.nnz else None)
        return factors._trained(_FIRST_PASSES)

    def refit(self, ratings: sp.csr_array) -> "Factors":
        return self._moved_to(ratings)._trained(_LATER_PASSES)

    def with_items_fitted_to(self, ratings: sp.csr_array) -> "Factors":
        """Return the items' parameters for these ratings, with the users' held fixed."""
        factors = self._moved_to(ratings)
        for svd in factors._svds():
            for _ in range(2):
                svd.update_items()
        return factors

    @cached_property
    def n_item_ratings(self) -> np.ndarray:
        return ratings_per_item(self.ratings)

    def _svds(self) -> list[LogisticSVD]:
        return [self.choice, self.opinion] if self.opinion else [self.choice]

    def _moved_to(self, ratings: sp.csr_array) -> "Factors":
        choice = self.choice.continued_on(likes_of(ratings))
        return Factors(ratings, choice, self.opinion and self.opinion.continued_on(ratings))

    def _trained(self, n_passes: int) -> "Factors":
        for svd in self._svds():
            for _ in range(n_passes):
                svd.run_pass()
        return self
