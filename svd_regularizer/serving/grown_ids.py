"""Ids that take a few more without being copied. Those that they were made from stay the same."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.data.tables import joined_ids

# An update copies the added ids, so past this many times √ids it is cheaper to merge them.
_MOST_ADDED = 8


class GrownIds:
    """Unique ids: those of `base`, whose lookup table is kept, and then those `added`."""

    def __init__(self, base: pd.Index, added: pd.Index) -> None:
        self.base, self.added = base, indexed(added)

    def __len__(self) -> int:
        return len(self.base) + len(self.added)

    def __getitem__(self, rows: np.ndarray) -> pd.Index:
        is_old = rows < len(self.base)
        old = self.base[np.r_[0, rows[is_old]]]  # one more, so that the ids keep its type
        places = np.where(is_old, is_old.cumsum(), len(old) + rows - len(self.base))
        return joined_ids(old, self.added)[places]

    def get_loc(self, one: Any) -> int:
        if one in self.added:
            return len(self.base) + self.added.get_loc(one)
        return self.base.get_loc(one)

    def get_indexer(self, ids: pd.Index) -> np.ndarray:
        later = self.added.get_indexer(ids)
        return np.where(later < 0, self.base.get_indexer(ids), later + len(self.base))

    @cached_property
    def whole(self) -> pd.Index:
        return indexed(joined_ids(self.base, self.added))


def with_ids(known: Any, new: pd.Index) -> Any:
    """Return the ids `known`, followed by `new` ones."""
    if new.empty:
        return known
    base, added = (known.base, known.added) if isinstance(known, GrownIds) else (known, new[:0])
    grown = GrownIds(base, joined_ids(added, new))
    return grown.whole if len(grown.added) ** 2 >= _MOST_ADDED**2 * len(base) else grown


def indexed(ids: pd.Index) -> pd.Index:
    """Build the ids' lookup tables now. Built on first use, threads could spoil them."""
    _ = ids.is_unique, ids.is_monotonic_increasing, ids.get_indexer(ids[:1])
    return ids


def all_ids(ids: Any) -> pd.Index:
    return ids.whole if isinstance(ids, GrownIds) else ids
