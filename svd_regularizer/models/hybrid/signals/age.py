"""An item's exposure: how many events have passed since it appeared."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import rows_of_entries
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.signal import Change
from svd_regularizer.models.terms import Term

# Shares of the log at which age starts to tell. Only a replay can see the shorter ones.
_SCALES, _SCALES_IN_A_REPLAY = (0.02, 0.2), (0.0001, 0.001, 0.01, 0.1, 1)
_PRIOR = 0.5  # over all scales: twice the exposure for the same count is a lower rate


@dataclass(frozen=True)
class Age(HybridSignal):
    name = "age"

    scales: Annotated[np.ndarray, Saved("scales")]  # in events

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        clock = evidence.clock
        shares = np.array(_SCALES_IN_A_REPLAY if clock.is_timed else _SCALES)
        return cls((1 + shares * clock.now).astype(np.float32))

    def list_terms(self) -> list[Term]:
        priors = (_PRIOR / len(self.scales),) * len(self.scales)
        return [Term(self.name, "popularity", "youth", priors, is_uniform=True)]

    def record(self, items: Rows, change: Change, clock: Clock) -> Rows:
        """Where there are timestamps, an item is as old as its first rating, or older."""
        if not clock.is_timed:
            return {}
        born, positions = births(items, clock), change.added.positions
        np.fmin.at(born, rows_of_entries(positions), positions.data)
        return {"born": born}

    def now(self, items: Rows, clock: Clock) -> Rows:
        scales, oldest = self.scales[:, None], np.float32(clock.now)
        return {"youth": np.log((oldest + scales) / (ages(items, clock) + scales)).T}


def ages(items: Rows, clock: Clock) -> np.ndarray:
    """An item whose birth is not known is as old as the log."""
    return np.maximum(clock.now - np.fmax(births(items, clock), 0), 0).astype(np.float32)


def births(items: Rows, clock: Clock) -> np.ndarray:
    """Return when each item appeared. One that was not yet out when it came may be out by now."""
    born = items["born"].copy()
    awaited = np.flatnonzero(np.isinf(born))
    if len(awaited):
        born[awaited] = clock.position_of(items["published"][awaited])
    return born
