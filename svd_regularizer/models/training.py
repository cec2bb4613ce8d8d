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
from svd_regularizer.regularizers.problem import pose_problem
from svd_regularizer.svd.pull import topic_mask


class Method(Protocol):
    tau: float

    def set_tau(self, tau: Tau) -> None: ...

    def step(
        self, topics: Callable[[], Topics], *, is_regularized: bool = False
    ) -> np.ndarray | None:
        """Train the SVD, compute every `s_a` once, and return the next pass's multiplier.

        Getting the topics takes time, and not every step needs them. `is_regularized` says that
        the user has regularizers of their own, beside which `tau="auto"` is gentle.
        """

    def finish(self, topics: Topics, *, is_last: bool = False) -> Model:
        """Finish the SVD on these topics. Training can go on afterwards, unaffected.

        With `is_last` it cannot: the method gives up its memory to the model.
        """


def start_method(
    data: Dataset,
    n_topics: int,
    settings: Settings,
    engine: Engine | None,
    pulled_topics: tuple[int, ...] | None = None,
) -> Method:
    """Return the method that `settings` names. With no `engine`, BigARTM runs the passes.

    The ratings move a document only among the `pulled_topics`, which are all by default. The other
    topics' multipliers are one, and their share of each document is left as it was.
    """
    is_pulled = topic_mask(n_topics, pulled_topics)
    report_columns(data, settings.method)
    if settings.method == "paper":
        sampled = isinstance(engine, GibbsEngine)
        return PaperMethod(data, n_topics, settings, sampled=sampled, is_pulled=is_pulled)
    if isinstance(engine, EMEngine):
        documents = engine.documents
    else:  # the left-out topics are normalised within each modality too
        documents = Documents(
            data.corpus.counts, pose_problem(data.corpus, n_topics).regularization
        )
    return HybridMethod(data, settings, documents, is_pulled)
