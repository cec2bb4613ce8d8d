"""The SVD's turn around each BigARTM pass."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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
        self._shape: tuple[list[str], dict[str, float]] | None = None

    @contextmanager
    def around_pass(
        self, master: Any, name: str, batch_names: Sequence[str], *, online: bool
    ) -> Iterator[None]:
        """Refresh the SVD and `s`, apply them during the block, then take the new topics."""
        n_threads = self.settings.n_threads or master._config.num_processors or None
        with using_threads(n_threads):
            self._follow(master, batch_names)
            assert self.method is not None
            multiplier = self.method.step(lambda: self.topics)
            # Only the paper's method needs BigARTM's very θ, which is slower to cache than to redo.
            from_cache = not online and self.settings.method == "paper"
            with self._exchange.applying(master, name, multiplier, from_cache):
                yield
                phi = self._phi_reader.read(master)
                if self._phi_reader.vocabulary is not self._vocabulary:
                    return  # the model was given other words; the next pass starts the method again
                if from_cache:
                    self._keep(phi, phi, cached=self._exchange.read_theta(master))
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

    def _follow(self, master: Any, batch_names: Sequence[str]) -> None:
        """Start the method, or start it again if documents, words, weights or topics changed."""
        config, corpus = master._config, self._source.corpus_for(batch_names)
        class_weights = dict(zip(config.class_id, config.class_weight, strict=True))
        shape = list(config.topic_name), class_weights
        reader = self._phi_reader
        if (
            corpus is self._corpus
            and shape == self._shape
            and reader.vocabulary is self._vocabulary
        ):
            return
        phi = reader.read(master)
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
        self._corpus, self._shape, self._vocabulary = corpus, shape, reader.vocabulary
