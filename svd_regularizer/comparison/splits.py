"""Hiding ratings, items and users from training, at random or in time order."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.data.clock import replay_steps
from svd_regularizer.data.corpus import Corpus, Items
from svd_regularizer.data.tables import PAIR, as_index, find_columns
from svd_regularizer.data.times import TimeScale
from svd_regularizer.data.users import with_every_user
from svd_regularizer.data.values import to_times

_UNREAD_TEXTS, _MOST_UNREAD_TEXTS = 0.05, 1000
_NEW_ITEMS, _NEW_USERS = 0.2, 0.1
_N_WINDOWS, _N_PERIODS = 50, 10
CUT = 0.8  # the share of the ratings that models are fitted on

SPLITS = "by time", "by time, new users", "warm items", "new items", "new users"
BY_TIME, BY_TIME_NEW_USERS, WARM_ITEMS, NEW_ITEMS, NEW_USERS = SPLITS
WHOLE_MODEL = "model"  # stands in the split column beside figures that belong to no split


class TooFewRatings(ValueError):
    """Nothing is left to train on, or to test on."""


@dataclass(frozen=True)
class Task:
    """Hidden ratings, and the items that compete for a place in each user's list.

    In a replay a task is one window of the log.
    """

    # `user_id`, `item_id`, `rating` and `split`. With likes alone, unrated items are the dislikes.
    pairs: pd.DataFrame
    among: pd.Index
    period: int = 0
    items_before: pd.DataFrame | None = None  # given to the model before it is asked
    ratings_after: pd.DataFrame | None = None  # and after


@dataclass(frozen=True)
class Split:
    items: Items  # for training: in a random split, the new items' texts too
    ratings: pd.DataFrame  # for training
    users: pd.DataFrame  # every user, the new ones too
    tasks: list[Task]
    every_item: Items  # for a model that cannot add items later
    unread: Items | None = None  # texts that no model sees, for perplexity

    @property
    def has_dislikes(self) -> bool:
        return not self.ratings["rating"].all()

    @property
    def by_name(self) -> dict[str, Task]:
        """The tasks of a random split, by the names in `SPLITS`."""
        return {task.pairs["split"].iloc[0]: task for task in self.tasks}


@dataclass(frozen=True)
class AtRandom:
    """Hides whole items, whole users and a share of the other ratings."""

    cut: float = CUT

    def __call__(
        self, items: Items, ratings: pd.DataFrame, users: pd.DataFrame | None, seed: int
    ) -> Split:
        rng = np.random.default_rng(seed)
        # Shuffled, so that a model that ties gains nothing from a file sorted by popularity.
        order = rng.permutation(len(items))
        n_unread = min(int(_UNREAD_TEXTS * len(order)), _MOST_UNREAD_TEXTS)
        unread, items = items.take(order[:n_unread]), items.take(order[n_unread:])
        ratings = ratings[~ratings["item_id"].isin(ids_of(unread))]
        item_ids, user_ids = ids_of(items), as_index(ratings["user_id"].unique())
        new_item_ids = item_ids[rng.random(len(item_ids)) < _NEW_ITEMS]
        is_new_item = ratings["item_id"].isin(new_item_ids)
        is_new_user = ratings["user_id"].isin(user_ids[rng.random(len(user_ids)) < _NEW_USERS])
        is_hidden = rng.random(len(ratings)) < 1 - self.cut

        # What is hidden here is not the future, so a model must not be told what is recent.
        train = ratings[~is_new_item & ~is_new_user & ~is_hidden]
        train = train.drop(columns="timestamp", errors="ignore")
        is_known_user = ratings["user_id"].isin(train["user_id"])
        old_item_ids = _with_rated(item_ids, train).difference(new_item_ids, sort=False)
        is_old_item = ratings["item_id"].isin(old_item_ids)
        tasks = []
        for split, is_asked, among in (
            (WARM_ITEMS, is_old_item & is_known_user & is_hidden, old_item_ids),
            (NEW_ITEMS, is_new_item & is_known_user, new_item_ids),
            (NEW_USERS, is_old_item & is_new_user, old_item_ids),
        ):
            hidden = ratings[is_asked].assign(split=split)
            if hidden["rating"].any():
                tasks.append(Task(_pairs(hidden, among, len(among), ratings, rng), among))
        if train.empty or not tasks:
            raise TooFewRatings(
                f"{len(ratings)} ratings are too few to hide some and train on the rest. "
                "A comparison needs a few hundred."
            )
        return Split(items, train, with_every_user(users, user_ids), tasks, items, unread)


@dataclass(frozen=True)
class ByTime:
    """Trains on the start of the log, and replays the rest window by window."""

    cut: float = CUT

    def __call__(
        self, items: Items, ratings: pd.DataFrame, users: pd.DataFrame | None, seed: int
    ) -> Split:
        rng = np.random.default_rng(seed)
        items = items.take(rng.permutation(len(items)))
        ratings = ratings[ratings["timestamp"].notna()].sort_values("timestamp", kind="stable")
        if ratings.empty:
            raise TooFewRatings("No rating has a timestamp.")
        times, published = _on_one_clock(ratings, items)
        ends, steps = replay_steps(times, self.cut, _N_WINDOWS)
        train, log = ratings[steps == 0], ratings.assign(step=steps)

        # An item arrives when it is published, or with its first rating if that is earlier.
        first_rated = log.groupby("item_id")["step"].min().reindex(ids_of(items)).to_numpy(float)
        arrivals = np.fmin(ends.searchsorted(np.nan_to_num(published, nan=-np.inf)), first_rated)
        order = np.argsort(arrivals, kind="stable")
        items, arrivals = items.take(order), arrivals[order]
        early_items = items.take(np.flatnonzero(arrivals == 0))
        among = _with_rated(ids_of(early_items), train).union(ids_of(items), sort=False)
        n_out = len(among) - len(items) + arrivals.searchsorted(range(len(ends)), side="right")

        is_new_user = log["step"] == log.groupby("user_id")["step"].transform("min")
        log["split"] = np.where(is_new_user, BY_TIME_NEW_USERS, BY_TIME)
        later = log[(log["step"] > 0) & log["item_id"].isin(among)]
        if not train["rating"].any() or not later["rating"].any():
            raise TooFewRatings(
                f"A replay needs likes both in the first {self.cut:.0%} of the log and after it."
            )
        pairs = _pairs(later, among, n_out[later["step"]], ratings, rng).groupby("step")
        tasks, n_added = [], len(early_items)
        for step, window in later.groupby("step"):
            n_arrived = arrivals.searchsorted(step, side="right")
            new_items = None
            if n_arrived > n_added:  # dated now, or a model would take them for still to come
                new_items = items.take(np.arange(n_added, n_arrived))
                new_items = find_columns(new_items, "items", ["published"])
                new_items = new_items.assign(published=window["timestamp"].iloc[0])
            period, n_added = (step - 1) * _N_PERIODS // (len(ends) - 1), n_arrived
            task = Task(pairs.get_group(step), among[: n_out[step]], period, new_items)
            tasks.append(replace(task, ratings_after=window[ratings.columns]))
        users = with_every_user(users, as_index(ratings["user_id"].unique()))
        return Split(early_items, train, users, tasks, items)


Splitter = AtRandom | ByTime


def share_before(cut: Any, ratings: pd.DataFrame) -> float:
    """Return `cut` as a share of the ratings. It is a share already, or a time."""
    if isinstance(cut, float) and 0 < cut < 1:
        return cut
    if "timestamp" in ratings:
        timestamps = ratings["timestamp"].dropna()
        scale = TimeScale.learn(timestamps, None)
        with suppress(ValueError):  # that error would speak of a column
            time = scale.numbers(to_times(pd.Series([cut], name="cut")))[0]
            if 0 < (share := float(np.mean(scale.numbers(timestamps) < time))) < 1:
                return share
    raise ValueError(
        "cut must be the share of the ratings to train on, such as 0.8, or a time between their "
        f"first and last timestamps, such as 2024-12-31; got {cut!r}."
    )


def ids_of(items: Items) -> pd.Index:
    if isinstance(items, Corpus):
        return items.item_ids
    return as_index(find_columns(items, "items", ["item_id"])["item_id"])


def _with_rated(item_ids: pd.Index, ratings: pd.DataFrame) -> pd.Index:
    return item_ids.union(as_index(ratings["item_id"].unique()), sort=False)


def _on_one_clock(ratings: pd.DataFrame, items: Items) -> tuple[np.ndarray, np.ndarray]:
    """Return the ratings' times and the items' dates, which are NaN where they are not known."""
    published = pd.Series(np.nan, range(len(items)))
    if isinstance(items, pd.DataFrame):
        table = find_columns(items, "items", [], ["published"])
        published = to_times(table.get("published", published))
    scale = TimeScale.learn(ratings["timestamp"], published)
    return scale.numbers(ratings["timestamp"]), scale.numbers(published)


def _pairs(
    hidden: pd.DataFrame,
    item_ids: pd.Index,
    n_out: int | np.ndarray,
    ratings: pd.DataFrame,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """With no dislikes to tell from the likes, pair each with one of the first `n_out` items."""
    if not ratings["rating"].all():
        return hidden
    drawn = hidden.assign(item_id=item_ids[rng.integers(n_out, size=len(hidden))], rating=False)
    cells = [pd.MultiIndex.from_frame(table[PAIR]) for table in (drawn, ratings)]
    return pd.concat([hidden, drawn[~cells[0].isin(cells[1])]], ignore_index=True)
