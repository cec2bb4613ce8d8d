"""The terms of a score, and their weights."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Annotated, NamedTuple

import numpy as np

from svd_regularizer.data.sparse import scale_rows
from svd_regularizer.models.default.vectors import Vectors
from svd_regularizer.models.scores import Scores, WordScores

# A weight is a broken line in the log of a number of ratings, with a corner at each of these.
KNOTS = np.array([0, 1, 4, 16, 64, 256, 1024])
WORDS = "words"


class Term(NamedTuple):
    """The product of a user vector and an item vector, named as in `Vectors`."""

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


def term_scores(term: Term, vectors: Vectors) -> Scores | WordScores:
    if term.item == WORDS:
        return WordScores(vectors.histories[term.user], vectors.all_words, vectors.words)
    return Scores(vectors.users[term.user], vectors.items[term.item])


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

    def scores(self, vectors: Vectors) -> Scores:
        """Return the weighted sum of the terms, with those of one user vector added up first."""
        by_item = knot_shares(vectors.n_item_ratings) @ self.by_item.astype(np.float32)
        by_user = knot_shares(vectors.n_user_ratings) @ self.by_user.astype(np.float32)
        users: dict[str, np.ndarray] = {}
        items: dict[str, np.ndarray] = {}
        words = None
        for k, term in enumerate(self.terms):
            if term.item == WORDS:
                history = scale_rows(vectors.histories[term.user], by_user[:, k])
                words = WordScores(
                    history, vectors.all_words, scale_rows(vectors.words, by_item[:, k])
                )
                continue
            users[term.user] = vectors.users[term.user] * by_user[:, [k]]
            items[term.user] = items.get(term.user, 0) + vectors.items[term.item] * by_item[:, [k]]
        return Scores(np.hstack(list(users.values())), np.hstack(list(items.values())), words)

    def columns(self, widths: dict[str, int]) -> dict[str, slice]:
        """Return where each user vector lies in the matrices that `scores` builds."""
        names = dict.fromkeys(term.user for term in self.terms if term.item != WORDS)
        ends = np.cumsum([0, *(widths[name] for name in names)]).tolist()
        return {name: slice(*span) for name, span in zip(names, pairwise(ends), strict=True)}

    def for_user(self, name: str, n_ratings: np.ndarray) -> np.ndarray:
        """Return the weight of a user vector for users with these numbers of ratings."""
        return knot_shares(n_ratings) @ self.by_user[:, [t.user for t in self.terms].index(name)]
