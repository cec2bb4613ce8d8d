"""The base class for a user's own regularizer of `θ`. It imports without BigARTM."""

from collections.abc import Sequence
from typing import Any

from svd_regularizer.bigartm.documents import DocumentSource
from svd_regularizer.bigartm.plugin import Plugin
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.regularizers.gradient import GradientRegularizer


class ThetaRegularizer(GradientRegularizer, Plugin):
    """Adds `τ R(θ)` to the likelihood. A subclass defines `gradient(self, item_ids, theta)`.

    Give it to `ARTM` or `SVDARTM` among their `regularizers`, or add it to an `artm.ARTM` like a
    stock regularizer. Before each pass, `gradient` is called once with the `θ` of the pass before.

    Parameters
    ----------
    name : str, optional
        Its name among a BigARTM model's regularizers.
    tau : float
        τ, of either sign. It can be set at any time between passes.
    corpus : Corpus or list of artm.messages.Batch, optional
        The documents. Needed only in BigARTM, when the batches are in memory and not in files.
    """

    def __init__(
        self,
        name: str | None = None,
        tau: float = 1.0,
        *,
        corpus: Corpus | Sequence[Any] | None = None,
    ) -> None:
        self.name, self.tau = name, tau
        self._checked_tau()
        if corpus is not None:
            self._given_documents = DocumentSource(corpus)

    def _join(self, master: Any) -> None:
        from svd_regularizer.bigartm.passes import Passes  # it imports BigARTM

        Passes.of(master).add(self)

    @property
    def config(self) -> Any:
        from svd_regularizer.bigartm.exchange import resting_config  # it imports BigARTM

        return resting_config()

    @property
    def _config_message(self) -> Any:
        return self.config.__class__

    @property
    def type(self) -> int:
        from svd_regularizer.bigartm.native import artm

        return int(artm.SmoothSparseThetaRegularizer._type)
