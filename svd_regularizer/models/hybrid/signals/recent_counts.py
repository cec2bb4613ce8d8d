"""How often an item has been liked and rated of late, at several half-lives."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import Interactions
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import with_values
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
        likes, ratings = self._decayed(items, clock)
        for interactions, sign in (change.added, 1), (change.replaced, -1):
            more_likes, more_ratings = self._counted(interactions, clock)
            likes += sign * more_likes
            ratings += sign * more_ratings
        return {
            "recent_likes": likes.clip(0),
            "recent_ratings": ratings.clip(0),
            "counted_at": np.full(len(likes), clock.now),
        }

    def now(self, items: Rows, clock: Clock) -> Rows:
        likes, ratings = self._decayed(items, clock)
        scaled = [likes / count for count in _LIKES_THAT_TELL]
        scaled += [ratings / _RATINGS_THAT_TELL] * self.has_dislikes
        if self._is_timed:
            head_start = _HEAD_START / (ages(items, clock) / np.float32(clock.now) + _FRESH_SHARE)
            scaled.append((ratings + head_start[:, None]) / _HEAD_START)
        return {"log_counts": np.log(1 + np.hstack(scaled))}

    @property
    def _is_timed(self) -> bool:
        return len(self.decay_rates) > 1

    def _decayed(self, items: Rows, clock: Clock) -> tuple[np.ndarray, np.ndarray]:
        decay = _decay((clock.now - items["counted_at"])[:, None], self.decay_rates)
        return items["recent_likes"] * decay, items["recent_ratings"] * decay

    def _counted(self, interactions: Interactions, clock: Clock) -> np.ndarray:
        """Return the decayed likes and ratings of each row."""
        likes, ages = interactions.likes, clock.now - interactions.positions.data
        counts = np.zeros((2, likes.shape[0], len(self.decay_rates)), np.float32)
        for column, rate in enumerate(self.decay_rates if likes.nnz else ()):
            decay = _decay(ages, rate)
            counts[0, :, column] = with_values(likes, likes.data * decay).sum(axis=1)
            counts[1, :, column] = with_values(likes, decay).sum(axis=1)
        return counts


def _decay(ages: np.ndarray, rates: np.ndarray) -> np.ndarray:
    """It stops at e⁻³⁰, which is nothing, as subnormal numbers would be slow."""
    return np.exp(np.maximum(np.minimum(-ages, 0, dtype=np.float32) * rates, -30))
