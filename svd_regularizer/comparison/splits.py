"""Hiding ratings, items and users from training."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from svd_regularizer.data.corpus import Corpus, Items
from svd_regularizer.data.tables import as_index, find_columns
from svd_regularizer.data.users import with_every_user

_UNREAD_TEXTS, _MOST_UNREAD_TEXTS = 0.05, 1000
_NEW_ITEMS, _NEW_USERS, _HIDDEN_RATINGS = 0.2, 0.1, 0.2

WHOLE_MODEL = "model"  # stands in the split column beside figures that belong to no split


class TooFewRatings(ValueError):
    """Nothing is left to train on, or to test on."""


@dataclass(frozen=True)
class Task:
    """Hidden ratings, and the items that compete for a place in each user's list."""

    ratings: pd.DataFrame
    among: pd.Index
    # What probabilities are judged on: the ratings or, with likes alone, them and unrated items.
    pairs: pd.DataFrame


@dataclass(frozen=True)
class Split:
    items: Items  # for training: the new items' texts too
    ratings: pd.DataFrame  # for training
    users: pd.DataFrame  # every user, the new ones too
    unread: Items | None  # texts that no model sees, for perplexity
    tasks: dict[str, Task]


Splitter: TypeAlias = Callable[[Items, pd.DataFrame, pd.DataFrame | None, int], Split]


def split_at_random(
    items: Items, ratings: pd.DataFrame, users: pd.DataFrame | None, seed: int
) -> Split:
    """Hide whole items, whole users and a share of the other ratings of `parse_ratings`' table."""
    rng = np.random.default_rng(seed)
    # Shuffled, so that a model that ties gains nothing from a file sorted by popularity.
    order = rng.permutation(len(items))
    n_unread = min(int(_UNREAD_TEXTS * len(order)), _MOST_UNREAD_TEXTS)
    unread, items = items.take(order[:n_unread]), items.take(order[n_unread:])
    ratings = ratings[~ratings["item_id"].isin(_ids(unread))]
    item_ids, user_ids = _ids(items), as_index(ratings["user_id"].unique())
    new_item_ids = item_ids[rng.random(len(item_ids)) < _NEW_ITEMS]
    is_new_item = ratings["item_id"].isin(new_item_ids)
    is_new_user = ratings["user_id"].isin(user_ids[rng.random(len(user_ids)) < _NEW_USERS])
    is_hidden = rng.random(len(ratings)) < _HIDDEN_RATINGS

    # What is hidden here is not the future, so a model must not be told what is recent.
    train = ratings[~is_new_item & ~is_new_user & ~is_hidden].drop(
        columns="timestamp", errors="ignore"
    )
    is_known_user = ratings["user_id"].isin(train["user_id"])
    every_item_id = item_ids.union(as_index(train["item_id"].unique()), sort=False)
    old_item_ids = every_item_id.difference(new_item_ids, sort=False)
    is_old_item = ratings["item_id"].isin(old_item_ids)
    warm, cold = is_old_item & is_known_user & is_hidden, is_new_item & is_known_user
    hidden = {
        "warm items": (warm, old_item_ids),
        "new items": (cold, new_item_ids),
        "new users": (is_old_item & is_new_user, old_item_ids),
        "one list": (warm | cold, every_item_id),
    }
    tasks = _tasks(hidden, ratings, rng)
    if train.empty or not tasks:
        raise TooFewRatings(
            f"{len(ratings)} ratings are too few to hide some and train on the rest. "
            "A comparison needs a few hundred."
        )
    return Split(items, train, with_every_user(users, user_ids), unread, tasks)


def split_by_time(
    items: Items, ratings: pd.DataFrame, users: pd.DataFrame | None, seed: int
) -> Split:
    """Train on all that came before one moment, and hide what the same users rated after it."""
    rng = np.random.default_rng(seed)
    items = items.take(rng.permutation(len(items)))
    ratings = ratings[ratings["timestamp"].notna()]
    is_early = ratings["timestamp"].rank(method="max", pct=True) <= 1 - _HIDDEN_RATINGS
    train = ratings[is_early]
    among = _ids(items).union(as_index(train["item_id"].unique()), sort=False)
    later = ~is_early & ratings["user_id"].isin(train["user_id"]) & ratings["item_id"].isin(among)
    tasks = _tasks({"by time": (later, among)}, ratings, rng)
    if not tasks:
        raise TooFewRatings("No user of the first 80% of the ratings has a like in the last 20%.")
    user_ids = as_index(ratings["user_id"].unique())
    return Split(items, train, with_every_user(users, user_ids), None, tasks)


def _tasks(
    hidden: dict[str, tuple[pd.Series, pd.Index]], ratings: pd.DataFrame, rng: np.random.Generator
) -> dict[str, Task]:
    return {
        name: Task(ratings[chosen], among, _pairs(ratings[chosen], among, ratings, rng))
        for name, (chosen, among) in hidden.items()
        if ratings["rating"][chosen].any()
    }


def _pairs(
    hidden: pd.DataFrame, among: pd.Index, ratings: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """With no dislikes to tell from the likes, pair each like with a random unrated item."""
    if not ratings["rating"].all():
        return hidden
    drawn = hidden.assign(item_id=among[rng.integers(len(among), size=len(hidden))], rating=False)
    cells = [pd.MultiIndex.from_frame(table[["user_id", "item_id"]]) for table in (drawn, ratings)]
    return pd.concat([hidden, drawn[~cells[0].isin(cells[1])]], ignore_index=True)


def _ids(items: Items) -> pd.Index:
    if isinstance(items, Corpus):
        return items.item_ids
    return as_index(find_columns(items, "items", ["item_id"])["item_id"])
