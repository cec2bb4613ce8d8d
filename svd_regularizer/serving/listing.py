"""Picking the highest scores."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import map_tasks
from svd_regularizer.data.patched import entries_of
from svd_regularizer.data.sparse import locate
from svd_regularizer.models.scores import Scores

_USERS_PER_BLOCK, _FLOATS_PER_PROFILES = 128, 2**24
_GROUPS_PER_LISTED = 8

Listed = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def best_items(
    scores: Scores, users: np.ndarray, k: int, closed: list[sp.csr_array], among: np.ndarray | None
) -> Listed:
    """Return the user, item, rank and score of each user's `k` best items.

    `closed` holds users × items matrices of pairs to leave out. `among` is sorted.
    """
    n_words = scores.words.words.shape[1] if scores.words else 1
    step = max(1, min(_USERS_PER_BLOCK, _FLOATS_PER_PROFILES // n_words))
    if among is not None:
        scores = scores.among(among)

    def closed_cells(matrix: sp.csr_array, block: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, items, _ = entries_of(matrix, block)
        if among is None:
            return rows, items
        columns, is_among = locate(among, items)
        return rows[is_among], columns[is_among]

    def best_for_block(start: int) -> Listed:
        block, found = users[start : start + step], []
        shut = [closed_cells(matrix, block) for matrix in closed]
        for first, tile in scores.tiles(block):
            for rows, columns in shut:
                is_here = (columns >= first) & (columns < first + tile.shape[1])
                tile[rows[is_here], columns[is_here] - first] = -np.inf
            rows, columns = _contenders(tile, k)
            found.append((rows, columns + first, tile[rows, columns]))
        rows, columns, ranks, values = _ranked(*_joined(found), k=k)
        return block[rows], columns if among is None else among[columns], ranks, values

    return _joined(map_tasks(best_for_block, range(0, max(1, len(users)), step)))


def best_columns(scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, column and rank from 1 of each row's `k` highest finite scores, in order.

    Ties go to the earlier column.
    """
    rows, columns = _contenders(scores, k)
    return _ranked(rows, columns, scores[rows, columns], k=k)[:3]


def _contenders(scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Return cells that include each row's best `k`, and seldom many more.

    The `k`-th highest of some groups' maxima cannot exceed the row's own `k`-th highest score.
    """
    n_rows, n_columns = scores.shape
    floor: np.ndarray = np.full((1, 1), np.finfo(scores.dtype).min)
    if k < n_columns:
        n_groups = min(n_columns, max(_GROUPS_PER_LISTED * int(k), 512))
        depth = n_columns // n_groups
        peaks = scores[:, : depth * n_groups].reshape(n_rows, depth, n_groups).max(axis=1)
        floor = np.maximum(floor, np.partition(peaks, n_groups - k)[:, n_groups - k, None])
    is_high = scores >= floor
    if is_high.flags.f_contiguous:
        return np.divmod(np.flatnonzero(is_high.T), max(n_rows, 1))[::-1]
    return np.divmod(np.flatnonzero(is_high), n_columns)


def _ranked(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, *, k: int) -> Listed:
    order = np.lexsort((-values, rows))  # it is stable, and a row's columns arrive in order
    rows = rows[order]
    ranks = np.arange(1, len(rows) + 1) - rows.searchsorted(rows)
    is_best = ranks <= k
    return rows[is_best], columns[order[is_best]], ranks[is_best], values[order[is_best]]


def _joined(parts: list[Any]) -> Any:
    return parts[0] if len(parts) == 1 else tuple(map(np.concatenate, zip(*parts, strict=True)))
