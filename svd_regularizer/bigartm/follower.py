"""Keeping track of a BigARTM model's documents and topics from pass to pass."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from svd_regularizer.bigartm.documents import DocumentSource, as_the_model_counts
from svd_regularizer.bigartm.exchange import DocumentExchange, PhiReader
from svd_regularizer.bigartm.state import NO_PULL, ModelState, Pull
from svd_regularizer.bigartm.stock import read_setup
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.tables import id_strings


class Follower:
    """Holds the model's latest `state`. It keeps no hold on the model, so it can be copied."""

    state: ModelState

    def __init__(self) -> None:
        self.source = DocumentSource(None)
        self._phi_reader = PhiReader()
        self._corpus: Corpus | None = None
        self._vocabulary: np.ndarray | None = None
        self._class_weights: dict[str, float] = {}
        self._topic_names: list[str] | None = None
        # BigARTM caches a batch's θ until it is fitted again, even if the topics are replaced.
        self._is_cache_current: dict[str, bool] = {}

    def follow(self, master: Any, batch_names: Sequence[str]) -> None:
        """Start a run, or another if the documents, words, weights or topics have changed."""
        config, corpus = master._config, self.source.corpus_for(batch_names)
        class_weights = dict(zip(config.class_id, config.class_weight, strict=True))
        topic_names = list(config.topic_name)
        if self._has_inputs(corpus, class_weights) and topic_names == self._topic_names:
            return
        if topic_names != self._topic_names:
            self._distrust_cache()
        phi = self._phi_reader.read(master)
        # Topics that only changed their names are still the same topics.
        if self._has_inputs(corpus, class_weights) and np.array_equal(phi, self.state.phi):
            setup = replace(self.state.setup, names=self._phi_reader.topic_names)
            self.state = replace(self.state, setup=setup)
        else:
            self._start(master, corpus, class_weights, phi)
        self._topic_names = topic_names

    @contextmanager
    def around_pass(
        self,
        master: Any,
        batch_names: Sequence[str],
        pull: Pull,
        *,
        online: bool,
        exact_theta: bool,
    ) -> Iterator[None]:
        """Apply `pull` during the block, then take the topics."""
        if online and self._phi_reader.topic_names != self._topic_names:
            pull = NO_PULL  # the first update gives a loaded φ the model's own topics
        self._is_cache_current |= dict.fromkeys(batch_names, True)
        from_cache = exact_theta and not online and all(self._is_cache_current.values())
        with self._exchange.applying(master, pull, from_cache):
            yield
            self._take_topics(master, pull, online=online, from_cache=from_cache)

    def forget_model(self) -> None:
        """Start another run at the next pass, as the model's topics have been replaced."""
        self._corpus = None
        self._distrust_cache()

    def _take_topics(self, master: Any, pull: Pull, *, online: bool, from_cache: bool) -> None:
        """Keep the `φ` of the pass that has just ended, and the means to get its `θ`."""
        reader, before = self._phi_reader, self.state
        phi = reader.read(master)
        if reader.vocabulary is not self._vocabulary or reader.topic_names != before.setup.names:
            # A pass gives φ the shape of n_wt, which `reshape` or `load` may have made different.
            assert self._corpus is not None
            self._start(master, self._corpus, self._class_weights, phi)
            self.forget_model()
            return
        cached = self._exchange.read_theta(master, reader.topic_names) if from_cache else None
        self.state = replace(
            before,
            phi=phi,
            setup=read_setup(master._config, reader.topic_names),
            # An online pass changes φ as it goes, so its θ belongs to no one φ.
            theta_phi=phi if online or cached else before.phi,
            pull=pull,
            cached=cached,
        )

    def _distrust_cache(self) -> None:
        self._is_cache_current = dict.fromkeys(self._is_cache_current, False)

    def _has_inputs(self, corpus: Corpus, class_weights: dict[str, float]) -> bool:
        """Whether the run was started on these, and on the words last read from the model."""
        return (
            corpus is self._corpus
            and class_weights == self._class_weights
            and self._phi_reader.vocabulary is self._vocabulary
        )

    def _start(
        self, master: Any, corpus: Corpus, class_weights: dict[str, float], phi: np.ndarray
    ) -> None:
        reader = self._phi_reader
        counted = as_the_model_counts(corpus, reader.vocabulary, reader.modalities, class_weights)
        self._exchange = DocumentExchange(id_strings(counted.item_ids))
        self.state = ModelState(
            run=uuid.uuid4(),
            corpus=counted,
            setup=read_setup(master._config, reader.topic_names),
            phi=phi,
            theta_phi=phi,
        )
        self._corpus, self._vocabulary = corpus, reader.vocabulary
        self._class_weights = class_weights
