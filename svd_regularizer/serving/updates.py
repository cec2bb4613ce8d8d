"""Adding items, users and ratings to a model in service, with no refit of the rest."""

import warnings
from collections import ChainMap
from dataclasses import replace

import numpy as np
import pandas as pd

from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.events import SMALLEST_WEIGHT
from svd_regularizer.data.ids import new_ids, rows_of, textless_ids
from svd_regularizer.data.interactions import Events, History, Interactions
from svd_regularizer.data.rows import Selection
from svd_regularizer.data.schema import LaterRatings
from svd_regularizer.data.sparse import grown_to
from svd_regularizer.data.tables import examples
from svd_regularizer.models.model import check_finite
from svd_regularizer.models.scorer import needs_refit
from svd_regularizer.models.signal import Change
from svd_regularizer.serving.content import read_content, topics_of
from svd_regularizer.serving.grown_ids import with_ids
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.lookup import was_removed

_STALE_SHARE = 0.125  # of all users and items, at which the tables are written anew


def with_items(
    model: LiveModel, texts: Corpus, columns: pd.DataFrame, replaces: bool = False
) -> LiveModel:
    """Return the model with more items. `columns` is what `parse_items` returned for them.

    An item that is already known keeps its ratings and its age, and its date if it has no new one.
    """
    n_known = len(model.item_ids)
    model = _with_room_for_items(model, new_ids(model.item_ids, texts.item_ids, "item"))
    rows = rows_of(model.item_ids, texts.item_ids)
    before = Selection(model.items, rows)
    had_text = before["n_words"] > 0
    if had_text.any() and not replaces:
        raise ValueError(
            f"The model already has a text for the item(s) {examples(texts.item_ids[had_text])}. "
            "Leave them out, or to correct them, pass replace=True (--replace)."
        )
    words = pd.Index(texts.rare.words, dtype=object)
    rare_words = with_ids(model.rare_words, words[rows_of(model.rare_words, words) < 0])
    content = read_content(model.shared, rare_words, texts, columns)
    content["doc_topic"] = topics_of(model.shared, texts.counts)

    was_known = (rows < n_known) & ~before["is_removed"]
    dated = model.clock.position_of(content["published"])
    arrived = np.where(np.isnan(dated), model.clock.now, dated)
    content["born"] = np.where(was_known, np.minimum(before["born"], arrived), arrived)
    keeps_date = was_known & np.isnan(content["published"])
    content["published"] = np.where(keeps_date, before["published"], content["published"])
    content |= model.shared.scorer.describe(ChainMap(content, before))  # type: ignore[arg-type]
    check_finite(content)
    content |= {"is_removed": np.zeros(len(rows), bool)}
    model = replace(model, rare_words=rare_words, n_stale=model.n_stale + int(had_text.sum()))
    return tidied(refit_items(model.with_item_rows(rows, content), rows[before["n_ratings"] > 0]))


def tidied(model: LiveModel) -> LiveModel:
    """Now and then, drop what removals and edits left behind, so that the model keeps its size."""
    is_due = model.n_stale > _STALE_SHARE * (model.items.n_rows + model.users.n_rows)
    return LiveModel.of(model.settled()) if is_due else model


def with_ratings(model: LiveModel, ratings: LaterRatings, users: pd.DataFrame) -> LiveModel:
    """Return the model with more ratings, and with users' attributes."""
    ratings = _without_removed_items(model, ratings)
    items = rows_of(model.item_ids, ratings.item_ids)
    if (items < 0).any():
        textless = textless_ids(model.item_ids, ratings.item_ids)
        vocabulary = model.shared.vocabulary
        no_words = grown_to(vocabulary.counts[:0], (len(textless), len(vocabulary.words)))
        model = with_items(model, vocabulary.with_counts(no_words, textless), pd.DataFrame())
        items = rows_of(model.item_ids, ratings.item_ids)
    model, raters = _with_users(model, ratings.user_ids)
    model, described = _with_users(model, users.index)
    if len(users.columns):
        earlier = Selection(model.users, described)["levels"]
        levels = {"levels": model.shared.schema.clustering.overlay(earlier, users)}
        model = replace(model, users=model.users.with_rows(described, levels))
    moved = np.zeros(0, int)
    if len(ratings.users):
        cells = raters[ratings.users], items[ratings.items]
        model, moved = _with_events(model.with_raters(), ratings, *cells)
    return refit_items(refit_users(model, np.union1d(raters, described)), moved)


def _with_users(model: LiveModel, user_ids: pd.Index) -> tuple[LiveModel, np.ndarray]:
    """Return the model with room for any of these users who are new, and the rows of all."""
    rows = rows_of(model.user_ids, user_ids)
    if (is_new := rows < 0).any():
        known = with_ids(model.user_ids, new_ids(model.user_ids, user_ids, "user"))
        rows[is_new] = np.arange(len(model.user_ids), len(known))
        model = replace(model, user_ids=known, users=model.users.grown_to(len(known)))
    if model.n_stale and Selection(model.users, rows)["is_removed"].any():
        returned = {"is_removed": np.zeros(len(rows), bool)}
        model = replace(model, users=model.users.with_rows(rows, returned))
    return model, rows


def _without_removed_items(model: LiveModel, ratings: LaterRatings) -> LaterRatings:
    """A click that arrives late must not put a removed item back on offer."""
    if not len(model.removed_items):
        return ratings
    removed = np.flatnonzero(was_removed(model, ratings.item_ids))
    if not len(removed):
        return ratings
    warnings.warn(
        f"The item(s) {examples(ratings.item_ids[removed])} were removed, so their ratings are "
        "left out. To bring one back, add it with add_items first.",
        stacklevel=4,
    )
    return ratings.without_items(removed)


def _with_events(
    model: LiveModel, ratings: LaterRatings, users: np.ndarray, items: np.ndarray
) -> tuple[LiveModel, np.ndarray]:
    """Return the model with the events stored and counted, and the items to refit.

    `users` and `items` have each event's rows.
    """
    assert model.raters is not None
    schema, n_users, n_items = model.shared.schema, len(model.user_ids), len(model.item_ids)
    clock, positions = model.clock.after(ratings.times)
    order = np.lexsort((items, users))  # the order of the entries in a matrix of them
    events = Events(users, items, ratings.weights, positions).keep(order)
    raters, added = events.by_user(n_items)
    earlier = model.interactions(raters)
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
    return model, rated[needs_refit(counted["n_ratings"], by_item.sizes)]


def _with_room_for_items(model: LiveModel, item_ids: pd.Index) -> LiveModel:
    ids = with_ids(model.item_ids, item_ids)
    raters = model.raters and model.raters.grown_to(len(ids))
    return replace(model, item_ids=ids, items=model.items.grown_to(len(ids)), raters=raters)


def refit_users(model: LiveModel, users: np.ndarray) -> LiveModel:
    if not len(users):
        return model
    fitted = model.shared.scorer.fit_users(model.history(users, model.items))
    check_finite(fitted)
    return replace(model, users=model.users.with_rows(users, fitted))


def refit_items(model: LiveModel, items: np.ndarray) -> LiveModel:
    if not len(items):
        return model
    model = model.with_raters()
    assert model.raters is not None
    interactions = model.raters.take(items, len(model.user_ids))
    raters = History.gather(interactions, Selection(model.items, items), model.users)
    fitted = model.shared.scorer.fit_items(raters)
    check_finite(fitted)
    return model.with_item_rows(items, fitted)
