"""What the signals are fitted on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import History, Interactions
from svd_regularizer.data.rows import Matrix, Selection
from svd_regularizer.models.hybrid.factors import Factors
from svd_regularizer.models.hybrid.pooling import some_raters
from svd_regularizer.models.hybrid.regression import Regression


@dataclass
class Evidence:
    """Each signal finds in the two tables what earlier ones added, and may add to them."""

    interactions: Interactions
    factors: Factors
    items: dict[str, Matrix]
    users: dict[str, Matrix]
    clock: Clock  # of the whole log
    attribute_of_level: np.ndarray

    @cached_property
    def rated(self) -> np.ndarray:
        return np.flatnonzero(self.items["n_fitted"])

    @property
    def regression(self) -> Regression:
        return Regression(self.items, self.rated, self.attribute_of_level)

    def most_rated(self, most: int) -> np.ndarray:
        return np.argsort(-self.items["n_fitted"], kind="stable")[: min(most, len(self.rated))]

    def some_histories(self, most: int) -> History:
        """Return the histories of evenly spread raters."""
        raters = some_raters(self.interactions.sizes, most)
        own = Selection(self.users, raters)
        return History.gather(self.interactions.take(raters), own, self.items)
