"""The SVD regularizer for BigARTM."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.bigartm.coupling import Coupling
from svd_regularizer.bigartm.documents import DocumentSource
from svd_regularizer.bigartm.exchange import find_regularizer, resting_config
from svd_regularizer.bigartm.native import artm
from svd_regularizer.bigartm.passes import Passes
from svd_regularizer.bigartm.plugin import Plugin
from svd_regularizer.bigartm.state import ModelState
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.embeddings import Encoder
from svd_regularizer.data.events import EventWeights
from svd_regularizer.data.schema import Tables
from svd_regularizer.data.tables import standard_columns
from svd_regularizer.models.settings import Settings, Tau
from svd_regularizer.serving.recommender import Recommender


class SVDRegularizer(Plugin, artm.SmoothSparseThetaRegularizer):
    """Pulls each rated document's topics towards what explains its ratings.

    Add it to an `artm.ARTM` like any stock regularizer. Before each pass of `fit_offline` and
    each call of `fit_online`, it trains the SVD and computes every `s_a`.

    Parameters
    ----------
    ratings : DataFrame with `user_id` and `item_id`, and any other columns that `SVDARTM` reads
        An `item_id` is its document's title; `7` matches the title `"7"`.
    name : str, optional
    topic_names : list of str or str, optional
        The topics that the ratings may move a document among. By default, all.
    users : DataFrame with `user_id` and attributes, optional
    items : DataFrame with `item_id` and any of `published`, `embedding` and attributes, optional
        The words come from the documents, so a `text` here serves only the `encoder`.
    corpus : Corpus or list of artm.messages.Batch, optional
        The documents. Needed only when the batches are in memory and not in files.
    tau, like_from, event_weights, encoder, random_state, **settings
        As for `SVDARTM`: `method`, `taste`, `ridges`, `n_factors`, `word_term`, `max_splits` and
        `n_threads`, which by default is the model's `num_processors`.
    """

    def __init__(
        self,
        ratings: pd.DataFrame,
        name: str | None = None,
        tau: Tau = Settings.tau,
        *,
        topic_names: Sequence[str] | str | None = None,
        users: pd.DataFrame | None = None,
        items: pd.DataFrame | None = None,
        corpus: Corpus | Sequence[Any] | None = None,
        like_from: float | None = None,
        event_weights: EventWeights = None,
        encoder: Encoder | None = None,
        **settings: Any,
    ) -> None:
        if items is not None:
            standard_columns(items, "items")
        tables = Tables.parse(items, ratings, users, like_from, event_weights, encoder)
        self._start(name, Coupling(tables, Settings(tau=tau, **settings)), corpus)
        self._encoder, self.topic_names = encoder, topic_names

    @classmethod
    def _coupled(cls, name: str, coupling: Coupling, corpus: Corpus) -> "SVDRegularizer":
        """Return a regularizer for tables that have been parsed already."""
        regularizer = cls.__new__(cls)
        regularizer._start(name, coupling, corpus)
        return regularizer

    def _start(
        self, name: str | None, coupling: Coupling, corpus: Corpus | Sequence[Any] | None
    ) -> None:
        self._coupling = coupling
        self._attached_master: Any = None
        self._given_documents = None if corpus is None else DocumentSource(corpus)
        self._needs_exact_theta = coupling.settings.method == "paper"
        super().__init__(name=name, tau=coupling.settings.tau, config=resting_config())

    @property
    def tau(self) -> float:
        """τ as it stands. Set it to a number or to "auto" at any time between passes."""
        coupling = self._coupling
        if coupling.method is not None:
            return coupling.method.tau
        return 1.0 if coupling.settings.tau == "auto" else float(coupling.settings.tau)

    @tau.setter
    def tau(self, tau: Tau) -> None:
        self._coupling.settings = replace(self._coupling.settings, tau=tau)
        if self._coupling.method is not None:
            self._coupling.method.set_tau(tau)

    @property
    def topic_names(self) -> Any:
        """The topics to pull, or none for all. Setting others starts the SVD again."""
        return list(self._coupling.topic_names)

    @topic_names.setter
    def topic_names(self, names: Sequence[str] | str | None) -> None:
        if names is None:
            names = []
        self._coupling.topic_names = [names] if isinstance(names, str) else list(names)

    def recommender(self) -> Recommender:
        """Return a recommender for the topics of the last pass. It does not need BigARTM."""
        coupling = self._coupling
        return Recommender(coupling.model(), coupling.settings.n_threads, self._encoder)

    def _refuse(self, _: Any) -> None:
        raise AttributeError(
            "SVDRegularizer computes its own documents and coefficients before each pass. "
            "Only tau and topic_names can be set."
        )

    _stock = artm.SmoothSparseThetaRegularizer
    alpha_iter = _stock.alpha_iter.setter(_refuse)
    config = _stock.config.setter(_refuse)
    doc_titles = _stock.doc_titles.setter(_refuse)
    doc_topic_coef = _stock.doc_topic_coef.setter(_refuse)
    gamma = _stock.gamma.setter(_refuse)
    kl_function_info = _stock.kl_function_info.setter(_refuse)
    name = _stock.name

    def _multiplier_for(self, state: ModelState) -> np.ndarray | None:
        return self._coupling.step(state)

    def _take_state(self, state: ModelState) -> None:
        self._coupling.follow(state)

    def _lacks_topics(self, state: ModelState) -> bool:
        return self._coupling.lacks_topics_to_pull(state)

    def _join(self, master: Any) -> None:
        if refusal := self._reason_to_refuse(master):
            master._config.regularizer_config.remove(find_regularizer(master._config, self.name))
            raise ValueError(refusal)
        self._attached_master = master
        Passes.of(master).add(self)

    def _reason_to_refuse(self, master: Any) -> str | None:
        if self._attached_master not in (None, master):
            return (
                f"The regularizer {self.name!r} already belongs to another model. Make a new "
                "SVDRegularizer for each model, or clone the model."
            )
        for name, rival in Passes.of(master).plugins.items():
            if isinstance(rival, SVDRegularizer):
                return (
                    f"The model already has the SVDRegularizer {name!r} and takes only one. "
                    "Put all the ratings in one table, or replace it by name with overwrite=True."
                )
        return None

    def __deepcopy__(self, memo: dict[int, Any]) -> "SVDRegularizer":
        """Return a copy that belongs to no model, until it is added to one or its clone."""
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__ = copy.deepcopy({**vars(self), "_attached_master": None}, memo)
        return twin
