"""From the ids in a call to rows of one version of the model."""

from collections.abc import Hashable, Mapping
from hashlib import blake2b
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svd_regularizer.data.ids import KnownIds, first_ids, row_of, rows_of
from svd_regularizer.data.rows import Selection
from svd_regularizer.data.tables import as_index, examples, id_strings, ids_like
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.store import Store

_PLAIN_IDS = str, int, np.int64
_REMEDIES = {"user": "their ratings or attributes (add_ratings", "item": "their texts (add_items"}


class Lookup(NamedTuple):
    """A model's users or its items. Those that were removed are unknown."""

    kind: str
    known: KnownIds
    table: Store | None  # None if none was removed

    def rows(self, ids: Any, remedy: str | None = None) -> np.ndarray:
        """Return each id's row, refusing any that is unknown."""
        rows = self._exact_rows(ids)
        if len(rows) and rows.min() < 0:
            remedy = remedy or f"first add {_REMEDIES[self.kind]}, or the update command)"
            raise ValueError(
                f"Unknown {self.kind} id(s) {examples(as_index(ids)[rows < 0].unique())}; known "
                f"ones look like {examples(first_ids(self.known))}. Check the spelling and type, "
                f"or {remedy}."
            )
        return rows

    def row(self, one: Any) -> int:
        if not isinstance(one, Hashable):
            raise TypeError(f"Pass one {self.kind} id; got a {type(one).__name__}.")
        return int(self.rows([one])[0])

    def as_ids(self, ids: Any) -> pd.Index:
        """Refuse what would pass for ids by mistake, such as a dict's keys or a list of pairs."""
        is_table = isinstance(ids, Mapping) or hasattr(ids, "columns")
        index = pd.RangeIndex(0) if is_table else as_index(ids)
        is_nested = index.dtype == object and any(map(pd.api.types.is_list_like, index))
        if is_table or (is_nested and not isinstance(first_ids(self.known)[0], tuple)):
            raise TypeError(
                f"Expected one {self.kind} id or a flat list of them; got {type(ids).__name__}"
                f"{' of lists or pairs' if is_nested else ''}. Pass just the ids."
            )
        return index

    def rows_if_known(self, ids: Any) -> np.ndarray:
        """Return each id's row, or −1. With no error to point it out, `"7"` must find `7`."""
        ids = self.as_ids(ids)
        rows = self._exact_rows(ids)
        for respelled in id_strings, lambda some: ids_like(some, first_ids(self.known)):
            missed = np.flatnonzero(rows < 0)
            if len(missed):
                rows[missed] = self._exact_rows(respelled(ids[missed]))
        return rows

    def _exact_rows(self, ids: Any) -> np.ndarray:
        one = ids[0] if type(ids) is list and len(ids) == 1 else ids
        if type(one) in _PLAIN_IDS:  # far quicker than building an index of one
            rows = np.array([row_of(self.known, one)])
        else:
            rows = rows_of(self.known, self.as_ids(ids))
        if self.table is None:
            return rows
        return np.where(Selection(self.table, rows.clip(0))["is_removed"], -1, rows)


def users_of(model: LiveModel) -> Lookup:
    return Lookup("user", model.user_ids, model.users if model.n_stale else None)


def items_of(model: LiveModel) -> Lookup:
    return Lookup("item", model.item_ids, model.items if model.n_stale else None)


def was_removed(model: LiveModel, item_ids: pd.Index) -> np.ndarray:
    """Return which of these items were removed of late, and have not been added again."""
    is_gone = items_of(model).rows_if_known(item_ids) < 0
    # NumPy 2.0's other way to search overflows on unsigned numbers this large.
    is_gone[is_gone] = np.isin(fingerprints(item_ids[is_gone]), model.removed_items, kind="sort")
    return is_gone


def fingerprints(ids: pd.Index) -> np.ndarray:
    """Return a number for each id, the same on every machine."""
    spelled = (one.encode(errors="surrogatepass") for one in id_strings(ids))
    return np.frombuffer(b"".join(blake2b(one, digest_size=8).digest() for one in spelled), "<u8")
