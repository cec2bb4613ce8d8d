"""Scores as a product of user vectors and item vectors, plus a term for shared words."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import map_row_blocks
from svd_regularizer.data.patched import by_rows, entries_of, rows_in_use, with_rows
from svd_regularizer.svd.algebra import Pairs, multiply, product_entries

_SCORES_PER_TILE = 2**22  # 16 MB for each thread


@dataclass(frozen=True)
class WordScores:
    """`score[i, a] = weights[a] Σ_b history[i, b] (words[b] · words[a])`, over rated items `b`."""

    history: Annotated[sp.csr_array, "users items"]
    words: Annotated[sp.csr_array, "items words"]
    weights: Annotated[np.ndarray, "items"]
    chosen: sp.csr_array | None = None  # the words of the items to score, if not of all

    @property
    def targets(self) -> sp.csr_array:
        return self.words if self.chosen is None else self.chosen

    def profiles(self, users: np.ndarray) -> np.ndarray:
        """Return words × users."""
        raters, rated, weights = entries_of(self.history, users)
        texts, words, values = entries_of(self.words, rated)
        profiles = np.zeros((self.words.shape[1], len(users)), np.float32)
        cells = words * np.int64(len(users)) + raters[texts]
        np.add.at(profiles.ravel(), cells, values * weights[texts])
        return profiles

    def of_pairs(self, pairs: Pairs) -> np.ndarray:
        history, words = rows_in_use(self.history[pairs.rows], self.words)
        pattern, targets = rows_in_use(pairs.pattern, self.targets)
        products = product_entries(pattern, history, words, targets)
        return pairs.in_order(products * self.weights[pairs.pattern.indices])


@dataclass(frozen=True)
class Scores:
    """`score[i, a] = users[i] · items[a]`, plus any word term, in float32."""

    users: Annotated[np.ndarray, "users _width"]
    items: Annotated[np.ndarray, "items _width"]
    words: WordScores | None = None

    def checked(self) -> "Scores":
        for side in self.users, self.items:
            if not all(map_row_blocks(partial(_is_finite, side), len(side))):
                raise FloatingPointError(
                    "The model's scores are not finite. Look for absurdly large word counts."
                )
        return self

    def of_pairs(self, users: np.ndarray, items: np.ndarray) -> np.ndarray:
        def score(rows: slice) -> np.ndarray:
            sides = self.users[users[rows]], self.items[items[rows]]
            return np.einsum("ij,ij->i", *(side.astype(np.float32, copy=False) for side in sides))

        scores = np.concatenate(map_row_blocks(score, len(users)))
        if self.words:
            scores += self.words.of_pairs(Pairs(users, items, len(self.users), len(self.items)))
        return scores

    def patched(self, users: np.ndarray, items: np.ndarray, patch: "Scores") -> "Scores":
        """Return these scores with the given rows, old or new, taken from `patch`."""
        words = None
        if self.words and patch.words:
            history = with_rows(self.words.history, users, patch.words.history)
            weights = with_rows(self.words.weights, items, patch.words.weights)
            words = WordScores(history, patch.words.words, weights)
        return Scores(
            with_rows(self.users, users, patch.checked().users),
            with_rows(self.items, items, patch.items),
            words,
        )

    def among(self, items: np.ndarray | slice) -> "Scores":
        words = self.words
        if words:
            words = replace(words, weights=words.weights[items], chosen=words.targets[items])
        return Scores(self.users, self.items[items], words)

    def of_users(self, users: np.ndarray) -> np.ndarray:
        """Return the scores of every item, users × items."""
        return np.hstack([tile for _, tile in self.tiles(users)])

    def tiles(self, users: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Yield the first of some items and their scores, users × items, until all are scored."""
        vectors, step = self.users[users].T, _SCORES_PER_TILE // max(1, len(users))
        profiles = self.words.profiles(users) if self.words else None
        for first in range(0, max(1, len(self.items)), step):
            part = self if len(self.items) <= step else self.among(slice(first, first + step))
            yield first, part._of_vectors(vectors, profiles).T

    def _of_vectors(self, vectors: np.ndarray, profiles: Any) -> np.ndarray:
        scores = by_rows(self.items, lambda items: items @ vectors)
        if self.words:
            shared = by_rows(self.words.targets, lambda targets: multiply(targets, profiles))
            shared *= by_rows(self.words.weights, lambda weights: weights[:, None])
            scores += shared
        return scores


def _is_finite(matrix: np.ndarray, rows: slice) -> bool:
    return bool(np.isfinite(matrix[rows]).all())
