"""The terms of a score. Each is a user side times an item side."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.interactions import History
from svd_regularizer.data.rows import Matrix, Rows
from svd_regularizer.svd.algebra import Pairs, dot_entries, multiply, product_entries

# How an explanation names a term: by the user's ratings, by the item side's columns, or whole.
Kind: TypeAlias = Literal["ratings", "topic", "word", "attribute", "popularity", "constant"]


class Profile(NamedTuple):
    """A user side that is a weighted sum over the items in each user's history."""

    weights: sp.csr_array  # users × those items
    partners: Rows  # those items
    rows: str  # which of their rows are added up

    @property
    def vectors(self) -> Matrix:
        return self.partners[self.rows]


@dataclass(frozen=True)
class Term:
    """`link(user_side(history) · items[item_side])`, or with no user side, traits of the item.

    Each of an item's traits is a column with a weight of its own, and so has its own `prior`.
    """

    name: str
    kind: Kind
    item_side: str
    prior: float | tuple[float, ...]  # the weight where validation says nothing
    user_side: Callable[[History], np.ndarray | Profile] | None = None
    # `np.sqrt`, or for an item side that is one-hot, `np.arcsinh`. Lists bound these two.
    link: Callable[[np.ndarray], np.ndarray] | None = None
    is_signed: bool = False  # whether the weight may be negative
    is_uniform: bool = False  # whether the weight is the same for all items
    # For a user side that is no `Profile`: one user's products with vectors, as ratings × vectors.
    shares: Callable[[History, np.ndarray], np.ndarray] | None = None

    @property
    def width(self) -> int:
        return len(self.prior) if isinstance(self.prior, tuple) else 1

    def linked(self, products: np.ndarray) -> np.ndarray:
        return self.link(products) if self.link else products


class UserSide:
    """One term's user side for some users, ready to meet items."""

    def __init__(self, side: np.ndarray | Profile) -> None:
        self.profile = side if isinstance(side, Profile) else None
        self._vectors = None if isinstance(side, Profile) else side

    @property
    def vectors(self) -> Matrix:
        """Users × width. A profile of sparse rows is sparse."""
        if self._vectors is None:
            assert self.profile is not None
            weights, rows = self.profile.weights, self.profile.vectors
            self._vectors = weights @ rows if sp.issparse(rows) else multiply(weights, rows)
        return self._vectors

    @cached_property
    def columns(self) -> np.ndarray:
        """The users' vectors, dense and as width × users."""
        columns = self.vectors.T
        return columns.toarray("C") if sp.issparse(columns) else np.ascontiguousarray(columns)

    def times(self, items: Matrix) -> np.ndarray:
        """Return items × users."""
        return multiply(items, self.columns) if sp.issparse(items) else items @ self.columns

    def at_pairs(self, pairs: Pairs, items: Matrix) -> np.ndarray:
        if self.profile is not None and sp.issparse(items):
            weights, vectors = self.profile.weights, self.profile.vectors
            entries = product_entries(pairs.pattern, weights[pairs.rows], vectors, items)
        else:
            entries = dot_entries(pairs.pattern, self.columns.T[pairs.rows], items)
        return pairs.in_order(entries)


def own(name: str) -> Callable[[History], np.ndarray]:
    """Return the user side that is one of the user's own rows."""
    return lambda history: history.own[name]
