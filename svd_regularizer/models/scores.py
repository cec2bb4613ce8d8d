"""Scores as a product of user vectors and item vectors, plus a term for shared words."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import with_rows
from svd_regularizer.threads import map_row_blocks, map_tasks

_FLOATS_PER_BLOCK = 2**22


@dataclass(frozen=True)
class WordScores:
    """`score[i, a] = Σ_b history[i, b] · (words[b] · targets[a])`, over `i`'s rated items."""

    history: Annotated[sp.csr_array, "users items"]
    words: Annotated[sp.csr_array, "items words"]
    targets: Annotated[sp.csr_array, "items words"]  # the items to score

    def profiles(self, users: np.ndarray) -> np.ndarray:
        return (self.history[users] @ self.words).toarray()

    def of_pairs(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        order = np.argsort(users, kind="stable")
        distinct, firsts, ranks = np.unique(users[order], return_index=True, return_inverse=True)
        bounds, scores = np.r_[firsts, len(users)], np.zeros(len(users), np.float32)
        n_words = self.words.shape[1]
        step = max(1, min(128, _FLOATS_PER_BLOCK // n_words))

        def score(start: int) -> None:
            pairs = slice(bounds[start], bounds[min(start + step, len(distinct))])
            profiles, rows = (
                self.profiles(distinct[start : start + step]),
                self.targets[items[order[pairs]]],
            )
            # Each pair's words are moved to its own user's stretch of one long vector.
            shifts = ((ranks[pairs] - start) * n_words).astype(rows.indices.dtype)
            columns = rows.indices + np.repeat(shifts, np.diff(rows.indptr))
            shifted = sp.csr_array((rows.data, columns, rows.indptr), (len(shifts), profiles.size))
            scores[order[pairs]] = shifted @ profiles.ravel()

        map_tasks(score, range(0, len(distinct), step))
        return scores

    def add_to(self, scores: np.ndarray, users: np.ndarray) -> None:
        step = max(1, min(32, _FLOATS_PER_BLOCK // self.words.shape[1]))
        for start in range(0, len(users), step):
            block = slice(start, start + step)
            scores[block] += (self.targets @ self.profiles(users[block]).T).T


@dataclass(frozen=True)
class Scores:
    """`score[i, a] = users[i] · items[a]`, plus any word term, in float32."""

    users: Annotated[np.ndarray, "users _width"]
    items: Annotated[np.ndarray, "items _width"]
    words: WordScores | None = None

    def of_pairs(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        def score(rows: slice) -> np.ndarray:
            return np.einsum("ij,ij->i", self.users[users[rows]], self.items[items[rows]])

        scores = np.concatenate(map_row_blocks(score, len(users)))
        return scores + self.words.of_pairs(users, items) if self.words else scores

    def patched(self, users: np.ndarray, items: np.ndarray, patch: "Scores") -> "Scores":
        """Return these scores with the given rows, old or new, taken from `patch`."""
        words = None
        if self.words and patch.words:
            history = with_rows(self.words.history, users, patch.words.history)
            targets = with_rows(self.words.targets, items, patch.words.targets)
            words = WordScores(history, patch.words.words, targets)
        return Scores(
            with_rows(self.users, users, patch.users),
            with_rows(self.items, items, patch.items),
            words,
        )

    def among(self, items: np.ndarray) -> "Scores":
        words = self.words and replace(self.words, targets=self.words.targets[items])
        return Scores(self.users, self.items[items], words)

    def of_users(self, users: np.ndarray) -> np.ndarray:
        """Return the scores of every item, users × items."""
        scores = self.users[users] @ self.items.T
        if self.words:
            self.words.add_to(scores, users)
        return scores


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
