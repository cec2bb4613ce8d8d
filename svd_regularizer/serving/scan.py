"""Handing a catalogue and some users to the kernel that finds their best items."""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.rows import Matrix
from svd_regularizer.models.query import Query
from svd_regularizer.serving import scan_kernels
from svd_regularizer.serving.catalogue import Catalogue, direction_rows, stored
from svd_regularizer.serving.versions import Version

_LINKS: dict[Any, int] = {
    None: scan_kernels.NO_LINK,
    np.sqrt: scan_kernels.ROOT,
    np.arcsinh: scan_kernels.ARCSINH,
}
# The kernel is compiled for each number of terms, so most models are padded to the same numbers.
_DENSE_SLOTS, _SPARSE_SLOTS = 6, 3
# In bytes of a dense row: what it costs to turn to a sparse row, and to use one of its entries.
_COST_OF_A_ROW, _COST_OF_AN_ENTRY = 400, 30
_SAMPLED_ITEMS = 256
_NO_NUMBERS, _NO_VALUES = np.zeros(0, np.int32), np.zeros(0, np.float32)
_NO_LOG = _NO_NUMBERS, _NO_NUMBERS, 0
_NO_ROWS, _NO_ENTRIES = (
    np.zeros((0, 0), np.float32),
    (np.zeros(1, np.int64), _NO_NUMBERS, _NO_VALUES),
)
_NO_DENSE_TERM = (_NO_ROWS, _NO_LOG), (_NO_ROWS.astype(np.int8), _NO_LOG), _NO_ROWS
_NO_SPARSE_TERM = (*_NO_ENTRIES, _NO_LOG), (*_NO_ENTRIES, _NO_LOG), _NO_VALUES


class Closed(NamedTuple):
    """Rows of items that are not to be listed, beside those that a user has rated."""

    ends: np.ndarray  # of each user's own
    own: np.ndarray
    to_all: np.ndarray


class Scan:
    """What the kernel needs of one version of a model, whoever the users are."""

    def __init__(self, catalogue: Catalogue) -> None:
        formula, layout = catalogue.formula, catalogue.layout
        self._table, self._layout, self._blocks = catalogue.table, layout, dict[str, Any]()
        terms = [formula.terms[number] for number in layout.products]
        self._columns = np.array([formula.columns[n][1].start for n in layout.products], int)
        sides = [stored(self._table[term.item_side]) for term in terms]
        widths = [side.shape[1] * sp.issparse(side) for side in sides]
        self._offsets = np.cumsum([0, *widths])
        # A term's worth is its usual reach, for what it costs to work out.
        sample = catalogue.reaches[:, :: 1 + len(catalogue.numbers) // _SAMPLED_ITEMS]
        worths = sample.sum(axis=1) / np.array([_cost(side) for side in sides])
        self._constants = (
            len(layout.dense),
            np.array([_LINKS[term.link] for term in terms], np.int64),
            self._offsets,
            np.ascontiguousarray(formula.weights.item_table.T[self._columns]),
            worths.astype(np.float32),
        )

    def best(
        self, query: Query, items: Catalogue, spans: np.ndarray, closed: Closed, k: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return users × `k` scores, best first, and places among `items`, or −1 if none is left.

        Each user chooses from the places between their two numbers in `spans`.
        """
        history, n_terms = query.history, len(self._columns)
        weights = history.interactions.weights
        partners = history.partner_numbers[weights.indices].astype(np.int32, copy=False)
        n_places = int((spans[:, 1] - spans[:, 0]).max())
        totals, estimates, slacks, products = np.empty((4, n_places), np.float32)
        profiles = np.empty(self._offsets[-1], np.float32)
        scores, places = np.empty((len(spans), k), np.float32), np.empty((len(spans), k), np.int64)
        scan_kernels.best_items(
            spans,
            (items.numbers, items.traits, items.reaches, items.knots),
            (*self._terms(query), query.user_weights.take(self._columns, 1), *self._constants),
            items.trait_weights(query),
            (weights.indptr.astype(np.int64), partners),
            tuple(closed),
            (products, np.empty(n_terms, np.float32), profiles),
            (
                totals,
                estimates,
                slacks,
                np.empty(n_places, np.uint32),
                np.empty(n_terms, np.int64),
                np.empty(k, np.uint32),
                np.empty(k, np.float32),
            ),
            scores,
            places,
        )
        return scores, places

    def _terms(self, query: Query) -> tuple[tuple[Any, ...], tuple[Any, ...]]:
        dense, sparse = [], []
        for term, _, side in (query.terms[number] for number in self._layout.dense):
            assert side is not None
            blocks = self._block(term.item_side), self._block(direction_rows(term))
            dense.append((*blocks, _writable(side.vectors, np.float32)))
        for term, _, side in (query.terms[number] for number in self._layout.sparse):
            assert side is not None and side.profile is not None
            weights, _, rows = side.profile
            sparse.append((self._block(term.item_side), self._block(rows), weights.data))
        dense += [_NO_DENSE_TERM] * (_DENSE_SLOTS - len(dense))
        sparse += [_NO_SPARSE_TERM] * (_SPARSE_SLOTS - len(sparse))
        return tuple(dense), tuple(sparse)

    def _block(self, name: str) -> tuple[Any, ...]:
        if name not in self._blocks:
            self._blocks[name] = _as_block(self._table[name])
        return self._blocks[name]


def _as_block(matrix: Matrix | Version) -> tuple[Any, ...]:
    rows, log = stored(matrix), _NO_LOG
    if isinstance(matrix, Version):
        log = matrix.log.latest, matrix.log.previous, matrix.n_places
    if not sp.issparse(rows):
        return _writable(rows, np.int8 if rows.dtype == np.int8 else np.float32), log
    ends, columns = _writable(rows.indptr, np.int64), _writable(rows.indices, np.int32)
    return ends, columns, _writable(rows.data, np.float32), log


def _writable(array: np.ndarray, dtype: type) -> np.ndarray:
    """Numba gives another type to an array that is strided or read-only."""
    plain: np.ndarray = np.ascontiguousarray(array, dtype)
    return plain if plain.flags.writeable else plain.copy()


def _cost(rows: Matrix) -> float:
    if sp.issparse(rows):
        return _COST_OF_A_ROW + _COST_OF_AN_ENTRY * rows.nnz / rows.shape[0]
    return max(1, rows.shape[1])
