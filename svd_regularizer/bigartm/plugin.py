"""What BigARTM, and the passes that we run around it, ask of a regularizer written in Python.

This module imports without BigARTM, so that a user's regularizer can be defined anywhere.
"""

import uuid
from typing import Any

import numpy as np

from svd_regularizer.bigartm.documents import DocumentSource
from svd_regularizer.bigartm.state import ModelState


class Plugin:
    """To BigARTM it is a `SmoothSparseThetaRegularizer` that names no real document."""

    tau: Any
    gamma: Any = None
    _name: str | None = None
    _given_documents: DocumentSource | None = None  # for batches that are not files
    _needs_exact_theta = True  # BigARTM's very θ is slower to cache than to infer again

    def _multiplier_for(self, state: ModelState) -> np.ndarray | None:
        """Return the weights of each document's topics in the next pass, if it sets any."""
        return None

    def _take_state(self, state: ModelState) -> None:
        """Note the model as a pass has left it."""

    def _lacks_topics(self, state: ModelState) -> bool:
        """Whether it can do nothing until it has seen the topics of a pass."""
        return False

    def _join(self, master: Any) -> None:
        """Add itself to the `Passes` of a model's master component."""
        raise NotImplementedError

    @property
    def name(self) -> str:
        """Its name among a BigARTM model's regularizers. By default a unique one is made up."""
        if self._name is None:
            self._name = f"{type(self).__name__}:{uuid.uuid4()}"
        return self._name

    @name.setter
    def name(self, name: str | None) -> None:
        self._name = name

    @property
    def _master(self) -> Any:
        return None  # the model holds the regularizer, which so stays easy to copy and to pickle

    @_master.setter
    def _master(self, master: Any) -> None:
        """`regularizers.add` assigns this, which is our one chance to join the model's passes."""
        if master is not None:
            self._join(master)

    @property
    def _tau(self) -> Any:
        """Where a stock regularizer keeps τ, which TopicNet sets directly."""
        return self.tau

    @_tau.setter
    def _tau(self, tau: Any) -> None:
        self.tau = tau
