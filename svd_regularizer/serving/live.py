"""A model in service: the trained one, with every update since."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.ids import KnownIds
from svd_regularizer.data.interactions import History, Interactions
from svd_regularizer.data.rows import Matrix, Rows, Selection
from svd_regularizer.data.sparse import row_sums
from svd_regularizer.models.model import Model, Shared
from svd_regularizer.models.pruning import without_removed
from svd_regularizer.models.query import Formula, Query
from svd_regularizer.models.scorer import Scorer
from svd_regularizer.serving.catalogue import Catalogue, Layout, derived_rows, row_lengths
from svd_regularizer.serving.grown_ids import all_ids, indexed
from svd_regularizer.serving.raters import Raters, read_interactions
from svd_regularizer.serving.store import Store

if TYPE_CHECKING:
    from svd_regularizer.serving.scan import Scan

# The names of the rows that only serving needs begin with these.
_UNSAVED_ROWS = "is_removed", "n_words", "reaches", "factor_lengths", "direction of"
_USUAL_ITEMS = 512


@dataclass(frozen=True)
class LiveModel:
    """It never changes. An update makes another, which shares nearly all of its memory.

    A removed user or item keeps its id and a blank row until the model is `settled`.
    """

    shared: Shared
    layout: Layout
    item_ids: KnownIds
    user_ids: KnownIds
    rare_words: KnownIds
    items: Store
    users: Store
    clock: Clock
    removed_items: np.ndarray  # as in `Model`
    raters: Raters | None = None  # made at the first update
    n_stale: int = 0  # users and items that were removed or replaced
    until: float | None = None  # what is published later is not listed
    last_kept: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, model: Model) -> "LiveModel":
        scorer, items, users = model.shared.scorer, dict(model.items), dict(model.users)
        layout = Layout.of(scorer.lists, items)
        items |= _derived(scorer, layout, items, items)
        for table, ids in (items, model.item_ids), (users, model.user_ids):
            table["is_removed"] = np.zeros(len(ids), bool)
        return cls(
            shared=model.shared,
            layout=layout,
            item_ids=indexed(model.item_ids),
            user_ids=indexed(model.user_ids),
            rare_words=indexed(model.rare_words),
            items=Store(items),
            users=Store(users),
            clock=model.clock,
            removed_items=model.removed_items,
        )

    def settled(self) -> Model:
        """Return the model in plain arrays, with nothing left of what was removed."""
        users = {**_saved(self.users), **self._all_interactions()._asdict()}
        model = Model(
            shared=self.shared,
            item_ids=all_ids(self.item_ids),
            user_ids=all_ids(self.user_ids),
            rare_words=all_ids(self.rare_words),
            items=_saved(self.items),
            users=users,
            clock=self.clock,
            removed_items=self.removed_items,
        )
        return without_removed(model, self.kept_items, self.kept_users) if self.n_stale else model

    def with_raters(self) -> "LiveModel":
        return self if self.raters else replace(self, raters=Raters.of(self._all_interactions()))

    def with_item_rows(self, rows: np.ndarray, values: Rows) -> "LiveModel":
        """Return the model with some items changed in ways that may move their vectors."""
        derived = _derived(self.shared.scorer, self.layout, Selection(self.items, rows), values)
        return replace(self, items=self.items.with_rows(rows, {**values, **derived}))

    def at(self, time: float) -> "LiveModel":
        """Return the model as it would answer at another time."""
        return replace(self, clock=self.clock.moved_to(time), until=time)

    @cached_property
    def kept_items(self) -> np.ndarray:
        return np.flatnonzero(~self.items.plain["is_removed"])

    @cached_property
    def kept_users(self) -> np.ndarray:
        return np.flatnonzero(~self.users.plain["is_removed"])

    @property
    def kept_item_ids(self) -> pd.Index:
        return self._kept_ids("items", self.item_ids, self.items)

    @property
    def kept_user_ids(self) -> pd.Index:
        return self._kept_ids("users", self.user_ids, self.users)

    @property
    def kept_item_rows(self) -> Rows:
        return Selection(self.items, self.kept_items) if self.n_stale else self.items.plain

    @cached_property
    def blank_user(self) -> Rows:
        return self.users.blank(1)

    @cached_property
    def items_now(self) -> Store:
        """The items, with the traits that depend on the present moment."""
        return Store({**self.items, **self.shared.scorer.now(self.items.plain, self.clock)})

    @cached_property
    def usual_items(self) -> Rows:
        """An even sample, against which an item's parts are told."""
        kept = self.kept_items
        return Selection(self.items_now, kept[:: -(-len(kept) // _USUAL_ITEMS)])

    @cached_property
    def catalogue(self) -> Catalogue:
        plain = self.items_now.plain
        every = Catalogue.of(self.shared.scorer.lists, self.layout, self.items_now, plain)
        is_closed = plain["is_removed"]
        if self.until is not None:
            is_closed = is_closed | (plain["published"] > self.until)
        return every.at(np.flatnonzero(~is_closed)) if is_closed.any() else every

    @cached_property
    def scan(self) -> "Scan":
        from svd_regularizer.serving.scan import Scan  # it loads Numba

        return Scan(self.catalogue)

    def interactions(self, users: np.ndarray) -> Interactions:
        return read_interactions(Selection(self.users, users), self.items.n_rows)

    def history(self, users: np.ndarray, items: Rows) -> History:
        own = Selection(self.users, users)
        return History.gather(read_interactions(own, self.items.n_rows), own, items)

    def query(self, formula: Formula, users: np.ndarray) -> Query:
        return Query(formula, self.history(users, self.items_now), self.clock)

    def __reduce__(self) -> tuple[Any, ...]:
        return LiveModel.of, (self.settled(),)

    def _kept_ids(self, name: str, ids: KnownIds, table: Store) -> pd.Index:
        """Indexing them takes a pass over all, so versions with the same ids share the result."""
        if not self.n_stale:
            return all_ids(ids)
        last_ids, last_flags, kept = self.last_kept.get(name, (None, None, None))
        if last_ids is not ids or last_flags is not table["is_removed"]:
            kept = indexed(all_ids(ids)[~table.plain["is_removed"]])
            self.last_kept[name] = ids, table["is_removed"], kept
        return kept

    def _all_interactions(self) -> Interactions:
        return read_interactions(self.users.plain, self.items.n_rows)


def _derived(scorer: Scorer, layout: Layout, items: Rows, changed: Rows) -> Rows:
    """Return the rows that only serving needs, as far as they follow from those in `changed`."""
    found = derived_rows(scorer.lists, layout, items, changed)
    if scorer.factor_rows and scorer.factor_rows in changed:
        found["factor_lengths"] = row_lengths(changed[scorer.factor_rows])
    if "counts" in changed:
        found["n_words"] = row_sums(changed["counts"]) + row_sums(changed["rare_counts"])
    return found


def _saved(store: Store) -> dict[str, Matrix]:
    plain = store.plain
    return {name: plain[name] for name in store if not name.startswith(_UNSAVED_ROWS)}
