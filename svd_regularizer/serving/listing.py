"""Scoring the catalogue for many users, a tile at a time."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import map_tasks
from svd_regularizer.data.rows import Rows, Selection
from svd_regularizer.data.sparse import distinct, locate, rows_of_entries
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.store import Store
from svd_regularizer.serving.top_k import Listed, contenders, ranked

_USERS_PER_BLOCK, _FLOATS_PER_PROFILES = 128, 2**24
_USERS_PER_PAIR_BLOCK = 1024
_SCORES_PER_TILE = 2**19  # a tile and one term's products stay in the cache
_SHARE_TO_COPY = 0.25  # with more of the items to choose from, it is quicker to score them all


class Tile(NamedTuple):
    numbers: np.ndarray  # sorted
    items: Rows
    closed: np.ndarray  # places among them that are not to be listed


def best_items(
    model: LiveModel, users: np.ndarray, k: int, among: np.ndarray | None, shut: sp.csr_array | None
) -> Listed:
    """Return the user, item, rank and score of each user's `k` best unrated items.

    `among` is sorted. `shut` is a users × items matrix of more pairs to leave out.
    """
    n_words = len(model.shared.vocabulary.words)
    step = max(1, min(_USERS_PER_BLOCK, _FLOATS_PER_PROFILES // n_words, len(users)))
    tiles = _tiles(model.items_now, among, _SCORES_PER_TILE // step)

    def best_for_block(start: int) -> Listed:
        block = users[start : start + step]
        query = model.query(model.shared.scorer.lists, block)
        rated = query.history.interactions.weights
        closed = [(rows_of_entries(rated), query.history.partner_numbers[rated.indices])]
        closed += [] if shut is None else [shut[block].nonzero()]
        closed_users, closed_items = _joined(closed)
        found = []
        for tile in tiles:
            scores = query.scores(tile.items).T
            places, is_here = locate(tile.numbers, closed_items)
            scores[:, tile.closed] = scores[closed_users[is_here], places[is_here]] = -np.inf
            rows, places = contenders(scores, k)
            found.append((rows, tile.numbers[places], scores[rows, places]))
        rows, items, ranks, values = ranked(*_joined(found), k=k)
        return block[rows], items, ranks, values

    return _joined(map_tasks(best_for_block, range(0, max(1, len(users)), step)))


def of_all_items(items: Store, function: Callable[[Rows], np.ndarray]) -> np.ndarray:
    """Return `function` of the whole table, where each value comes from its own row alone."""
    first, stale, fresh = items.parts
    values = function(first)
    values = np.pad(values, (0, items.n_rows - len(values)))
    if len(stale):
        values[stale] = function(fresh)
    return values


def log_odds(model: LiveModel, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return the log odds of a like for each pair."""
    distinct_users, places = distinct(users, len(model.user_ids))
    order, scores = np.argsort(places, kind="stable"), np.empty(len(users))
    places, table = places[order], model.items_now

    def fill(start: int) -> None:
        block = distinct_users[start : start + _USERS_PER_PAIR_BLOCK]
        span = slice(*places.searchsorted([start, start + len(block)]))
        query, pairs = model.query(model.shared.scorer.likes, block), order[span]
        scores[pairs] = query.scores_at(places[span] - start, items[pairs], table)

    map_tasks(fill, range(0, len(distinct_users), _USERS_PER_PAIR_BLOCK))
    return scores


def _tiles(items: Store, among: np.ndarray | None, size: int) -> list[Tile]:
    if among is not None and len(among) < _SHARE_TO_COPY * items.n_rows:
        chunks = np.array_split(among, len(among) // size + 1)
        return [Tile(chunk, Selection(items, chunk), chunk[:0]) for chunk in chunks]
    is_closed = np.full(items.n_rows, among is not None)
    if among is not None:
        is_closed[among] = False
    first, stale, fresh = items.parts
    tiles = [Tile(stale, fresh, np.flatnonzero(is_closed[stale]))] if len(stale) else []
    is_closed[stale] = True
    n_first = len(first["n_fitted"])
    for start in range(0, n_first, size):
        span = slice(start, min(start + size, n_first))
        rows = first if n_first <= size else Selection(first, span)
        tiles.append(Tile(np.arange(span.start, span.stop), rows, np.flatnonzero(is_closed[span])))
    return tiles


def _joined(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))
