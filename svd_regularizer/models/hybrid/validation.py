"""Validation splits inside the training ratings."""

from dataclasses import dataclass

import numpy as np

from svd_regularizer.data.clock import Clock, replay_steps
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.sparse import ratings_per_item, rows_of_entries

# A replay covers the later half of the log, or as much as is enough to fit some hundred weights.
_REPLAYED_SHARE, _MOST_REPLAYED, _N_WINDOWS = 0.5, 100_000, 100
_LATE_ITEMS, _LATE_USERS, _HIDDEN_RATINGS = 0.25, 0.1, 0.1
_LEAST_SHARE = 0.02  # of its ratings that a late user or item keeps, if it keeps any
# On small data a few popular items sway one random split, so there are several, within a budget.
_ITEM_BUDGET, _RATING_BUDGET = 24_000, 1_500_000


@dataclass(frozen=True)
class Split:
    """The order in which a trial model meets the ratings.

    It is fitted on those of step 0. It is asked about each later step's ratings, and then learns
    them as it would learn updates. Those of a step that has no clock are left out.
    """

    steps: np.ndarray  # for each rating
    clocks: list[Clock]  # after each step
    born: np.ndarray
    log_exposure: np.ndarray  # of each item to the traffic that the model is asked about


def validation_splits(data: Dataset, max_splits: int, rng: np.random.Generator) -> list[Split]:
    """Return a replay where there are timestamps, and else random splits; none for tiny data."""
    splits = [_replay(data)] if data.clock.is_timed else _random_splits(data, max_splits, rng)
    return [split for split in splits if _is_usable(split, data.interactions.weights.data > 0)]


def _replay(data: Dataset) -> Split:
    positions, clock = data.interactions.positions.data, data.clock
    start = 1 - min(_REPLAYED_SHARE, _MOST_REPLAYED / len(positions))
    ends, steps = replay_steps(positions, start, _N_WINDOWS)
    clocks = [clock.rewound_to(end) for end in ends]
    return Split(steps.astype(np.int8), clocks, data.items["born"], np.zeros(len(data.corpus)))


def _random_splits(data: Dataset, max_splits: int, rng: np.random.Generator) -> list[Split]:
    """In each split some items and users keep only a part of their ratings, and most of them none.

    So the weights meet every exposure and every length of history.
    """
    ratings, clock = data.interactions.weights, data.clock
    n_users, n_items = ratings.shape
    n_rated = int(np.count_nonzero(ratings_per_item(ratings)))
    most = min(max_splits, int(1 / _LATE_ITEMS))  # no item is late twice
    n_splits = max(1, min(most, _ITEM_BUDGET // n_rated, _RATING_BUDGET // ratings.nnz))
    late_item_in = rng.random(n_items) // min(_LATE_ITEMS, _ITEM_BUDGET / n_rated)
    late_user_in = rng.random(n_users) // min(_LATE_USERS, _ITEM_BUDGET / n_users)
    users, items = rows_of_entries(ratings), ratings.indices
    exposure = clock.now - np.nan_to_num(data.items["born"])

    def split(number: int) -> Split:
        is_late_item, is_late_user = late_item_in == number, late_user_in == number
        item_shares = np.where(is_late_item, _late_shares(n_items, rng), 1)
        user_shares = np.where(is_late_user, _late_shares(n_users, rng), 1)
        known_shares = item_shares * (1 - _HIDDEN_RATINGS)
        is_asked = rng.random(ratings.nnz) >= known_shares[items]
        is_dropped = ~is_asked & (rng.random(ratings.nnz) >= user_shares[users])
        steps = np.select([is_dropped, is_asked], [2, 1], 0).astype(np.int8)
        log_exposure = np.log((1 - known_shares) / _HIDDEN_RATINGS * (exposure + 1) / clock.now)
        return Split(steps, [clock] * 2, clock.now - item_shares * exposure, log_exposure)

    return [split(number) for number in range(n_splits)]


def _late_shares(size: int, rng: np.random.Generator) -> np.ndarray:
    """Most get nothing, and a quarter a share that is even on a log scale."""
    return _LEAST_SHARE ** rng.random(size) * (rng.random(size) < 0.25)


def _is_usable(split: Split, is_like: np.ndarray) -> bool:
    """A trial model needs each kind of rating that the real one has."""
    shown = is_like[split.steps == 0]
    return bool(shown.any() and shown.all() == is_like.all() and len(split.clocks) > 1)
