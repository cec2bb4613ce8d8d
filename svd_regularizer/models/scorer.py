"""The signals and their weights: all that turns rows and histories into scores."""

from collections import ChainMap
from collections.abc import Callable, Sequence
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


class Scorer:
    """Each method gathers what the method of that name returns in every `Signal`.

    `lists` is the score behind `recommend`, and `likes` the log odds behind `predict_proba`.
    """

    def __init__(self, signals: list[Signal], weights: Sequence[Weights] | None = None) -> None:
        """`weights` are those of `lists` and of `likes`. By default they are the priors."""
        terms = terms_of(signals)
        self.signals = signals
        self.factor_rows = next(filter(None, (signal.factor_rows() for signal in signals)), None)
        self._listing = {signal.name for signal in signals if signal.list_terms()}
        list_weights, like_weights = weights or map(Weights.prior, terms)
        # A list goes by the ratings at the fit, so that a like never takes a term's weight away.
        self.lists = Formula(terms[0], list_weights, "n_fitted")
        self.likes = Formula(terms[1], like_weights, "n_ratings")

    def describe(self, items: Rows) -> Rows:
        found: dict[str, Matrix] = {}
        for signal in self.signals:
            found |= signal.describe(ChainMap(found, items))  # type: ignore[arg-type]
        return found

    def record(self, items: Rows, change: Change, clock: Clock) -> Rows:
        n_ratings = items["n_ratings"] + change.added.sizes - change.replaced.sizes
        totals = self._gathered(lambda signal: signal.record(items, change, clock))
        return {**totals, "n_ratings": n_ratings}

    def fit_users(self, history: History, for_lists: bool = False) -> Rows:
        """With `for_lists`, signals that only `likes` uses are left out."""
        return self._gathered(
            lambda signal: (
                {} if for_lists and signal.name not in self._listing else signal.fit_users(history)
            )
        )

    def fit_items(self, raters: History) -> Rows:
        return self._gathered(lambda signal: signal.fit_items(raters))

    def now(self, items: Rows, clock: Clock) -> Rows:
        one = np.ones((len(items["n_ratings"]), 1), np.float32)  # the item side of a constant
        return {"one": one, **self._gathered(lambda signal: signal.now(items, clock))}

    def meaning(self, items: Rows, one: Rows) -> np.ndarray:
        return _mean_of([signal.meaning(items, one) for signal in self.signals])

    def similarity(self, items: Rows, one: Rows) -> np.ndarray:
        """Return how alike each item's content is to `one`'s, in meaning and in wording."""
        return _mean_of([self.meaning(items, one), *(s.wording(items, one) for s in self.signals)])

    def __reduce__(self) -> tuple[Any, ...]:
        """The terms' functions cannot be pickled, so they are made again."""
        return Scorer, (self.signals, (self.lists.weights, self.likes.weights))

    def _gathered(self, rows_of: Callable[[Signal], Rows]) -> Rows:
        return {name: rows for signal in self.signals for name, rows in rows_of(signal).items()}


def _mean_of(values: list[np.ndarray | None]) -> np.ndarray:
    return np.mean([found for found in values if found is not None], axis=0)


def needs_refit(n_ratings: np.ndarray, n_changed: np.ndarray) -> np.ndarray:
    """Return whether items' ratings have changed enough to move their parameters."""
    before, after = (np.log1p(n) // _GROWTH_TO_REFIT for n in (n_ratings - n_changed, n_ratings))
    return after > before


def terms_of(signals: list[Signal]) -> tuple[list[Term], list[Term]]:
    """With no dislikes there is no opinion, and the list's terms serve for probabilities too."""
    lists = [term for signal in signals for term in signal.list_terms()]
    return lists, [term for signal in signals for term in signal.opinion_terms()] or lists
