"""The interface of a signal: one source of evidence on who likes what."""

from typing import ClassVar, NamedTuple

import numpy as np

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import History, Interactions
from svd_regularizer.data.rows import Rows
from svd_regularizer.models.terms import Term


class Change(NamedTuple):
    """What has just happened to some items, as items × users."""

    added: Interactions
    replaced: Interactions  # the entries that stood in the same cells before

    @classmethod
    def of_new(cls, added: Interactions) -> "Change":
        return cls(added, added.emptied())


class Signal:
    """A frozen dataclass of shared parameters, whose `Saved` fields go into the model file.

    What it knows of each user or item lies in the model's two tables, as named rows that start at
    zero. Each method below returns some of those rows, and changes nothing.
    """

    name: ClassVar[str]  # in the model file

    def list_terms(self) -> list[Term]:
        """Return its terms in the log of the rate at which a user likes an item."""
        return []

    def opinion_terms(self) -> list[Term]:
        """Return its terms in the log odds that a rating is a like."""
        return []

    def describe(self, items: Rows) -> Rows:
        """Return what follows from the items' content and from earlier signals' rows."""
        return {}

    def record(self, items: Rows, change: Change, clock: Clock) -> Rows:
        """Return the items' running totals after a change."""
        return {}

    def fit_users(self, history: History) -> Rows:
        return {}

    def fit_items(self, raters: History) -> Rows:
        return {}

    def now(self, items: Rows, clock: Clock) -> Rows:
        """Return, for all items, the traits that change as time passes. They are never stored."""
        return {}

    def factor_rows(self) -> str | None:
        """Name any rows of its own that show which users choose an item."""
        return None

    def meaning(self, items: Rows, one: Rows) -> np.ndarray | None:
        """Return how near each item's content is to `one`'s, up to 1, whatever their words."""
        return None

    def wording(self, items: Rows, one: Rows) -> np.ndarray | None:
        """Return how much of each item's wording is also `one`'s, up to 1."""
        return None
