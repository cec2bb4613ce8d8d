"""Those who like niche items, or old ones, do so again."""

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

_RATINGS_TO_TRUST_A_LEANING = 1
_FRESH_SHARE = 0.003  # of the log's span: items younger than this are all equally fresh


@dataclass(frozen=True)
class Leaning(HybridSignal):
    """The mean of a trait over the user's history, times the item's own, both standardised."""

    name = "leaning"

    fresh_age: Annotated[float, Saved("fresh_age")]  # in the timestamps' unit; 0 with no dates

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        times, has_dates = evidence.clock.times, not np.isnan(evidence.items["published"]).all()
        return cls(_FRESH_SHARE * float(np.ptp(times)) if has_dates and len(times) else 0.0)

    def list_terms(self) -> list[Term]:
        def leaning(trait: str) -> Term:
            def mean(history: History) -> Profile:
                looks = history.interactions.looks
                shares = scale_rows(looks, 1 / (row_sums(looks) + _RATINGS_TO_TRUST_A_LEANING))
                return Profile(shares, history.partners[trait])

            return Term(f"leaning to {trait}", "popularity", trait, 0.2, mean)

        return [leaning("popularity"), *([leaning("age")] if self.fresh_age else [])]

    def now(self, items: Rows, clock: Clock) -> Rows:
        # The count at the fit, since a like must not cost an item its niche readers.
        traits = {"popularity": np.log1p(items["n_fitted"])}
        if self.fresh_age:
            traits["age"] = np.log((clock.times[-1] - items["published"]).clip(0) + self.fresh_age)
        return {name: _standardised(trait, items["n_ratings"]) for name, trait in traits.items()}


def _standardised(trait: np.ndarray, n_ratings: np.ndarray) -> np.ndarray:
    """Return one column, whose mean over all ratings is 0. What is not known is 0 too."""
    is_known = ~np.isnan(trait)
    weights = n_ratings * is_known / max(1, n_ratings @ is_known)
    centred = np.where(is_known, trait - weights @ np.nan_to_num(trait), 0)
    return (centred / np.sqrt(1 + weights @ centred**2)).astype(np.float32)[:, None]
