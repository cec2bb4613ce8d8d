"""Scoring the catalogue for any number of users."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import current_threads, map_tasks
from svd_regularizer.data.rows import take_rows
from svd_regularizer.data.sparse import distinct, row_sizes
from svd_regularizer.models.query import Query
from svd_regularizer.serving.catalogue import Catalogue
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.top_k import Listed, best_columns, ranked

_USERS_PER_BLOCK, _USERS_PER_PAIR_BLOCK = 256, 1024
_SCORES_PER_THREAD = 200_000  # with fewer, handing work to a thread costs more than it saves
_NONE = np.zeros(0, np.int64)


class Choice(NamedTuple):
    """Which items each user may be given. Its matrices have a row for each user who is listed."""

    among: np.ndarray | sp.csr_array | None = None  # sorted rows of items
    closed_to_all: np.ndarray = _NONE
    closed: sp.csr_array | None = None

    @property
    def is_the_same_for_all(self) -> bool:
        return self.closed is None and not sp.issparse(self.among)

    def most(self, n_items: int) -> int:
        """Return how many items any user has to choose from, at most."""
        if isinstance(self.among, sp.csr_array):
            return int(row_sizes(self.among).max(initial=0))
        return n_items if self.among is None else len(self.among)

    def of_users(self, users: slice) -> "Choice":
        among = take_rows(self.among, users) if isinstance(self.among, sp.csr_array) else self.among
        closed = None if self.closed is None else take_rows(self.closed, users)
        return Choice(among, self.closed_to_all, closed)


def best_items(
    model: LiveModel, query_of: Callable[[slice], Query], n_users: int, k: int, choice: Choice
) -> Listed:
    """Return the user's place, and the item, rank and score, of each user's `k` best unrated items.

    `query_of` is given a block of places.
    """
    items = model.catalogue
    if isinstance(choice.among, np.ndarray):
        items = items.at(items.places_of(choice.among)[0])
    n_threads = min(current_threads(), 1 + n_users * len(items.numbers) // _SCORES_PER_THREAD)
    step = max(1, min(_USERS_PER_BLOCK, -(-n_users // n_threads)))

    def best_for_block(start: int) -> Listed:
        users = slice(start, start + step)
        places, *found = _scanned(model, query_of(users), items, k, choice.of_users(users))
        return start + places, found[0], found[1], found[2]

    return _joined(map_tasks(best_for_block, range(0, n_users, step)))


def best_items_in_full(model: LiveModel, query: Query, k: int, choice: Choice) -> Listed:
    """Return what `best_items` does, by scoring every item. For one list it beats loading Numba."""
    numbers = model.catalogue.numbers
    if choice.among is not None:
        numbers = np.intersect1d(numbers, choice.among)
    numbers = np.setdiff1d(numbers, np.r_[query.history.partner_numbers, choice.closed_to_all])
    scores = query.scores(model.items_now.plain)[numbers].T
    users, places, ranks = best_columns(scores, k)
    return users, numbers[places], ranks, scores[users, places]


def log_odds(model: LiveModel, users: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Return the log odds of a like for each pair."""
    distinct_users, places = distinct(users, model.users.n_rows)
    order, scores = np.argsort(places, kind="stable"), np.empty(len(users))
    places, table = places[order], model.items_now

    def fill(start: int) -> None:
        block = distinct_users[start : start + _USERS_PER_PAIR_BLOCK]
        span = slice(*places.searchsorted([start, start + len(block)]))
        query, pairs = model.query(model.shared.scorer.likes, block), order[span]
        scores[pairs] = query.scores_at(places[span] - start, items[pairs], table)

    map_tasks(fill, range(0, len(distinct_users), _USERS_PER_PAIR_BLOCK))
    return scores


def _scanned(model: LiveModel, query: Query, items: Catalogue, k: int, choice: Choice) -> Listed:
    from svd_regularizer.serving.scan import Closed  # it loads Numba

    n_users = len(query.history)
    spans = np.zeros((n_users, 2), np.int64)
    if isinstance(choice.among, sp.csr_array):
        places, is_listable = items.places_of(choice.among.indices)
        items, ends = items.at(places), np.append(0, is_listable.cumsum())
        spans[:, 0], spans[:, 1] = ends[choice.among.indptr[:-1]], ends[choice.among.indptr[1:]]
    else:
        spans[:, 1] = len(items.numbers)
    closed = Closed(np.zeros(n_users + 1, np.int64), _NONE, choice.closed_to_all.astype(np.int64))
    if choice.closed is not None:
        ends, own = choice.closed.indptr.astype(np.int64), choice.closed.indices.astype(np.int64)
        closed = closed._replace(ends=ends, own=own)
    sizes = spans[:, 1] - spans[:, 0]
    k = max(1, min(int(k), int(sizes.max())))

    def best_in(part: np.ndarray) -> Listed:
        scores, places = model.scan.best(query, items, part, closed, k)
        users, ranks = (places >= 0).nonzero()
        rows = items.numbers[part[users, 0] + places[users, ranks]]
        return users, rows, ranks + 1, scores[users, ranks]

    n_parts = min(current_threads(), 1 + int(sizes.sum()) // _SCORES_PER_THREAD)
    if n_parts == 1:
        return best_in(spans)
    cuts = spans[:, :1] + sizes[:, None] * np.arange(n_parts + 1) // n_parts
    parts = [cuts[:, part : part + 2].copy() for part in range(n_parts)]
    users, rows, _, scores = _joined(map_tasks(best_in, parts))
    return ranked(users, rows, scores, k=k)


def _joined(parts: list[Listed]) -> Listed:
    if len(parts) == 1:
        return parts[0]
    users, rows, ranks, scores = map(np.concatenate, zip((_NONE,) * 4, *parts, strict=True))
    return users, rows, ranks, scores
