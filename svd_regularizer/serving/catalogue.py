"""The items of one version of a model, laid out for finding the best ones."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.rows import Matrix, Rows
from svd_regularizer.data.sparse import locate, row_sums, squared
from svd_regularizer.models.query import Formula, Query
from svd_regularizer.models.terms import Term
from svd_regularizer.serving.versions import Version

DIRECTION_LENGTH = 127  # so that each of its numbers fits in a byte
_ROWS_PER_BLOCK = 1024


class Layout(NamedTuple):
    """A formula's terms by their number. A term whose item side is one column is a trait too."""

    traits: list[int]
    dense: list[int]
    sparse: list[int]

    @classmethod
    def of(cls, formula: Formula, items: Rows) -> "Layout":
        layout = cls([], [], [])
        for number, term in enumerate(formula.terms):
            side = items.get(term.item_side)  # what is not stored is a trait of the moment
            if side is not None and sp.issparse(stored(side)):
                layout.sparse.append(number)
            elif side is not None and term.user_side and side.shape[1] != 1:
                layout.dense.append(number)
            else:
                layout.traits.append(number)
        return layout

    @property
    def products(self) -> list[int]:
        return self.dense + self.sparse


def stored(matrix: Matrix | Version) -> Matrix:
    return matrix.stored if isinstance(matrix, Version) else matrix


def derived_rows(formula: Formula, layout: Layout, items: Rows, changed: Rows) -> dict[str, Matrix]:
    """Return what lists need of the item sides in `changed`. `items` has the rows' other arrays.

    `reaches` is items × products: the most that each can be for a user side of length one. A longer
    user side multiplies that by the link of its length, at most.
    """
    weights = np.abs(formula.item_weights(items))
    blank = np.zeros((len(weights), len(layout.products)), np.float32)
    found = {"reaches": items["reaches"].copy() if "reaches" in items else blank}
    for place, number in enumerate(layout.products):
        term, columns = formula.columns[number]
        if term.item_side in changed:
            lengths = row_lengths(changed[term.item_side])
            bounds = term.linked(lengths) / term.linked(np.ones(1, np.float32))
            found["reaches"][:, place] = weights[:, columns.start] * bounds
            if number in layout.dense:
                found[direction_rows(term)] = _in_bytes(changed[term.item_side], lengths)
    return found


def direction_rows(term: Term) -> str:
    return f"direction of {term.item_side}"


def _in_bytes(vectors: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    scales = DIRECTION_LENGTH / np.maximum(lengths, 1e-15)[:, None]
    rounded = np.empty(vectors.shape, np.int8)
    for start in range(0, len(vectors), _ROWS_PER_BLOCK):
        rows = slice(start, start + _ROWS_PER_BLOCK)
        rounded[rows] = np.rint(vectors[rows] * scales[rows])
    return rounded


def row_lengths(matrix: Matrix) -> np.ndarray:
    is_sparse = sp.issparse(matrix)
    return np.sqrt(row_sums(squared(matrix)) if is_sparse else np.vecdot(matrix, matrix))


@dataclass(frozen=True)
class Catalogue:
    """Its arrays have a column for each item that may be listed."""

    formula: Formula
    layout: Layout
    table: Rows  # all items
    numbers: np.ndarray  # their rows in the table
    traits: np.ndarray  # times the items' weights
    reaches: np.ndarray
    knots: np.ndarray

    @classmethod
    def of(cls, formula: Formula, layout: Layout, table: Rows, plain: Rows) -> "Catalogue":
        knots, by_knot = formula.knot_rows(plain), formula.weights.item_table.T
        terms = [formula.columns[number] for number in layout.traits]
        traits = np.empty((sum(term.width for term, _ in terms), len(knots)), np.float32)
        start = 0
        for term, columns in terms:
            weights = by_knot[columns, :1] if term.is_uniform else by_knot[columns].take(knots, 1)
            np.multiply(plain[term.item_side].T, weights, out=traits[start : start + term.width])
            start += term.width
        numbers, reach = np.arange(len(knots), dtype=np.int32), plain["reaches"].T.copy()
        return cls(formula, layout, table, numbers, traits, reach, knots.astype(np.uint8))

    def places_of(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the places of those of these items that it has, and which they are."""
        places, is_here = locate(self.numbers, rows.astype(self.numbers.dtype))
        return places[is_here], is_here

    def at(self, places: np.ndarray) -> "Catalogue":
        """Return some of its items."""
        return replace(
            self,
            numbers=self.numbers[places],
            traits=self.traits.take(places, axis=1),
            reaches=self.reaches.take(places, axis=1),
            knots=self.knots[places],
        )

    def trait_weights(self, query: Query) -> np.ndarray:
        """Return users × traits."""
        weights = []
        for number in self.layout.traits:
            _, columns, side = query.terms[number]
            own = query.user_weights[:, columns]
            weights.append(own if side is None else own * side.vectors)
        return np.concatenate(weights, axis=1, dtype=np.float32)
