"""Scores as a product of user vectors and item vectors."""

from dataclasses import dataclass

import numpy as np

from svd_regularizer.threads import map_row_blocks


@dataclass(frozen=True)
class Scores:
    """`score[i, a] = users[i] · items[a]`, in float32."""

    users: np.ndarray
    items: np.ndarray

    def of_pairs(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        def score(rows: slice) -> np.ndarray:
            return np.einsum("ij,ij->i", self.users[users[rows]], self.items[items[rows]])

        return np.concatenate(map_row_blocks(score, len(users)))

    def among(self, items: np.ndarray) -> "Scores":
        return Scores(self.users, self.items[items])

    def of_users(self, users: np.ndarray) -> np.ndarray:
        """Return the scores of every item, users × items."""
        return self.users[users] @ self.items.T


def best_columns(scores: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, column and rank from 1 of each row's `k` highest finite scores, in order.

    Ties go to the earlier column.
    """
    n_columns = scores.shape[1]
    floor = np.full((len(scores), 1), np.finfo(scores.dtype).min)
    if k < n_columns:
        floor = np.maximum(floor, np.partition(scores, n_columns - k)[:, n_columns - k, None])
    rows, columns = np.divmod(np.flatnonzero(scores >= floor), max(n_columns, 1))
    order = np.lexsort((-scores[rows, columns], rows))
    ranks = 1 + np.arange(len(rows)) - np.searchsorted(rows, rows)
    best = ranks <= k
    return rows[best], columns[order][best], ranks[best]
