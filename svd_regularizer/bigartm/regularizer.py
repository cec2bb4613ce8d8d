"""The SVD regularizer for BigARTM."""

import copy
import inspect
import uuid
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from typing import Any

import pandas as pd

from svd_regularizer.bigartm.coupling import Coupling
from svd_regularizer.bigartm.documents import DocumentSource
from svd_regularizer.bigartm.exchange import find_regularizer
from svd_regularizer.bigartm.native import artm, spare_copy
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.embeddings import Encoder
from svd_regularizer.data.events import EventWeights
from svd_regularizer.data.schema import Tables
from svd_regularizer.data.tables import standard_columns
from svd_regularizer.models.settings import Settings, Tau
from svd_regularizer.serving.recommender import Recommender


def _absent_title() -> str:
    """Return a title that no document has. It also tells regularizers' configs apart."""
    return f"svd-regularizer {uuid.uuid4()}"


class SVDRegularizer(artm.SmoothSparseThetaRegularizer):
    """Pulls each rated document's topics towards what explains its ratings.

    Add it to an `artm.ARTM` like any stock regularizer. Before each pass of `fit_offline` and
    each call of `fit_online`, it trains the SVD and computes every `s_a`.

    Parameters
    ----------
    ratings : DataFrame with `user_id` and `item_id`, and any other columns that `SVDARTM` reads
        An `item_id` is its document's title; `7` matches the title `"7"`.
    name : str, optional
    users : DataFrame with `user_id` and attributes, optional
    items : DataFrame with `item_id` and any of `published`, `embedding` and attributes, optional
        The words come from the documents, so a `text` here serves only the `encoder`.
    corpus : Corpus or list of artm.messages.Batch, optional
        The documents. Needed only when the batches are in memory and not in files.
    tau, like_from, event_weights, encoder, random_state, **settings
        As for `SVDARTM`: `method`, `taste`, `n_factors`, `word_term`, `max_splits` and
        `n_threads`, which by default is the model's `num_processors`.
    """

    def __init__(
        self,
        ratings: pd.DataFrame,
        name: str | None = None,
        tau: Tau = Settings.tau,
        *,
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
        self._start(name, Coupling(tables, DocumentSource(corpus), Settings(tau=tau, **settings)))
        self._encoder = encoder

    @classmethod
    def _coupled(cls, name: str, coupling: Coupling) -> "SVDRegularizer":
        """Return a regularizer for tables that have been parsed already."""
        regularizer = cls.__new__(cls)
        regularizer._start(name, coupling)
        return regularizer

    def _start(self, name: str | None, coupling: Coupling) -> None:
        self._coupling = coupling
        self._attached_master: Any = None
        # At rest it names one document that does not exist, and so does nothing.
        super().__init__(name=name, tau=coupling.settings.tau, doc_titles=[_absent_title()])
        self._config.item_topic_multiplier.add().value.append(0)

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

    _tau = tau  # where a stock regularizer keeps τ, which TopicNet sets directly

    def recommender(self) -> Recommender:
        """Return a recommender for the topics of the last pass. It does not need BigARTM."""
        coupling = self._coupling
        return Recommender(coupling.model(), coupling.settings.n_threads, self._encoder)

    def _refuse(self, _: Any) -> None:
        raise AttributeError(
            "SVDRegularizer computes its own documents, topics and coefficients before each "
            "pass. Only tau can be set."
        )

    _stock = artm.SmoothSparseThetaRegularizer
    alpha_iter = _stock.alpha_iter.setter(_refuse)
    config = _stock.config.setter(_refuse)
    doc_titles = _stock.doc_titles.setter(_refuse)
    doc_topic_coef = _stock.doc_topic_coef.setter(_refuse)
    gamma = _stock.gamma.setter(_refuse)
    kl_function_info = _stock.kl_function_info.setter(_refuse)
    topic_names = _stock.topic_names.setter(_refuse)

    @property
    def _master(self) -> Any:
        return self._attached_master

    @_master.setter
    def _master(self, master: Any) -> None:
        """`regularizers.add` assigns this, which is our one chance to join the model's passes."""
        if master is None:
            return
        if refusal := self._reason_to_refuse(master):
            master._config.regularizer_config.remove(find_regularizer(master._config, self.name))
            raise ValueError(refusal)
        self._join(master)
        self._coupling.doubt_model()

    def _reason_to_refuse(self, master: Any) -> str | None:
        if self._master is not None and self._master is not master:
            return (
                f"The regularizer {self.name!r} already belongs to another model. Make a new "
                "SVDRegularizer for each model, or clone the model."
            )
        rival: Any = getattr(master, "_svd_regularizer", self)
        if rival is not self and rival._is_in_use():
            return (
                f"The model already has the SVDRegularizer {rival.name!r} and takes only one. "
                "Put all the ratings in one table, or replace it by name with overwrite=True."
            )
        return None

    def _join(self, master: Any) -> None:
        master._svd_regularizer = self
        if master is self._attached_master:
            return
        self._attached_master = master
        self._intercept("fit_offline", self._fit_offline)
        self._intercept("fit_online", self._fit_online)
        self._intercept("export_score_tracker", self._warn_about_dump)
        self._intercept("initialize_model", self._start_again)
        self._intercept("import_model", self._start_again)
        self._intercept("reconfigure_regularizer", self._take_tau)

    def _is_in_use(self) -> bool:
        """Whether the model still has this regularizer, and not another under its name."""
        entry = find_regularizer(self._master._config, self.name)
        return entry is not None and entry.config == self._config.SerializeToString()

    def _intercept(self, method_name: str, handler: Callable[..., None]) -> None:
        inner = getattr(self._master, method_name)

        @wraps(inner)
        def intercepted(*args: Any, **kwargs: Any) -> None:
            if self._is_in_use():
                handler(inner, **inspect.signature(inner).bind(*args, **kwargs).arguments)
            else:
                inner(*args, **kwargs)

        setattr(self._master, method_name, intercepted)

    def _start_again(self, replace_phi: Callable[..., None], **call: Any) -> None:
        replace_phi(**call)
        self._coupling.forget_model()

    def _take_tau(self, reconfigure: Callable[..., None], **call: Any) -> None:
        # A call that brings a config comes from `regularizers.add`, and replaces the regularizer.
        is_for_us = call["name"] == self.name and call.get("config") is None
        if is_for_us and call.get("tau") is not None:
            self.tau = call["tau"]
        reconfigure(**call)

    def _fit_offline(self, fit: Callable[..., None], **call: Any) -> None:
        names = call.get("batch_filenames") or []
        for _ in range(call.get("num_collection_passes") or 1):
            with self._coupling.around_pass(self._master, self.name, names, online=False):
                fit(**{**call, "num_collection_passes": 1})

    def _fit_online(self, fit: Callable[..., None], **call: Any) -> None:
        """Leave the call whole: BigARTM clears its scores each time that one starts."""
        coupling, names = self._coupling, call["batch_filenames"]
        if coupling.lacks_topics_to_pull(self._master, names):
            # A copy goes first to show the SVD the topics, so that even a single call is pulled.
            with (
                spare_copy(self._master) as spare,
                coupling.around_pass(spare, self.name, names, online=True),
            ):
                spare.fit_online(**call)
        with coupling.around_pass(self._master, self.name, names, online=True):
            fit(**call)

    def _warn_about_dump(self, export: Callable[..., None], **call: Any) -> None:
        # dump_artm_model starts with this call, and has no room for a regularizer's own state.
        warnings.warn(
            f"A BigARTM dump keeps the topics but not the ratings: once loaded, {self.name!r} does "
            "nothing. To go on training with ratings, call "
            f"model.regularizers.add(SVDRegularizer(ratings, name={self.name!r}), overwrite=True).",
            stacklevel=4,
        )
        export(**call)

    def __deepcopy__(self, memo: dict[int, Any]) -> "SVDRegularizer":
        """Join the copy of the model if there is one, as in `clone`; else belong to no model."""
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__ = copy.deepcopy({**vars(self), "_attached_master": None}, memo)
        master = memo.get(id(self._master)) if self._master is not None else None
        if master is None:  # with a config of its own, it can replace the original by name
            twin._config.item_title[:] = [_absent_title()]
        else:
            twin._join(master)
            master.reconfigure()  # a native clone starts with no regularizers, stock or not
        return twin
