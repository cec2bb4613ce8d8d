"""The SVD's turn around each BigARTM pass."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.bigartm.documents import DocumentSource, as_the_model_counts
from svd_regularizer.bigartm.exchange import DocumentExchange, PhiReader, read_both
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.sparse import ratings_per_item
from svd_regularizer.data.tables import id_strings
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import infer_topics
from svd_regularizer.models.settings import Settings
from svd_regularizer.models.training import Method, start_method
from svd_regularizer.threads import using_threads


class Coupling:
    """Holds the training method and the latest topics, and keeps both in step with the model."""

    def __init__(
        self, ratings: pd.DataFrame, users: pd.DataFrame, source: DocumentSource, settings: Settings
    ) -> None:
        self.settings = settings
        self.method: Method | None = None
        self.topics: Topics | None = None
        self._ratings, self._users, self._source = ratings, users, source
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
            assert self.method is not None and self.topics is not None
            multiplier = self.method.step(self.topics)
            with self._exchange.applying(master, name, multiplier):
                yield
                # An online pass changes φ as it goes, so its cached θ belongs to no one φ.
                self._take_topics(master, from_cache=not online)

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
        counted = as_the_model_counts(
            corpus, reader.vocabulary, reader.modalities, class_weights, self._ratings["item_id"]
        )
        data = Dataset.align(counted, self._ratings, self._users, self.settings.random_state)
        n_ratings = ratings_per_item(data.ratings)[: len(counted)]
        self._exchange = DocumentExchange(id_strings(counted.item_ids), np.flatnonzero(n_ratings))
        self._counts = data.corpus.counts
        self.method = start_method(data, phi.shape[1], self.settings)
        self.topics = Topics(infer_topics(self._counts, phi), phi)
        self._corpus, self._shape, self._vocabulary = corpus, shape, reader.vocabulary

    def _take_topics(self, master: Any, *, from_cache: bool) -> None:
        phi, (rows, cached) = read_both(master, self._phi_reader, self._exchange)
        if self._phi_reader.vocabulary is not self._vocabulary:
            return  # the model was given other words; the next pass starts the method again
        theta = np.empty((self._counts.shape[0], phi.shape[1]), np.float32)
        is_missing = np.ones(len(theta), bool)
        if from_cache:
            theta[rows], is_missing[rows] = cached, False
        if is_missing.any():
            theta[is_missing] = infer_topics(self._counts[is_missing], phi)
        self.topics = Topics(theta, phi)
