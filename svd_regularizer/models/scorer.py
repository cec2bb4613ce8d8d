"""The signals and their weights: all that turns rows and histories into scores."""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import History
from svd_regularizer.data.rows import Matrix, Rows
from svd_regularizer.models.query import Formula
from svd_regularizer.models.signal import Change, Signal
from svd_regularizer.models.terms import Term
from svd_regularizer.models.weights import Weights

# An item with many ratings is fitted again once their number has grown by this share.
_GROWTH_TO_REFIT = 0.01


@dataclass(frozen=True)
class Scorer:
    """Each method gathers what the method of that name returns in every `Signal`."""

    signals: list[Signal]
    list_weights: Weights
    like_weights: Weights

    @classmethod
    def with_priors(cls, signals: list[Signal]) -> "Scorer":
        return cls(signals, *map(Weights.prior, _terms(signals)))

    @cached_property
    def lists(self) -> Formula:
        """The score behind `recommend`."""
        return Formula(_terms(self.signals)[0], self.list_weights)

    @cached_property
    def likes(self) -> Formula:
        """The log odds behind `predict_proba`."""
        return Formula(_terms(self.signals)[1], self.like_weights)

    def describe(self, items: dict[str, Matrix]) -> Rows:
        found: dict[str, Matrix] = {}
        for signal in self.signals:
            found |= signal.describe(ChainMap(found, items))
        return found

    def record(self, items: Rows, change: Change, clock: Clock) -> Rows:
        n_ratings = items["n_ratings"] + change.added.sizes - change.replaced.sizes
        totals = self._gathered(lambda signal: signal.record(items, change, clock))
        return {**totals, "n_ratings": n_ratings}

    def fit_users(self, history: History) -> Rows:
        return self._gathered(lambda signal: signal.fit_users(history))

    def fit_items(self, raters: History) -> Rows:
        return self._gathered(lambda signal: signal.fit_items(raters))

    def now(self, items: Rows, clock: Clock) -> Rows:
        one = np.ones((len(items["n_ratings"]), 1), np.float32)  # the item side of a constant
        return {"one": one, **self._gathered(lambda signal: signal.now(items, clock))}

    def similarity(self, items: Rows, one: Rows) -> np.ndarray:
        found = [signal.similarity(items, one) for signal in self.signals]
        return np.mean([alike for alike in found if alike is not None], axis=0)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the formulas, whose functions cannot be pickled."""
        return {name: part for name, part in vars(self).items() if not isinstance(part, Formula)}

    def _gathered(self, rows_of: Callable[[Signal], Rows]) -> Rows:
        return {name: rows for signal in self.signals for name, rows in rows_of(signal).items()}


def needs_refit(n_ratings: np.ndarray, n_changed: np.ndarray) -> np.ndarray:
    """Return whether items' ratings have changed enough to move their parameters."""
    before, after = (np.log1p(n) // _GROWTH_TO_REFIT for n in (n_ratings - n_changed, n_ratings))
    return after > before


def _terms(signals: list[Signal]) -> tuple[list[Term], list[Term]]:
    """With no dislikes there is no opinion, and the list's terms serve for probabilities too."""
    lists = [term for signal in signals for term in signal.list_terms()]
    return lists, [term for signal in signals for term in signal.opinion_terms()] or lists
