"""The terms of a score, and their weights."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import scale_rows
from svd_regularizer.models.default.vectors import ItemVectors, UserVectors
from svd_regularizer.models.scores import Scores, WordScores

# A weight is a broken line in the log of a number of ratings, with a corner at each of these.
KNOTS = np.array([0, 1, 4, 16, 64, 256, 1024])
WORDS = "words"


class Term(NamedTuple):
    """The product of a user vector and an item vector, named as `VectorMaker` does."""

    user: str
    item: str
    prior: float  # its weight before any validation


LIST_TERMS = [
    Term("one", "one", 0),
    Term("one", "bias", 0),
    Term("one", "text bias", 0),
    Term("one", "fame", 0.2),
    Term("one", "kinship", 0),
    Term("choice", "choice", 1),
    Term("choice", "text choice", 0.5),
    Term("choice", "near choice", 0.2),
    Term("liked places", "place", 1),
    Term("liked places", "own place", 0),
    Term("liked topics", "topics", 0.2),
    Term("likes", WORDS, 2),
]
LIKE_TERMS = [
    Term("one", "one", 0),
    Term("one", "length", 0),
    Term("one", "bias", 1),
    Term("one", "text bias", 0.3),
    Term("bias", "one", 1),
    Term("opinion", "opinion", 1),
    Term("choice", "choice", 0),
    Term("liked topics", "topics", 0),
    Term("surprising places", "place", 1),
    Term("surprises", WORDS, 2),
]


def prior_weights(has_dislikes: bool, word_term: bool) -> tuple["Weights", "Weights"]:
    """Return the weights for probabilities and for lists, over the terms that the data allows."""
    absent = {"bias", "text bias"} if not has_dislikes else set()
    absent |= {WORDS, "near choice", "kinship"} if not word_term else set()
    likes, lists = (
        Weights.prior([term for term in terms if term.item not in absent])
        for terms in (LIKE_TERMS if has_dislikes else LIST_TERMS, LIST_TERMS)
    )
    return likes, lists


def knot_shares(n_ratings: np.ndarray) -> np.ndarray:
    """Return how much each knot counts for each number of ratings; a row sums to one."""
    lines = [np.interp(np.log1p(n_ratings), np.log1p(KNOTS), peak) for peak in np.eye(len(KNOTS))]
    return np.stack(lines, axis=1, dtype=np.float32)


@dataclass(frozen=True)
class Weights:
    """A term's weight is its `by_item` line at `n_a` times its `by_user` line at `n_i`."""

    terms: list[Term]
    by_item: Annotated[np.ndarray, "7 _terms"]  # a row for each knot
    by_user: Annotated[np.ndarray, "7 _terms"]  # terms with one user vector have one line

    @classmethod
    def prior(cls, terms: list[Term]) -> "Weights":
        ones = np.ones((len(KNOTS), len(terms)))
        return cls(terms, ones * [term.prior for term in terms], ones)

    def scores(self, users: UserVectors, items: ItemVectors, words: sp.csr_array) -> Scores:
        """Return the weighted sum of the terms for these users and items, given all `words`."""
        width = self.width({name: vector.shape[1] for name, vector in users.named.items()})
        left, right = (np.empty((len(side.rows), width), np.float32) for side in (users, items))
        history, weights = self.for_users(users, left), self.for_items(items, right)
        if history is None or weights is None:
            return Scores(left, right)
        return Scores(left, right, WordScores(history, words, weights, words[items.rows]))

    def for_users(self, users: UserVectors, out: np.ndarray) -> sp.csr_array | None:
        """Fill `out` with the weighted user vectors, and return the word term's history, if any."""
        weights = knot_shares(users.n_ratings) @ self.by_user.astype(np.float32)
        weight_of = {term.user: weights[:, k] for k, term in enumerate(self.terms)}
        widths = {name: vector.shape[1] for name, vector in users.named.items()}
        for name, columns in self.columns(widths).items():
            out[:, columns] = users.named[name] * weight_of[name][:, None]
        histories = (term.user for term in self.terms if term.item == WORDS)
        return next((scale_rows(users.histories[h], weight_of[h]) for h in histories), None)

    def for_items(self, items: ItemVectors, out: np.ndarray) -> np.ndarray | None:
        """Fill `out` with the sum that each user vector meets; return any word term's weights."""
        weights = knot_shares(items.n_ratings) @ self.by_item.astype(np.float32)
        sums: dict[str, np.ndarray] = {}
        for_words = None
        for k, term in enumerate(self.terms):
            if term.item == WORDS:
                for_words = weights[:, k].copy()
            elif term.user in sums:
                sums[term.user] += items.named[term.item] * weights[:, [k]]
            else:
                sums[term.user] = items.named[term.item] * weights[:, [k]]
        np.concatenate(list(sums.values()), axis=1, out=out)
        return for_words

    def width(self, widths: dict[str, int]) -> int:
        return max(columns.stop for columns in self.columns(widths).values())

    def columns(self, widths: dict[str, int]) -> dict[str, slice]:
        """Return where each user vector lies in the matrices of a `Scores`."""
        names = dict.fromkeys(term.user for term in self.terms if term.item != WORDS)
        ends = np.cumsum([0, *(widths[name] for name in names)]).tolist()
        return {name: slice(*span) for name, span in zip(names, pairwise(ends), strict=True)}

    def for_user(self, name: str, n_ratings: np.ndarray) -> np.ndarray:
        """Return the weight of a user vector for users with these numbers of ratings."""
        return knot_shares(n_ratings) @ self.by_user[:, [t.user for t in self.terms].index(name)]
