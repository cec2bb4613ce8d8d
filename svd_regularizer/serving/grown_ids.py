"""Ids that take a few more without being copied. Those that they were made from stay the same."""

from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from svd_regularizer.data.ids import rows_of
from svd_regularizer.data.tables import joined_ids

# An update copies the added ids, so past this many times √ids it is cheaper to merge them.
_MOST_ADDED = 8


class GrownIds:
    """Unique ids: those of `base`, whose lookup table is kept, and then those `added`.

    `added_rows` finds the latter, as a dict is far quicker to copy than such a table is to build.
    """

    def __init__(self, base: pd.Index, added: pd.Index, added_rows: dict[Any, int]) -> None:
        self.base, self.added, self.added_rows = base, _in_one_piece(added), added_rows

    def __len__(self) -> int:
        return len(self.base) + len(self.added)

    def __getitem__(self, rows: np.ndarray) -> pd.Index:
        is_old = rows < len(self.base)
        if is_old.all() and self.base.dtype == self.added.dtype != object:  # one settled type
            return self.base.take(rows)
        old = self.base.take(np.append(0, rows[is_old]))  # one more, so that the ids keep its type
        places = np.where(is_old, is_old.cumsum(), len(old) - len(self.base) + rows)
        return joined_ids(old, self.added).take(places)

    def get_loc(self, one: Any) -> int:
        return self.added_rows[one] if one in self.added_rows else self.base.get_loc(one)

    def get_indexer(self, ids: pd.Index) -> np.ndarray:
        rows = rows_of(self.base, ids)
        if len(missed := (rows < 0).nonzero()[0]):
            rows[missed] = [self.added_rows.get(one, -1) for one in ids.take(missed).tolist()]
        return rows

    @cached_property
    def whole(self) -> pd.Index:
        return indexed(joined_ids(self.base, self.added))


def with_ids(known: Any, new: pd.Index) -> Any:
    """Return the ids `known`, followed by `new` ones."""
    if not len(new):
        return known
    base, added, rows = known, new, dict(zip(new.tolist(), count(len(known))))
    if isinstance(known, GrownIds):
        base, added, rows = known.base, joined_ids(known.added, new), known.added_rows | rows
    grown = GrownIds(base, added, rows)
    return grown.whole if len(added) ** 2 >= _MOST_ADDED**2 * len(base) else grown


def indexed(ids: pd.Index) -> pd.Index:
    """Build the ids' lookup tables now. Built on first use, threads could spoil them."""
    ids = _in_one_piece(ids)
    _ = ids.is_unique, ids.is_monotonic_increasing, ids.get_indexer(ids[:1])
    return ids


def _in_one_piece(ids: pd.Index) -> pd.Index:
    """Arrow keeps appended ids as pieces, and would join them all to take a single row."""
    if isinstance(ids.array, pd.arrays.ArrowExtensionArray):
        pieces = pa.array(ids.array)
        if isinstance(pieces, pa.ChunkedArray):
            return pd.Index(pd.array(pieces.combine_chunks(), ids.dtype))
    return ids


def all_ids(ids: Any) -> pd.Index:
    return ids.whole if isinstance(ids, GrownIds) else ids
