"""The SVD's turn around each BigARTM pass."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from lda_baseline.runtime.threads import using_threads
from svd_regularizer.bigartm.documents import DocumentSource, as_the_model_counts, with_ids_of
from svd_regularizer.bigartm.exchange import DocumentExchange, PhiReader
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.schema import Tables
from svd_regularizer.data.tables import id_strings
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import infer_topics
from svd_regularizer.models.model import Model
from svd_regularizer.models.settings import Settings
from svd_regularizer.models.training import Method, start_method


class Coupling:
    """Holds the training method and the latest topics, and keeps both in step with the model."""

    def __init__(self, tables: Tables, source: DocumentSource, settings: Settings) -> None:
        self.settings = settings
        self.method: Method | None = None
        self._tables, self._source = tables, source
        self._phi_reader = PhiReader()
        self._corpus: Corpus | None = None
        self._vocabulary: np.ndarray | None = None
        self._class_weights: dict[str, float] = {}
        self._topic_names: list[str] | None = None
        # BigARTM caches a batch's θ until it is fitted again, even if the topics are replaced.
        self._is_cache_current: dict[str, bool] = {}
        self._has_stepped = False

    def lacks_topics_to_pull(self, master: Any, batch_names: Sequence[str]) -> bool:
        """Whether a pull is wanted, but the method has yet to see the topics of a pass."""
        with self._threads(master):
            self._follow(master, batch_names)
        return self.settings.tau != 0 and not self._has_stepped

    def _threads(self, master: Any) -> AbstractContextManager[None]:
        n_processors = master._config.num_processors  # to BigARTM, 0 or less means every CPU
        return using_threads(self.settings.n_threads or max(n_processors, 0) or None)

    @contextmanager
    def around_pass(
        self, master: Any, name: str, batch_names: Sequence[str], *, online: bool
    ) -> Iterator[None]:
        """Refresh the SVD and `s`, apply them during the block, then take the new topics."""
        with self._threads(master):
            self._follow(master, batch_names)
            assert self.method is not None
            multiplier = self.method.step(lambda: self.topics)
            self._has_stepped = True
            if online and self._phi_reader.topic_names != self._topic_names:
                multiplier = None  # the first update gives a loaded φ the model's own topics
            self._is_cache_current |= dict.fromkeys(batch_names, True)
            can_use_cache = not online and all(self._is_cache_current.values())
            # Only the paper's method needs BigARTM's very θ, which is slower to cache than to redo.
            from_cache = can_use_cache and self.settings.method == "paper"
            with self._exchange.applying(master, name, multiplier, from_cache):
                yield
                self._take_topics(master, multiplier, online=online, from_cache=from_cache)

    def _take_topics(
        self, master: Any, multiplier: np.ndarray | None, *, online: bool, from_cache: bool
    ) -> None:
        """Keep the `φ` of the pass that has just ended, and the means to get its `θ`."""
        reader = self._phi_reader
        names_before = reader.topic_names
        phi = reader.read(master)
        if reader.vocabulary is not self._vocabulary or reader.topic_names != names_before:
            # A pass gives φ the shape of n_wt, which `reshape` or `load` may have made different.
            assert self._corpus is not None
            self._start(self._corpus, self._class_weights, phi)
            self.forget_model()
        elif from_cache and (cached := self._exchange.read_theta(master, reader.topic_names)):
            self._keep(phi, phi, cached=cached)
        elif online:  # φ changed as the pass went, so its θ belongs to no one φ
            self._keep(phi, phi)
        else:
            self._keep(phi, self._phi, master._config.num_document_passes, multiplier)

    @cached_property
    def topics(self) -> Topics:
        """The last pass's topics. `θ` waits until it is asked for, as most passes never need it."""
        if self._cached is None:
            return Topics(infer_topics(self._counts, *self._e_step), self._phi)
        rows, cached = self._cached
        theta = np.empty((self._counts.shape[0], cached.shape[1]), np.float32)
        is_missing = np.ones(len(theta), bool)
        theta[rows], is_missing[rows] = cached, False
        theta[is_missing] = infer_topics(self._counts[is_missing], *self._e_step)
        return Topics(theta, self._phi)

    def _keep(
        self, phi: np.ndarray, *e_step: Any, cached: tuple[np.ndarray, np.ndarray] | None = None
    ) -> None:
        """Keep `phi`, and the arguments of `infer_topics` for the rows that are not `cached`."""
        self._phi, self._e_step, self._cached = phi, e_step, cached
        vars(self).pop("topics", None)

    def model(self) -> Model:
        """Return the model for the topics of the last pass."""
        if self.method is None:
            raise RuntimeError(
                "The regularizer has not been trained. Add it to a model with "
                "model.regularizers.add(svd), then call model.fit_offline or model.fit_online."
            )
        with using_threads(self.settings.n_threads):
            return self.method.finish(self.topics)

    def forget_model(self) -> None:
        """Start the method again at the next pass, as the model's topics have been replaced."""
        self._corpus = None
        self._distrust_cache()

    def doubt_model(self) -> None:
        """Start the method again at the next pass, unless the model has the topics last seen."""
        self._topic_names = None

    def _distrust_cache(self) -> None:
        self._is_cache_current = dict.fromkeys(self._is_cache_current, False)

    def _follow(self, master: Any, batch_names: Sequence[str]) -> None:
        """Start the method, or start it again if documents, words, weights or topics changed."""
        config, corpus = master._config, self._source.corpus_for(batch_names)
        class_weights = dict(zip(config.class_id, config.class_weight, strict=True))
        topic_names = list(config.topic_name)
        if self._has_inputs(corpus, class_weights) and topic_names == self._topic_names:
            return
        if topic_names != self._topic_names:
            self._distrust_cache()
        phi = self._phi_reader.read(master)
        # Topics that only changed their names are still the ones that the method was trained on.
        if not (self._has_inputs(corpus, class_weights) and np.array_equal(phi, self._phi)):
            self._start(corpus, class_weights, phi)
        self._topic_names = topic_names

    def _has_inputs(self, corpus: Corpus, class_weights: dict[str, float]) -> bool:
        """Whether the method was started on these, and on the words last read from the model."""
        return (
            corpus is self._corpus
            and class_weights == self._class_weights
            and self._phi_reader.vocabulary is self._vocabulary
        )

    def _start(self, corpus: Corpus, class_weights: dict[str, float], phi: np.ndarray) -> None:
        reader = self._phi_reader
        rated_ids = self._tables.ratings["item_id"]
        counted = as_the_model_counts(
            corpus, reader.vocabulary, reader.modalities, class_weights, rated_ids
        )
        tables = replace(self._tables, items=with_ids_of(counted, self._tables.items))
        data = Dataset.align(counted, tables, self.settings.random_state)
        self._exchange = DocumentExchange(id_strings(counted.item_ids))
        self._counts = data.corpus.counts
        self.method = start_method(data, phi.shape[1], self.settings, None)
        self._keep(phi, phi)
        self._corpus, self._vocabulary = corpus, reader.vocabulary
        self._class_weights, self._has_stepped = class_weights, False
