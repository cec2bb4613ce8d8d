"""Taking items and users out of a model in service."""

from dataclasses import replace

import numpy as np

from svd_regularizer.data.rows import Selection
from svd_regularizer.models.scorer import needs_refit
from svd_regularizer.models.signal import Change
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.lookup import fingerprints
from svd_regularizer.serving.store import Store
from svd_regularizer.serving.updates import refit_items, refit_users, tidied

_FEWEST_REMEMBERED = 1000


def without_items(model: LiveModel, items: np.ndarray) -> LiveModel:
    """Return the model without these distinct items, and with their raters fitted to the rest."""
    if len(items) + model.n_stale >= model.items.n_rows and len(items) == len(model.kept_items):
        raise ValueError("That would remove every item. Add the new ones first.")
    model = model.with_raters()
    assert model.raters is not None
    by_item = model.raters.take(items, model.users.n_rows)
    raters = np.unique(by_item.weights.indices)
    histories = model.interactions(raters)
    histories = histories.keep(~np.isin(histories.weights.indices, items))
    removed = np.concatenate([model.removed_items, fingerprints(model.item_ids[items])])
    model = replace(
        model,
        items=_blanked(model.items, items),
        users=model.users.with_rows(raters, histories._asdict()),
        raters=model.raters.without(items, by_item),
        removed_items=removed[-max(_FEWEST_REMEMBERED, model.items.n_rows) :],
        n_stale=model.n_stale + len(items),
    )
    return tidied(refit_users(model, raters))


def without_users(model: LiveModel, users: np.ndarray) -> LiveModel:
    """Return the model without these distinct users, whose ratings no longer count for any item."""
    model = model.with_raters()
    assert model.raters is not None
    events = model.interactions(users).events()
    rated, by_item = events._replace(users=users[events.users]).by_item(model.users.n_rows)
    change = Change(by_item.emptied(), by_item)
    counted = model.shared.scorer.record(Selection(model.items, rated), change, model.clock)
    model = replace(
        model,
        items=model.items.with_rows(rated, counted),
        users=_blanked(model.users, users),
        raters=model.raters.without(rated, by_item),
        n_stale=model.n_stale + len(users),
    )
    is_moved = needs_refit(counted["n_ratings"] + by_item.sizes, by_item.sizes)
    return tidied(refit_items(model, rated[is_moved]))


def _blanked(store: Store, rows: np.ndarray) -> Store:
    return store.with_rows(rows, store.blank(len(rows)) | {"is_removed": np.ones(len(rows), bool)})
