"""Those who like old items, or fresh ones, do so again."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import History
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import row_sums, scale_rows
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.terms import Profile, Term

_FRESH_SHARE = 0.003  # of the log's span: items younger than this are all equally fresh


@dataclass(frozen=True)
class Leaning(HybridSignal):
    """The mean log age of the items in a user's history, times the item's own."""

    name = "leaning"

    fresh_age: Annotated[float, Saved("fresh_age")]  # in the dates' unit

    @classmethod
    def fit(cls, evidence: Evidence) -> Self | None:
        if len(evidence.clock.times) < 2 or np.isnan(evidence.items["published"]).all():
            return None
        return cls(_FRESH_SHARE * float(np.ptp(evidence.clock.times)))

    def list_terms(self) -> list[Term]:
        return [Term(self.name, "popularity", "log_age", 0.2, _mean_log_age)]

    def now(self, items: Rows, clock: Clock) -> Rows:
        """Standardise log age over all ratings. An item with no date is at 0."""
        age = np.maximum(clock.times[-1] - items["published"], 0) / self.fresh_age
        is_dated = ~np.isnan(age)
        log_age = np.log1p(np.where(is_dated, age, 0), dtype=np.float32)
        counts = items["n_ratings"] * is_dated
        shares = (counts / max(1, counts.sum())).astype(np.float32)
        centred = (log_age - (shares * log_age).sum()) * is_dated
        return {"log_age": (centred / np.sqrt(1 + (shares * centred**2).sum()))[:, None]}


def _mean_log_age(history: History) -> Profile:
    looks = history.looks
    return Profile(scale_rows(looks, 1 / (row_sums(looks) + 1)), history.partners, "log_age")
