"""The ratings' half of the alternation, which every engine calls between its passes."""

from typing import Protocol

import numpy as np

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.engines.base import Topics
from svd_regularizer.models.default.method import DefaultMethod
from svd_regularizer.models.paper import PaperMethod
from svd_regularizer.models.recommender import Recommender
from svd_regularizer.models.settings import Settings, Tau


class Method(Protocol):
    tau: float

    def set_tau(self, tau: Tau) -> None: ...

    def step(self, topics: Topics) -> np.ndarray | None:
        """Train the SVD, compute every `s_a` once, and return the next pass's multiplier."""

    def recommender(self, topics: Topics, *, is_last: bool = False) -> Recommender:
        """Finish the SVD on these topics. Training can go on afterwards, unaffected.

        With `is_last` it cannot: the method gives up its memory to the recommender.
        """


def start_method(
    data: Dataset, n_topics: int, settings: Settings, *, sampled: bool = False
) -> Method:
    """Return the method that `settings` names. `sampled` says that the engine is a sampler."""
    if settings.method == "paper":
        return PaperMethod(data, n_topics, settings, sampled=sampled)
    return DefaultMethod(data, settings)
