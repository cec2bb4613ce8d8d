"""The ratings' half of the alternation, which every engine calls between its passes."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.report import report_columns
from svd_regularizer.engines.base import Engine, Topics
from svd_regularizer.engines.em import Documents, EMEngine
from svd_regularizer.engines.gibbs import GibbsEngine
from svd_regularizer.models.hybrid.method import HybridMethod
from svd_regularizer.models.model import Model
from svd_regularizer.models.paper.method import PaperMethod
from svd_regularizer.models.settings import Settings, Tau


class Method(Protocol):
    tau: float

    def set_tau(self, tau: Tau) -> None: ...

    def step(self, topics: Callable[[], Topics]) -> np.ndarray | None:
        """Train the SVD, compute every `s_a` once, and return the next pass's multiplier.

        Getting the topics takes time, and not every step needs them.
        """

    def finish(self, topics: Topics, *, is_last: bool = False) -> Model:
        """Finish the SVD on these topics. Training can go on afterwards, unaffected.

        With `is_last` it cannot: the method gives up its memory to the model.
        """


def start_method(data: Dataset, n_topics: int, settings: Settings, engine: Engine | None) -> Method:
    """Return the method that `settings` names. With no `engine`, BigARTM runs the passes."""
    report_columns(data, settings.method)
    if settings.method == "paper":
        return PaperMethod(data, n_topics, settings, sampled=isinstance(engine, GibbsEngine))
    documents = engine.documents if isinstance(engine, EMEngine) else Documents(data.corpus.counts)
    return HybridMethod(data, settings, documents)
