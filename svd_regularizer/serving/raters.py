"""Who rated each item, kept beside the users' histories so that an item can be fitted again."""

from dataclasses import dataclass

import numpy as np

from svd_regularizer.data.interactions import Interactions
from svd_regularizer.data.rows import Rows, Selection
from svd_regularizer.data.sparse import grown_to
from svd_regularizer.serving.store import Store


@dataclass(frozen=True)
class Raters:
    """Interactions as items × users. Later ones lie apart, so that a hit's are not copied.

    A later weight of 0 takes a rating back.
    """

    first: Store
    later: Store

    @classmethod
    def of(cls, interactions: Interactions) -> "Raters":
        first = interactions.transposed()
        return cls(Store(first._asdict()), Store(first.emptied()._asdict()))

    def take(self, items: np.ndarray, n_users: int) -> Interactions:
        first, later = (
            read_interactions(Selection(part, items), n_users) for part in (self.first, self.later)
        )
        both = later.laid_over(first)
        return both.keep(both.weights.data != 0)

    def grown_to(self, n_items: int) -> "Raters":
        return Raters(self.first.grown_to(n_items), self.later.grown_to(n_items))

    def with_rows(self, items: np.ndarray, added: Interactions) -> "Raters":
        earlier = read_interactions(Selection(self.later, items), added.weights.shape[1])
        return Raters(self.first, self.later.with_rows(items, added.laid_over(earlier)._asdict()))

    def without(self, items: np.ndarray) -> "Raters":
        blank = self.first.blank(len(items))
        return Raters(self.first.with_rows(items, blank), self.later.with_rows(items, blank))


def read_interactions(rows: Rows, n_columns: int) -> Interactions:
    """A stored row has only as many columns as there were when it was written."""
    weights, positions = rows["weights"], rows["positions"]
    shape = weights.shape[0], n_columns
    return Interactions(grown_to(weights, shape), grown_to(positions, shape))
