"""A weighted sum of terms, set up for some users."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import History
from svd_regularizer.data.rows import Rows, Selection
from svd_regularizer.data.sparse import distinct
from svd_regularizer.models.terms import Term, UserSide
from svd_regularizer.models.weights import ITEM_KNOTS, Weights, situations
from svd_regularizer.svd.algebra import Pairs


@dataclass(frozen=True)
class Formula:
    terms: list[Term]
    weights: Weights
    count: str = "n_fitted"  # the items' row that says how many ratings their weights go by

    def knot_rows(self, items: Rows) -> np.ndarray:
        """Return each item's row of `knot_shares`."""
        return np.minimum(items[self.count], ITEM_KNOTS[-1])

    def flags(self, name: str) -> np.ndarray:
        """Return a setting of the terms for each column of the weights."""
        return np.repeat(
            [getattr(term, name) for term in self.terms], [t.width for t in self.terms]
        )

    @cached_property
    def columns(self) -> list[tuple[Term, slice]]:
        """Each term with its columns of the weights."""
        ends = np.cumsum([0, *(term.width for term in self.terms)]).tolist()
        return list(zip(self.terms, (slice(*span) for span in pairwise(ends)), strict=True))

    def item_weights(self, items: Rows) -> np.ndarray:
        return self.weights.item_table.take(self.knot_rows(items), axis=0)


class WeighedTerm(NamedTuple):
    term: Term
    columns: slice  # of the weights
    side: UserSide | None


class Query:
    """Scores any items for the users of `history`."""

    def __init__(self, formula: Formula, history: History, clock: Clock) -> None:
        self.formula, self.history = formula, history
        self.situations = situations(history, clock)
        self.user_weights = formula.weights.for_users(self.situations)
        self.terms = [
            WeighedTerm(
                term, columns, UserSide(term.user_side(history)) if term.user_side else None
            )
            for term, columns in formula.columns
        ]

    def scores(self, items: Rows) -> np.ndarray:
        """Return items × users."""
        weights = self.formula.item_weights(items)
        scores = np.zeros((len(weights), len(self.user_weights)), np.float32)
        for weighed in self.terms:
            scores += self.term_scores(weighed, items, weights)
        return scores

    def term_scores(self, weighed: WeighedTerm, items: Rows, weights: np.ndarray) -> np.ndarray:
        """Return one term's part of `scores`, given the `item_weights`."""
        term, columns, side = weighed
        if side is None and term.is_uniform:
            uniform = self.formula.weights.item_table[0, columns]
            return items[term.item_side] @ (self.user_weights[:, columns] * uniform).T
        if side is None:
            return (items[term.item_side] * weights[:, columns]) @ self.user_weights[:, columns].T
        user_weights = self.user_weights[:, columns.start]
        if term.link:
            values = term.link(side.times(items[term.item_side]))
            values *= user_weights
        else:
            values = items[term.item_side] @ (side.columns * user_weights)
        values *= weights[:, columns]
        return values

    def appeal(self, items: Rows) -> np.ndarray:
        """Return the part of the first user's scores that comes from the items' traits alone."""
        weights = self.formula.item_weights(items)
        traits = [weighed for weighed in self.terms if weighed.side is None]
        return np.sum([self.term_scores(one, items, weights)[:, 0] for one in traits], axis=0)

    def values_at(self, users: np.ndarray, items: np.ndarray, table: Rows) -> np.ndarray:
        """Return pairs × columns: the terms before they are weighed.

        `users` are places in the history, and `items` are rows of the whole `table`.
        """
        rows, places = distinct(items, table["n_fitted"].shape[0])
        chosen, pairs = Selection(table, rows), Pairs(users, places, len(self.history), len(rows))
        values = np.empty((len(users), self.user_weights.shape[1]), np.float32)
        for term, columns, side in self.terms:
            item_side = chosen[term.item_side]
            if side is None:
                values[:, columns] = item_side[places]
            else:
                values[:, columns.start] = term.linked(side.at_pairs(pairs, item_side))
        return values

    def scores_at(self, users: np.ndarray, items: np.ndarray, table: Rows) -> np.ndarray:
        weights = self.user_weights[users] * self.formula.item_weights(Selection(table, items))
        return np.einsum("pk,pk->p", self.values_at(users, items, table), weights)
