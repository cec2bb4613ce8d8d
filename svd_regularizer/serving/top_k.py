"""Picking the highest scores."""

import numpy as np

_GROUPS_PER_LISTED = 8

Listed = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]


def best_columns(scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, column and rank from 1 of each row's `k` highest finite scores, in order.

    Ties go to the earlier column.
    """
    rows, columns = contenders(scores, k)
    return ranked(rows, columns, scores[rows, columns], k=k)[:3]


def contenders(scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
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


def ranked(rows: np.ndarray, columns: np.ndarray, values: np.ndarray, *, k: int) -> Listed:
    """Return the row, column, rank and value of each row's `k` best cells."""
    order = np.lexsort((columns, -values, rows))
    rows = rows[order]
    ranks = np.arange(1, len(rows) + 1) - rows.searchsorted(rows)
    is_best = ranks <= k
    return rows[is_best], columns[order[is_best]], ranks[is_best], values[order[is_best]]
