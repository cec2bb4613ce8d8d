"""Matrices whose rows change at a cost that depends on those rows alone.

A change is appended to a log that all versions share. Each version knows how long the log was when
it was made, and ignores what came later, so a reader needs neither a lock nor a copy.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.rows import Matrix, take_rows
from svd_regularizer.data.sparse import csr, grown_to

# A log has room for a quarter more, and is then written anew without its outdated rows.
_SPARE_SHARE, _SPARE_ROWS, _SPARE_ENTRIES = 4, 1024, 2**16


class _Log:
    """Rows at numbered places: `latest` has each row's, and `previous` the one that it replaced.

    The place after the first rows is blank. All rows that were never written point to it.
    """

    def __init__(self, matrix: Matrix, n_more_rows: int, n_more_entries: int) -> None:
        n_rows = matrix.shape[0]
        self.room = n_rows + n_rows // _SPARE_SHARE + _SPARE_ROWS + n_more_rows
        self.latest = np.arange(self.room, dtype=np.int32).clip(max=n_rows)
        self.previous = np.zeros(self.room, np.int32)
        self.open_ends = {n_rows + 1}  # only a version of this length may append
        self.is_sparse = sp.issparse(matrix)
        if self.is_sparse:
            n_entries = matrix.nnz + matrix.nnz // _SPARE_SHARE + _SPARE_ENTRIES + n_more_entries
            index_type = np.int32 if n_entries < 2**31 else np.int64
            self.data = np.empty(n_entries, matrix.dtype)
            self.indices = np.empty(n_entries, index_type)
            self.indptr = np.zeros(self.room + 1, index_type)
            self.write(0, grown_to(matrix, (n_rows + 1, matrix.shape[1])))
        else:
            self.data = np.zeros((self.room, *matrix.shape[1:]), matrix.dtype)
            self.data[:n_rows], self.data[n_rows] = matrix, "" if matrix.dtype == object else 0

    def claim(self, end: int, values: Matrix) -> bool:
        """Return whether these rows may go at `end`. Of several who ask, only one is told yes."""
        is_full = end + values.shape[0] > self.room
        if is_full or (self.is_sparse and int(self.indptr[end]) + values.nnz > len(self.data)):
            return False
        try:
            self.open_ends.remove(end)
        except KeyError:
            return False
        return True

    def write(self, start: int, values: Matrix) -> None:
        stop = start + values.shape[0]
        if not self.is_sparse:
            self.data[start:stop] = values
            return
        first = self.indptr[start]
        entries = slice(first, first + len(values.data))
        self.data[entries], self.indices[entries] = values.data, values.indices
        self.indptr[start + 1 : stop + 1] = first + values.indptr[1:]


class Version:
    """A dense or CSR matrix. Its rows, and its product with a vector, are plain arrays."""

    def __init__(self, log: _Log, n_places: int, shape: tuple[int, ...]) -> None:
        self.log, self.n_places, self.shape = log, n_places, shape

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: Any) -> Matrix:
        places = self.places(rows)
        return (
            take_rows(self.stored, places) if self.log.is_sparse else self.log.data.take(places, 0)
        )

    def __matmul__(self, vector: np.ndarray) -> np.ndarray:
        return (self.stored @ vector)[self.places(slice(None))]

    @property
    def stored(self) -> Matrix:
        """The rows at all of its places, outdated ones too."""
        log, n_places = self.log, self.n_places
        if not log.is_sparse:
            return log.data[:n_places]
        end = log.indptr[n_places]
        shape = n_places, self.shape[1]
        return csr(log.data[:end], log.indices[:end], log.indptr[: n_places + 1], shape)

    def places(self, rows: Any) -> np.ndarray:
        latest = self.log.latest
        places = (
            latest[: self.shape[0]][rows].copy() if isinstance(rows, slice) else latest.take(rows)
        )
        # A writer names its new places only after it has taken the open end.
        while self.n_places not in self.log.open_ends:
            is_later = places >= self.n_places
            if not is_later.any():
                break
            places[is_later] = self.log.previous[places[is_later]]
        return places


def with_rows(matrix: Matrix | Version, rows: np.ndarray, values: Matrix) -> Version:
    """Return a matrix with distinct `rows` set to `values`. Sparse ones may bring more columns."""
    if not (isinstance(matrix, Version) and matrix.log.claim(matrix.n_places, values)):
        matrix = _logged(matrix, len(rows), values.size)
        matrix.log.claim(matrix.n_places, values)
    log, start, stop = matrix.log, matrix.n_places, matrix.n_places + len(rows)
    log.write(start, values)
    log.previous[start:stop] = log.latest[rows]
    log.latest[rows] = np.arange(start, stop)
    log.open_ends.add(stop)
    return Version(log, stop, (len(matrix), *map(max, matrix.shape[1:], values.shape[1:])))


def with_n_rows(matrix: Matrix | Version, n_rows: int) -> Version:
    """Return a matrix with blank rows added."""
    if not isinstance(matrix, Version) or n_rows > matrix.log.room:
        matrix = _logged(matrix, n_rows - matrix.shape[0], 0)
    return Version(matrix.log, matrix.n_places, (n_rows, *matrix.shape[1:]))


def take_columns(matrix: sp.csr_array | Version, columns: np.ndarray) -> sp.csr_array:
    if isinstance(matrix, Version):
        return take_rows(matrix.stored[:, columns], matrix.places(slice(None)))
    return matrix[:, columns]


def blank_rows(matrix: Matrix | Version, n_rows: int) -> Matrix:
    none = take_rows(matrix, np.zeros(0, int))
    if sp.issparse(none):
        return grown_to(none, (n_rows, none.shape[1]))
    return np.full((n_rows, *none.shape[1:]), "" if none.dtype == object else 0, none.dtype)


def _logged(matrix: Matrix | Version, n_more_rows: int, n_more_entries: int) -> Version:
    plain = take_rows(matrix, slice(None))
    return Version(_Log(plain, n_more_rows, n_more_entries), plain.shape[0] + 1, plain.shape)
