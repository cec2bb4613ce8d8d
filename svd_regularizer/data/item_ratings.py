"""The ratings as each item sees them, kept up to date without a pass over all of them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.patched import with_rows, with_shape
from svd_regularizer.data.sparse import distinct, ratings_per_user


class Entries(NamedTuple):
    """Ratings in distinct cells of a matrix: +1 for a like and −1 for a dislike."""

    rows: np.ndarray
    columns: np.ndarray
    signs: np.ndarray

    def laid_over(self, matrix: sp.csr_array) -> sp.csr_array:
        rows, places = distinct(self.rows, matrix.shape[0])
        cells = places.astype(np.int32), self.columns
        added = sp.csr_array((self.signs, cells), (len(rows), matrix.shape[1]))
        return with_rows(matrix, rows, _overlaid(matrix[rows], added))


@dataclass(frozen=True)
class ItemRatings:
    """Later ratings lie apart from the first, so that a popular item's are not copied."""

    first: sp.csr_array  # items × users
    later: sp.csr_array
    sizes: np.ndarray

    @classmethod
    def of(cls, ratings: sp.csr_array) -> "ItemRatings":
        first = ratings.T.tocsr()
        later = sp.csr_array(first.shape, dtype=np.float32)
        return cls(first, later, ratings_per_user(first).astype(np.int64))

    def take(self, items: np.ndarray) -> sp.csr_array:
        return _overlaid(self.first[items], self.later[items])

    def grown_to(self, n_items: int, n_users: int) -> "ItemRatings":
        first, later = (with_shape(part, (n_items, n_users)) for part in (self.first, self.later))
        return ItemRatings(first, later, with_shape(self.sizes, (n_items,)))

    def with_ratings(self, added: Entries, is_new: np.ndarray) -> "ItemRatings":
        """`added` is users × items, and `is_new` says which of them replace no earlier rating."""
        later = Entries(added.columns, added.rows, added.signs).laid_over(self.later)
        items, gains = np.unique(added.columns[is_new], return_counts=True)
        sizes = with_rows(self.sizes, items, self.sizes[items] + gains)
        return ItemRatings(self.first, later, sizes)


def _overlaid(earlier: sp.csr_array, later: sp.csr_array) -> sp.csr_array:
    return (earlier + 2 * later).sign()
