"""BigARTM's usual regularizers. Each `tau` means what it means there."""

from collections.abc import Iterable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

Topics = Sequence[int | str] | int | str | None
Modalities = Sequence[str] | str | None


class StockRegularizer(BaseEstimator):
    """A strength, and the topics that it acts on."""

    def __init__(self, tau: float = 1.0, *, topics: Topics = None) -> None:
        self.tau = tau
        self.topics = topics

    def checked_tau(self) -> float:
        if not isinstance(self.tau, Real) or not abs(float(self.tau)) < 1e30:
            name = type(self).__name__
            raise ValueError(f"{name}'s tau must be a number within ±1e30; got {self.tau!r}.")
        return float(self.tau)

    def topic_mask(self, topic_names: Sequence[str]) -> np.ndarray:
        """Return whether it acts on each topic."""
        return self._mask("topics", self.topics, topic_names, by_number=True)

    def _mask(self, what: str, chosen: Any, names: Sequence[str], *, by_number: bool) -> np.ndarray:
        if chosen is None:
            return np.ones(len(names), bool)
        setting = f"{type(self).__name__}'s {what}"
        place_of: dict[Any, int] = {name: place for place, name in enumerate(names)}
        choices = ", ".join(map(repr, names[:5])) + ", …" * (len(names) > 5)
        if by_number:
            place_of |= {place: place for place in range(len(names))}
            choices = f"the numbers 0 to {len(names) - 1} or the names {choices}"
        mask = np.zeros(len(names), bool)
        is_several = isinstance(chosen, Iterable) and not isinstance(chosen, str)
        for entry in chosen if is_several else [chosen]:
            is_key = isinstance(entry, str | Integral) and not isinstance(entry, bool)
            if not is_key or entry not in place_of:
                raise ValueError(f"{setting} has {entry!r}, but the model has only {choices}.")
            mask[place_of[entry]] = True
        if not mask.any():
            raise ValueError(f"{setting} is empty. Name some, or pass None for all.")
        return mask


class PhiRegularizer(StockRegularizer):
    """A stock regularizer of `φ`, which can also be kept to some modalities."""

    def __init__(
        self, tau: float = 1.0, *, topics: Topics = None, modalities: Modalities = None
    ) -> None:
        super().__init__(tau, topics=topics)
        self.modalities = modalities

    def modality_mask(self, modality_names: Sequence[str]) -> np.ndarray:
        """Return whether it acts on each modality."""
        return self._mask("modalities", self.modalities, modality_names, by_number=False)


class SmoothSparseTheta(StockRegularizer):
    """Add `tau` to each `n_ta`, at every iteration on a document.

    Parameters
    ----------
    tau : float
        In tokens. Above zero it smooths `θ`, and below zero it makes `θ` sparse. A document whose
        every topic is taken away has a row of zeros, as in BigARTM.
    topics : topic numbers or names, optional
        By default, all.
    """


class SmoothSparsePhi(PhiRegularizer):
    """Add `tau` to each `n_wt`.

    Parameters
    ----------
    tau : float
        In tokens. Above zero it smooths `φ`, and below zero it makes `φ` sparse.
    topics : topic numbers or names, optional
        By default, all.
    modalities : modality names, optional
        By default, all.
    """


class DecorrelatePhi(PhiRegularizer):
    """Make topics differ: take `tau · φ_wt · Σ_s φ_ws` from `n_wt`, over the other `topics` `s`.

    Parameters
    ----------
    tau : float
        It multiplies two probabilities, so useful values are in the thousands or above.
    topics : topic numbers or names, optional
        By default, all.
    modalities : modality names, optional
        By default, all.
    """
