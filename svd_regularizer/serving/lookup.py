"""From the ids in a call to rows of one version of the model."""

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

    def rows(self, ids: Any) -> np.ndarray:
        """Return each id's row, refusing any that is unknown."""
        rows = self._exact_rows(ids)
        if len(rows) and rows.min() < 0:
            raise ValueError(
                f"Unknown {self.kind} id(s) {examples(as_index(ids)[rows < 0].unique())}; known "
                f"ones look like {examples(first_ids(self.known))}. Check the spelling and type, "
                f"or first add {_REMEDIES[self.kind]}, or the update command)."
            )
        return rows

    def rows_if_known(self, ids: Any) -> np.ndarray:
        """Return each id's row, or −1. With no error to point it out, `"7"` must find `7`."""
        ids = as_index(ids)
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
            rows = rows_of(self.known, as_index(ids))
        if self.table is None:
            return rows
        return np.where(Selection(self.table, rows.clip(0))["is_removed"], -1, rows)


def users_of(model: LiveModel) -> Lookup:
    return Lookup("user", model.user_ids, model.users if model.n_stale else None)


def items_of(model: LiveModel) -> Lookup:
    return Lookup("item", model.item_ids, model.items if model.n_stale else None)


def fingerprints(ids: pd.Index) -> np.ndarray:
    """Return a number for each id, the same on every machine."""
    spelled = (one.encode(errors="surrogatepass") for one in id_strings(ids))
    return np.frombuffer(b"".join(blake2b(one, digest_size=8).digest() for one in spelled), "<u8")
