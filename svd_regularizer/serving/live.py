"""A model in service: the trained one, with every update since."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.ids import KnownIds
from svd_regularizer.data.interactions import History, Interactions
from svd_regularizer.data.rows import Rows, Selection
from svd_regularizer.data.sparse import grown_to
from svd_regularizer.models.model import Model, Shared
from svd_regularizer.models.query import Formula, Query
from svd_regularizer.serving.grown_ids import all_ids, indexed
from svd_regularizer.serving.store import Store


@dataclass(frozen=True)
class Raters:
    """Interactions as items × users. Later ones lie apart, so that a hit's are not copied."""

    first: Store
    later: Store

    @classmethod
    def of(cls, interactions: Interactions) -> "Raters":
        first = interactions.transposed()
        return cls(Store(first._asdict()), Store(first.emptied()._asdict()))

    def take(self, items: np.ndarray, n_users: int) -> Interactions:
        first, later = (
            take_interactions(part, items, n_users) for part in (self.first, self.later)
        )
        return later.laid_over(first)

    def grown_to(self, n_items: int) -> "Raters":
        return Raters(self.first.grown_to(n_items), self.later.grown_to(n_items))

    def with_rows(self, items: np.ndarray, added: Interactions) -> "Raters":
        later = added.laid_over(take_interactions(self.later, items, added.weights.shape[1]))
        return Raters(self.first, self.later.with_rows(items, later._asdict()))


@dataclass(frozen=True)
class LiveModel:
    """It never changes. An update makes another, which shares nearly all of its memory."""

    shared: Shared
    item_ids: KnownIds
    user_ids: KnownIds
    items: Store
    users: Store
    clock: Clock
    raters: Raters | None = None  # made at the first update

    @classmethod
    def of(cls, model: Model) -> "LiveModel":
        item_ids, user_ids = indexed(model.item_ids), indexed(model.user_ids)
        items, users = Store(model.items), Store(model.users)
        return cls(model.shared, item_ids, user_ids, items, users, model.clock)

    def settled(self) -> Model:
        """Return the model in plain arrays."""
        item_ids, user_ids = all_ids(self.item_ids), all_ids(self.user_ids)
        users = {**self.users.plain, **self._all_interactions()._asdict()}
        return Model(self.shared, item_ids, user_ids, dict(self.items.plain), users, self.clock)

    def with_raters(self) -> "LiveModel":
        return self if self.raters else replace(self, raters=Raters.of(self._all_interactions()))

    @cached_property
    def items_now(self) -> Store:
        """The items, with the traits that depend on the present moment."""
        return Store({**self.items, **self.shared.scorer.now(self.items.plain, self.clock)})

    def history(self, users: np.ndarray, items: Rows) -> History:
        interactions = take_interactions(self.users, users, self.items.n_rows)
        return History.gather(interactions, Selection(self.users, users), items)

    def query(self, formula: Formula, users: np.ndarray) -> Query:
        return Query(formula, self.history(users, self.items_now), self.clock)

    def __getstate__(self) -> dict[str, Any]:
        return {name: part for name, part in vars(self).items() if name != "items_now"}

    def _all_interactions(self) -> Interactions:
        return _widened(self.users.plain, self.items.n_rows)


def take_interactions(store: Store, rows: np.ndarray, n_columns: int) -> Interactions:
    return _widened(Selection(store, rows), n_columns)


def _widened(rows: Rows, n_columns: int) -> Interactions:
    """A stored row has only as many columns as there were when it was written."""
    matrices = (rows[name] for name in Interactions._fields)
    return Interactions(*(grown_to(matrix, (matrix.shape[0], n_columns)) for matrix in matrices))
