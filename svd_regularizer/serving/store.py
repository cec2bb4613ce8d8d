"""A table whose rows can grow and change, at a cost that depends on those rows alone."""

from collections.abc import Iterator, Mapping
from functools import cached_property

import numpy as np

from svd_regularizer.data.rows import Matrix, Rows, Selection
from svd_regularizer.serving.patched import Patched, whole, with_rows, with_shape


class Store(Mapping[str, Matrix]):
    """A change returns another store, and leaves this one as it was.

    Read it through a `Selection`, `plain` or `parts`, which all give plain arrays.
    """

    def __init__(self, table: Rows) -> None:
        self._table = dict(table)
        self.n_rows: int = next(iter(table.values())).shape[0]

    def __getitem__(self, name: str) -> Matrix:
        return self._table[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._table)

    def __len__(self) -> int:
        return len(self._table)

    def with_rows(self, rows: np.ndarray, values: Rows) -> "Store":
        changed = {name: with_rows(self[name], rows, value) for name, value in values.items()}
        return Store(self._table | changed)

    def grown_to(self, n_rows: int) -> "Store":
        """Return the store with rows of zeros added."""
        if n_rows == self.n_rows:
            return self
        return Store({name: with_shape(m, (n_rows, *m.shape[1:])) for name, m in self.items()})

    @property
    def plain(self) -> Rows:
        """All rows. An array that has changed is copied when it is read."""
        return _Plain(self)

    @cached_property
    def parts(self) -> tuple[Rows, np.ndarray, Rows]:
        """The first rows with no copy made, the numbers of all that are stale or not among them,
        and those as they stand.
        """
        patched = [matrix for matrix in self.values() if isinstance(matrix, Patched)]
        stale = np.unique(np.concatenate([np.zeros(0, int), *(matrix.rows for matrix in patched)]))
        bases = {name: m.base if isinstance(m, Patched) else m for name, m in self.items()}
        n_first = min(base.shape[0] for base in bases.values())
        first = {name: m if m.shape[0] == n_first else m[:n_first] for name, m in bases.items()}
        return first, stale, Selection(self, stale)


class _Plain(Mapping[str, Matrix]):
    def __init__(self, store: Store) -> None:
        self._store = store

    def __getitem__(self, name: str) -> Matrix:
        return whole(self._store[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._store)

    def __len__(self) -> int:
        return len(self._store)
