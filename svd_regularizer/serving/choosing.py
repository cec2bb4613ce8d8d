"""Reading `among`, `exclude` and `at`, which say what a list may hold."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.sparse import distinct
from svd_regularizer.data.tables import PAIR, find_columns, in_pandas, match_column
from svd_regularizer.data.values import to_times
from svd_regularizer.serving.listing import Choice
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.lookup import items_of, users_of, was_removed


def listed_users(model: LiveModel, user_ids: Any, among: Any) -> np.ndarray:
    """Return the distinct users to list for: by default all, or those in a table of pairs."""
    if user_ids is None and (pairs := _pairs(among, "among")) is not None:
        user_ids = pairs["user_id"].unique()
    if user_ids is None:
        return model.kept_users
    users = users_of(model).rows(user_ids)
    return pd.unique(users) if len(users) > 1 else users


def read_choice(model: LiveModel, users: np.ndarray | None, among: Any, exclude: Any) -> Choice:
    """`users` is None for someone who has no id. Unknown ids in `exclude` change nothing."""
    choice, items = Choice(), items_of(model)
    if (pairs := _pairs(among, "among")) is not None:
        rows = _offered(model, pairs["item_id"])
        choice = choice._replace(among=_by_user(model, users, pairs["user_id"], rows))
    elif among is not None:
        choice = choice._replace(among=among_rows(model, among))
    if (pairs := _pairs(exclude, "exclude")) is not None:
        rows = items.rows_if_known(pairs["item_id"])
        choice = choice._replace(closed=_by_user(model, users, pairs["user_id"], rows))
    elif exclude is not None:
        choice = choice._replace(closed_to_all=items.rows_if_known(exclude))
    return choice


def among_rows(model: LiveModel, among: Any) -> np.ndarray:
    if isinstance(in_pandas(among), pd.DataFrame):
        raise TypeError("among must be item ids here, not a table. Pass its item_id column.")
    rows = _offered(model, among)
    return distinct(rows[rows >= 0], model.items.n_rows)[0]


def _offered(model: LiveModel, item_ids: Any) -> np.ndarray:
    """Return rows, with −1 for removed items, as an index that offers them may lag behind."""
    items = items_of(model)
    if len(model.removed_items):
        item_ids = items.as_ids(item_ids)
        rows, is_kept = np.full(len(item_ids), -1), ~was_removed(model, item_ids)
        rows[is_kept] = items.rows(item_ids[is_kept])
        return rows
    return items.rows(item_ids)


def at_time(model: LiveModel, at: Any) -> LiveModel:
    if at is None:
        return model
    is_one = pd.api.types.is_scalar(at) and not isinstance(at, bool) and str(at).strip()
    times = to_times(pd.Series([at], name="at")) if is_one else pd.Series()
    if not times.count():
        raise ValueError(f"at must be one date or number, written as timestamps are; got {at!r}.")
    numbers = model.shared.schema.times.numbers(times)
    model.clock.check_unit(numbers)
    return model.at(float(numbers[0]))


def _pairs(given: Any, name: str) -> pd.DataFrame | None:
    table = None if given is None else in_pandas(given)
    if not isinstance(table, pd.DataFrame):
        return None
    if not match_column(table.columns, "user_id", name):
        raise ValueError(
            f"{name} is a table with no user_id column. Add one, or pass just its item_id column."
        )
    return find_columns(table, name, PAIR)


def _by_user(
    model: LiveModel, users: np.ndarray | None, user_ids: pd.Series, items: np.ndarray
) -> sp.csr_array:
    """Return listed users × items. Pairs of anyone else are left out."""
    if users is None:
        raise TypeError("A visitor has no id, so among and exclude must be item ids, not tables.")
    places = pd.Index(users).get_indexer(users_of(model).rows_if_known(user_ids))
    is_kept = (places >= 0) & (items >= 0)
    cells = places[is_kept], items[is_kept]
    return sp.csr_array((np.ones(is_kept.sum()), cells), (len(users), model.items.n_rows))
