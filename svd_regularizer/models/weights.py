"""A term's weight: a factor for the user's situation times a factor for the item's."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

import numpy as np

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import History
from svd_regularizer.data.saved import Saved
from svd_regularizer.models.terms import Term

# The item's factor is a broken line in the log of its number of ratings.
ITEM_KNOTS = np.array([0, 2, 16, 128])
# The user's factor may change between each two of these lengths of history.
_HISTORY_LENGTHS = np.array([0, 1, 8, 64, 512])
_TYPICAL_LENGTH = 2  # the place among them at which that factor is one
_IDLE_SHARE = 0.01  # a user is half active when this share of all events came after their last
N_SITUATIONS = len(_HISTORY_LENGTHS)


def knot_shares() -> np.ndarray:
    """Return how much each knot counts at each number of ratings, from 0 to the last knot."""
    n_ratings = np.log1p(np.arange(ITEM_KNOTS[-1] + 1))
    lines = [np.interp(n_ratings, np.log1p(ITEM_KNOTS), peak) for peak in np.eye(len(ITEM_KNOTS))]
    return np.stack(lines, axis=1)


def situations(history: History, clock: Clock) -> np.ndarray:
    """Return users × situations: how short or long the history is, and how lately it grew."""
    sizes = history.interactions.sizes
    found = _BY_LENGTH.take(sizes, axis=0, mode="clip")
    if clock.is_timed:
        idle = np.maximum(clock.now - history.latest, 0) / clock.now
        found[:, -1] *= _IDLE_SHARE / (_IDLE_SHARE + idle)
    else:
        found[:, -1] = 0
    return found


def _by_length() -> np.ndarray:
    """Return `situations` for each length of history that tells, as if its user were active."""
    sizes, knots = np.arange(_HISTORY_LENGTHS[-1] + 1), np.log1p(_HISTORY_LENGTHS)
    passed = ((np.log1p(sizes)[:, None] - knots[:-1]) / np.diff(knots)).clip(0, 1)
    passed[:, :_TYPICAL_LENGTH] -= 1
    return np.column_stack([passed, sizes > 0])


_BY_LENGTH = _by_length()


@dataclass(frozen=True)
class Weights:
    """A column for each term, or for each of a term's traits."""

    by_item: Annotated[np.ndarray, Saved("by_item")]  # a row for each knot
    by_user: Annotated[np.ndarray, Saved("by_user")]  # a row of logs for each situation

    @classmethod
    def prior(cls, terms: list[Term]) -> "Weights":
        priors = np.hstack([term.prior for term in terms]).astype(float)
        return cls(np.tile(priors, (len(ITEM_KNOTS), 1)), np.zeros((N_SITUATIONS, len(priors))))

    @cached_property
    def item_table(self) -> np.ndarray:
        """The item's factors for each row of `knot_shares`."""
        return (knot_shares() @ self.by_item).astype(np.float32)

    def for_users(self, situations: np.ndarray) -> np.ndarray:
        return np.exp(situations @ self.by_user).astype(np.float32)
