"""A table whose rows can grow and change, at a cost that depends on those rows alone."""

from collections.abc import Iterator, Mapping

import numpy as np

from svd_regularizer.data.rows import Matrix, Rows, Selection
from svd_regularizer.serving.versions import blank_rows, with_n_rows, with_rows


class Store(Mapping[str, Matrix]):
    """A change returns another store, and leaves this one as it was.

    Read it through a `Selection` or `plain`, which give plain arrays.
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
        if not len(rows):
            return self
        changed = {name: with_rows(self[name], rows, value) for name, value in values.items()}
        return Store(self._table | changed)

    def blank(self, n_rows: int) -> dict[str, Matrix]:
        """Return rows like these, all of zeros."""
        return {name: blank_rows(matrix, n_rows) for name, matrix in self._table.items()}

    def grown_to(self, n_rows: int) -> "Store":
        """Return the store with rows of zeros added."""
        if n_rows == self.n_rows:
            return self
        return Store({name: with_n_rows(matrix, n_rows) for name, matrix in self._table.items()})

    @property
    def plain(self) -> Rows:
        """All rows. An array that has changed is copied when it is read."""
        return Selection(self, slice(None))
