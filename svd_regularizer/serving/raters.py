"""Who rated each item, kept beside the users' histories so that an item can be fitted again."""

from dataclasses import dataclass

import numpy as np

from svd_regularizer.data.interactions import Interactions
from svd_regularizer.data.rows import Rows, Selection
from svd_regularizer.data.sparse import grown_to, with_values
from svd_regularizer.serving.store import Store


@dataclass(frozen=True)
class Raters:
    """Interactions as items × users. Later ones lie apart, so that a hit's are not copied.

    A later weight of 0 takes a rating back.
    """

    first: Interactions  # with one more, empty row, which stands for all later items
    later: Store

    @classmethod
    def of(cls, interactions: Interactions) -> "Raters":
        by_item = interactions.transposed()
        shape = by_item.weights.shape[0] + 1, by_item.weights.shape[1]
        first = Interactions(*(grown_to(matrix, shape) for matrix in by_item))
        return cls(first, Store(by_item.emptied()._asdict()))

    def take(self, items: np.ndarray, n_users: int) -> Interactions:
        first = self.first.take(np.minimum(items, self.first.weights.shape[0] - 1))
        both = read_interactions(Selection(self.later, items), n_users).laid_over(first)
        return both.keep(both.weights.data != 0)

    def grown_to(self, n_items: int) -> "Raters":
        return Raters(self.first, self.later.grown_to(n_items))

    def with_rows(self, items: np.ndarray, added: Interactions) -> "Raters":
        earlier = read_interactions(Selection(self.later, items), added.weights.shape[1])
        return Raters(self.first, self.later.with_rows(items, added.laid_over(earlier)._asdict()))

    def without(self, items: np.ndarray, taken_back: Interactions) -> "Raters":
        nothing = with_values(taken_back.weights, np.zeros(taken_back.weights.nnz))
        return self.with_rows(items, taken_back._replace(weights=nothing))


def read_interactions(rows: Rows, n_columns: int) -> Interactions:
    """A stored row has only as many columns as there were when it was written."""
    weights, positions = rows["weights"], rows["positions"]
    shape = weights.shape[0], n_columns
    return Interactions(grown_to(weights, shape), grown_to(positions, shape))
