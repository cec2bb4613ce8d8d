"""Someone who is known by their events alone, and of whom nothing is stored."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.data.events import SMALLEST_WEIGHT
from svd_regularizer.data.interactions import Events, History, Interactions
from svd_regularizer.data.tables import examples, find_columns, in_pandas
from svd_regularizer.data.users import parse_users
from svd_regularizer.models.query import Query
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.lookup import items_of


def visitor_query(model: LiveModel, history: Any, attributes: Mapping[str, Any] | None) -> Query:
    """`history` is item ids, oldest first, or a table of one person's ratings."""
    history = in_pandas([] if history is None else history)
    read = _rated if isinstance(history, pd.DataFrame) else _liked
    item_ids, weights, positions = read(model, history)
    items = items_of(model).rows_if_known(item_ids)
    if (items < 0).any():
        warnings.warn(
            f"The model does not know the item(s) {examples(item_ids[items < 0])} in this "
            "history, so they are left out.",
            stacklevel=3,
        )
    events = Events(np.zeros_like(items), items, weights, positions).keep(items >= 0)
    interactions = Interactions.of(_totals(events), (1, model.items.n_rows))
    scorer, own = model.shared.scorer, model.blank_user
    if attributes:
        clustering = model.shared.schema.clustering
        table = parse_users(pd.DataFrame([{**attributes, "user_id": 0}]))
        clustering.check_columns(table)
        own = {**own, "levels": clustering.one_hot(table)}
    gathered = History.gather(interactions, own, model.items_now)
    fitted = {**own, **scorer.fit_users(gathered, for_lists=True)}
    return Query(scorer.lists, gathered.with_own(fitted), model.clock)


def _liked(model: LiveModel, history: Any) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    """A model that saw no order in its ratings has no use for the order of these."""
    item_ids, clock = items_of(model).as_ids(history), model.clock
    positions = clock.now + np.arange(len(item_ids)) * float(clock.is_timed)
    return item_ids, np.ones(len(item_ids), np.float32), positions


def _rated(model: LiveModel, history: pd.DataFrame) -> tuple[pd.Index, np.ndarray, np.ndarray]:
    if not len(history):
        return _liked(model, [])
    table = find_columns(history, "history", ["item_id"], ["user_id"])
    if "user_id" in table and table["user_id"].nunique() > 1:
        raise ValueError(
            f"history holds the ratings of several users: {examples(table['user_id'].unique())}. "
            "Pass one person's."
        )
    ratings = model.shared.schema.parse_later(table.assign(user_id=0))
    return ratings.item_ids[ratings.items], ratings.weights, model.clock.after(ratings.times)[1]


def _totals(events: Events) -> Events:
    """Add up the events on each item, at the position of the last."""
    items, places = np.unique(events.items, return_inverse=True)
    weights = np.bincount(places, events.weights, len(items)).astype(np.float32)
    positions = np.zeros(len(items))
    np.maximum.at(positions, places, events.positions)
    weights[weights == 0] = -SMALLEST_WEIGHT
    return Events(np.zeros_like(items), items, weights, positions)
