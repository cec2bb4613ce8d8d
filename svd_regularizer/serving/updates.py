"""Adding items, users and ratings to a model in service, with no refit of the rest."""

from dataclasses import replace

import numpy as np
import pandas as pd

from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.events import SMALLEST_WEIGHT
from svd_regularizer.data.ids import new_ids, rows_of, textless_ids
from svd_regularizer.data.interactions import Events, History, Interactions
from svd_regularizer.data.rows import Selection
from svd_regularizer.data.schema import LaterRatings
from svd_regularizer.data.sparse import grown_to, has_entries, used_columns
from svd_regularizer.data.tables import examples
from svd_regularizer.models.model import check_finite
from svd_regularizer.models.scorer import needs_refit
from svd_regularizer.models.signal import Change
from svd_regularizer.serving.grown_ids import with_ids
from svd_regularizer.serving.live import LiveModel, take_interactions


def with_items(model: LiveModel, texts: Corpus, columns: pd.DataFrame) -> LiveModel:
    """Return the model with more items. `columns` is what `parse_items` returned for them.

    An item that is known by its ratings alone gains its text, and keeps its age.
    """
    n_known = len(model.item_ids)
    model = _with_room_for_items(model, new_ids(model.item_ids, texts.item_ids, "item"))
    rows = rows_of(model.item_ids, texts.item_ids)
    before = Selection(model.items, rows)
    repeated = texts.item_ids[has_entries(before["counts"])]
    if len(repeated):
        raise ValueError(
            f"The model already has a text for the item(s) {examples(repeated)}. Leave them "
            "out, or fit again to change a text."
        )
    from svd_regularizer.engines.em import infer_topics  # it loads Numba

    shared, schema = model.shared, model.shared.schema
    words, counts = used_columns(texts.counts)
    theta = infer_topics(counts, shared.inference_phi[words], shared.inference_iterations)
    content = {"counts": texts.counts, "theta": theta}
    content |= schema.item_columns.read(columns, texts.item_ids, schema.times)
    dated = model.clock.position_of(content["published"])
    arrived = np.where(np.isnan(dated), model.clock.now, dated)
    content["born"] = np.where(rows < n_known, np.minimum(before["born"], arrived), arrived)
    content |= shared.scorer.describe(content)
    check_finite(content)
    model = replace(model, items=model.items.with_rows(rows, content))
    return _refit_items(model, rows[before["n_ratings"] > 0])


def with_ratings(model: LiveModel, ratings: LaterRatings, users: pd.DataFrame) -> LiveModel:
    """Return the model with more ratings, from `Schema.parse_later`, and with users' attributes."""
    textless = textless_ids(model.item_ids, ratings.item_ids)
    if len(textless):
        vocabulary = model.shared.vocabulary
        no_words = grown_to(vocabulary.counts[:0], (len(textless), len(vocabulary.words)))
        model = with_items(model, vocabulary.with_counts(no_words, textless), pd.DataFrame())
    for ids in ratings.user_ids, users.index:
        user_ids = with_ids(model.user_ids, new_ids(model.user_ids, ids, "user"))
        model = replace(model, user_ids=user_ids, users=model.users.grown_to(len(user_ids)))
    changed_users, changed_items = rows_of(model.user_ids, users.index), np.zeros(0, int)
    if len(users.columns):
        earlier = Selection(model.users, changed_users)["levels"]
        levels = {"levels": model.shared.schema.clustering.overlay(earlier, users)}
        model = replace(model, users=model.users.with_rows(changed_users, levels))
    if len(ratings.users):
        model, raters, changed_items = _with_events(model.with_raters(), ratings)
        changed_users = np.union1d(changed_users, raters)
    return _refit_items(_refit_users(model, changed_users), changed_items)


def _with_events(
    model: LiveModel, ratings: LaterRatings
) -> tuple[LiveModel, np.ndarray, np.ndarray]:
    """Return the model with the events stored and counted, and the users and items to refit."""
    assert model.raters is not None
    schema, n_users, n_items = model.shared.schema, len(model.user_ids), len(model.item_ids)
    clock, positions = model.clock.after(ratings.times)
    cells = (
        rows_of(model.user_ids, ratings.user_ids).astype(np.int32)[ratings.users],
        rows_of(model.item_ids, ratings.item_ids).astype(np.int32)[ratings.items],
    )
    order = np.lexsort(cells[::-1])  # the order of the entries in a matrix of them
    events = Events(*cells, ratings.weights, positions).keep(order)
    raters, added = events.by_user(n_items)
    earlier = take_interactions(model.users, raters, n_items)
    places = added.places_in(earlier)
    is_repeat = places >= 0
    old = earlier.events().keep(places[is_repeat])._replace(users=events.users[is_repeat])

    # With no event weights, a dislike can only have been a rating, which a like overrules.
    adds_up = ~ratings.is_rating[order][is_repeat]
    adds_up &= (old.weights > 0) | (schema.event_weights is not None)
    totals = events.weights[is_repeat] + old.weights * adds_up
    events.weights[is_repeat] = np.where(totals == 0, -SMALLEST_WEIGHT, totals)
    events.positions[is_repeat] = np.maximum(events.positions[is_repeat], old.positions)

    rated, by_item = events.by_item(n_users)
    swapped = old._replace(users=rated.searchsorted(old.items), items=old.users)
    change = Change(by_item, Interactions.of(swapped, by_item.weights.shape))
    counted = model.shared.scorer.record(Selection(model.items, rated), change, clock)
    histories = events.by_user(n_items)[1].laid_over(earlier)
    model = replace(
        model,
        items=model.items.with_rows(rated, counted),
        users=model.users.with_rows(raters, histories._asdict()),
        raters=model.raters.with_rows(rated, by_item),
        clock=clock,
    )
    return model, raters, rated[needs_refit(counted["n_ratings"], by_item.sizes)]


def _with_room_for_items(model: LiveModel, item_ids: pd.Index) -> LiveModel:
    ids = with_ids(model.item_ids, item_ids)
    raters = model.raters and model.raters.grown_to(len(ids))
    return replace(model, item_ids=ids, items=model.items.grown_to(len(ids)), raters=raters)


def _refit_users(model: LiveModel, users: np.ndarray) -> LiveModel:
    if not len(users):
        return model
    fitted = model.shared.scorer.fit_users(model.history(users, model.items))
    check_finite(fitted)
    return replace(model, users=model.users.with_rows(users, fitted))


def _refit_items(model: LiveModel, items: np.ndarray) -> LiveModel:
    if not len(items):
        return model
    model = model.with_raters()
    assert model.raters is not None
    interactions = model.raters.take(items, len(model.user_ids))
    raters = History.gather(interactions, Selection(model.items, items), model.users)
    fitted = model.shared.scorer.fit_items(raters)
    check_finite(fitted)
    return replace(model, items=model.items.with_rows(items, fitted))
