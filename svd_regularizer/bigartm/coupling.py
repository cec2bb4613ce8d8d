"""The SVD's turn between BigARTM's passes."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from uuid import UUID

import numpy as np

from lda_baseline.runtime.threads import using_threads
from svd_regularizer.bigartm.documents import with_ids_of, with_rated_ids
from svd_regularizer.bigartm.state import ModelState
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.schema import Tables
from svd_regularizer.data.tables import examples
from svd_regularizer.engines.base import Topics
from svd_regularizer.models.model import Model
from svd_regularizer.models.settings import Settings
from svd_regularizer.models.training import Method, start_method


class Coupling:
    """Holds the training method, and starts it again whenever the model starts another run."""

    def __init__(self, tables: Tables, settings: Settings) -> None:
        self.settings, self._tables = settings, tables
        self.topic_names: list[str] = []  # those to pull; as in BigARTM, none means all
        self.method: Method | None = None
        self._started_on: tuple[UUID, list[str]] | None = None
        self._state: ModelState | None = None
        self._has_stepped = False

    def follow(self, state: ModelState) -> None:
        if self._started_on != (state.run, self.topic_names):
            with self._threads():
                self._start(state)
        self._state = state

    def lacks_topics_to_pull(self, state: ModelState) -> bool:
        """Whether a pull is wanted, but the method has yet to see the topics of a pass."""
        self.follow(state)
        return self.settings.tau != 0 and not self._has_stepped

    def step(self, state: ModelState) -> np.ndarray | None:
        """Refresh the SVD and `s`, and return the multiplier for the model's documents."""
        self.follow(state)
        assert self.method is not None
        with self._threads():
            multiplier = self.method.step(lambda: self.topics, is_regularized=state.is_regularized)
        self._has_stepped = True
        return None if multiplier is None else multiplier[: len(state.corpus)]

    @property
    def topics(self) -> Topics:
        """The last pass's topics. Rated items with no document come last, with the uniform mix."""
        assert self._state is not None
        state, phi = self._state, self._state.phi
        theta = state.setup.refilled(state.theta, state.corpus.counts, phi)
        if n_textless := self._n_items - len(theta):
            theta = np.pad(theta, [(0, n_textless), (0, 0)], constant_values=1 / phi.shape[1])
        return Topics(theta, phi)

    def model(self) -> Model:
        """Return the model for the topics of the last pass."""
        if self.method is None:
            raise RuntimeError(
                "The regularizer has not been trained. Add it to a model with "
                "model.regularizers.add(svd), then call model.fit_offline or model.fit_online."
            )
        assert self._state is not None
        with using_threads(self.settings.n_threads):
            topics = self.topics
            return self.method.finish(topics).with_topics(self._state.setup, topics.theta)

    def _threads(self) -> AbstractContextManager[None]:
        """Within a pass, the threads are the model's unless the settings have their own."""
        n_threads = self.settings.n_threads
        return nullcontext() if n_threads is None else using_threads(n_threads)

    def _start(self, state: ModelState) -> None:
        names = state.setup.names
        pulled = self._numbers_of_pulled(names)
        corpus = with_rated_ids(state.corpus, self._tables.ratings["item_id"])
        tables = replace(self._tables, items=with_ids_of(corpus, self._tables.items))
        data = Dataset.align(corpus, tables, self.settings.random_state)
        self.method = start_method(data, len(names), self.settings, None, pulled_topics=pulled)
        self._n_items, self._has_stepped = len(data.corpus), False
        self._started_on = state.run, list(self.topic_names)

    def _numbers_of_pulled(self, names: list[str]) -> tuple[int, ...] | None:
        if unknown := [name for name in self.topic_names if name not in names]:
            raise ValueError(
                f"The SVDRegularizer's topic_names has {examples(unknown)}, but the model's topics "
                f"are {examples(names)}. Set it to some of those, or to None for all."
            )
        return tuple(n for n, name in enumerate(names) if name in self.topic_names) or None
