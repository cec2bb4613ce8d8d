"""How often an item has been liked and rated of late, at several half-lives."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import Interactions
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import row_sums, with_values
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.signals.age import ages
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.signal import Change
from svd_regularizer.models.terms import Term

_N_HALF_LIVES = 4  # beside the count that never decays
# `log(1 + count / c)` for each `c` here can together make any rising curve of the log count.
_LIKES_THAT_TELL, _RATINGS_THAT_TELL = (0.2, 3, 30), 0.2
# In one more count, a brand-new item starts with ten ratings, which fade as it ages.
_HEAD_START, _FRESH_SHARE = 0.01, 0.001
_PRIOR = 0.5  # the slope in the log count, over all traits


@dataclass(frozen=True)
class RecentCounts(HybridSignal):
    """An item's counts are kept as they stood at `counted_at`, and decay when they are read."""

    name = "recent counts"

    decay_rates: Annotated[np.ndarray, Saved("decay_rates")]  # for each event; the last is 0
    has_dislikes: Annotated[bool, Saved("has_dislikes")]

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        n_events, n_items = evidence.clock.now, len(evidence.items["n_fitted"])
        n_decaying = _N_HALF_LIVES if evidence.clock.is_timed else 0
        half_lives = np.geomspace(np.sqrt(n_events) / 4, n_events / 4, n_decaying)
        rates = np.r_[np.log(2) / half_lives, 0].astype(np.float32)
        for name in "recent_likes", "recent_ratings":
            evidence.items[name] = np.zeros((n_items, len(rates)), np.float32)
        evidence.items["counted_at"] = np.zeros(n_items)
        return cls(rates, evidence.factors.explicit is not None)

    def list_terms(self) -> list[Term]:
        n_traits = len(self.decay_rates) * (
            len(_LIKES_THAT_TELL) + self.has_dislikes + self._is_timed
        )
        priors = (_PRIOR / n_traits,) * n_traits
        return [Term(self.name, "popularity", "log_counts", priors, is_uniform=True)]

    def record(self, items: Rows, change: Change, clock: Clock) -> Rows:
        counts = self._decayed(items, clock)
        for interactions, sign in (change.added, 1), (change.replaced, -1):
            if len(interactions.weights.data):
                counts += sign * self._counted(interactions, clock)
        likes, ratings = np.maximum(counts, 0).transpose(0, 2, 1).copy()
        counted_at = np.full(len(likes), clock.now)
        return {"recent_likes": likes, "recent_ratings": ratings, "counted_at": counted_at}

    def now(self, items: Rows, clock: Clock) -> Rows:
        likes, ratings = self._decayed(items, clock)
        scaled = [(likes, count) for count in _LIKES_THAT_TELL]
        scaled += [(ratings, _RATINGS_THAT_TELL)] * self.has_dislikes
        if self._is_timed:
            head_start = _HEAD_START / (ages(items, clock) / np.float32(clock.now) + _FRESH_SHARE)
            scaled.append((ratings + head_start, _HEAD_START))
        traits = np.empty((len(scaled), *likes.shape), np.float32)
        for block, (counts, unit) in zip(traits, scaled, strict=True):
            np.divide(counts, unit, out=block)
            block += 1
            np.log(block, out=block)
        return {"log_counts": traits.reshape(len(scaled) * len(likes), -1).T}

    @property
    def _is_timed(self) -> bool:
        return len(self.decay_rates) > 1

    def _decayed(self, items: Rows, clock: Clock) -> np.ndarray:
        """Return likes and ratings, each as rates × items: NumPy is slow on short rows."""
        counts = np.array([items["recent_likes"].T, items["recent_ratings"].T], order="C")
        counts *= _decay(clock.now - items["counted_at"], self.decay_rates[:, None])
        return counts

    def _counted(self, interactions: Interactions, clock: Clock) -> np.ndarray:
        """Return what some entries add to `_decayed`."""
        likes, ages = interactions.likes, clock.now - interactions.positions.data
        counts = np.zeros((2, len(self.decay_rates), likes.shape[0]), np.float32)
        for row, rate in enumerate(self.decay_rates):
            decay = _decay(ages, rate)
            counts[0, row] = row_sums(with_values(likes, likes.data * decay))
            counts[1, row] = row_sums(with_values(likes, decay))
        return counts


def _decay(ages: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """It stops at e⁻³⁰, which is nothing, as subnormal numbers would be slow."""
    return np.exp(np.maximum(np.minimum(-ages, 0, dtype=np.float32) * rates, -30))
