"""Texts that share rare words: sequels, series, and papers on one narrow subject."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.patched import with_rows, with_shape
from svd_regularizer.data.sparse import (
    entries_per_column,
    keep_entries,
    rows_of_entries,
    scale_rows,
    used_columns,
    with_values,
)

# Only words of at most this many texts link them, so the work grows in step with the corpus.
_MOST_TEXTS = 100
_LEAST_SIMILARITY, _SHRINKAGE = 0.03, 0.01


@dataclass(frozen=True)
class RareWords:
    index: sp.csr_array  # the TF-IDF weights of rare words, words × items
    n_texts: np.ndarray

    @classmethod
    def of(cls, words: sp.csr_array) -> "RareWords":
        n_texts = entries_per_column(words)
        return cls(keep_entries(words, (n_texts <= _MOST_TEXTS)[words.indices]).T.tocsr(), n_texts)

    def with_texts(self, words: sp.csr_array, items: np.ndarray, n_items: int) -> "RareWords":
        """Add `words`, the texts of `items`, which had none."""
        columns, words = used_columns(words)
        n_texts = self.n_texts[columns] + entries_per_column(words)
        index = with_shape(self.index, (len(self.n_texts), n_items))
        cells = words.indices, items[rows_of_entries(words)].astype(np.int32)
        rows = index[columns] + sp.csr_array((words.data, cells), (len(columns), n_items))
        rows = keep_entries(rows, (n_texts <= _MOST_TEXTS)[rows_of_entries(rows)])
        return RareWords(with_rows(index, columns, rows), with_rows(self.n_texts, columns, n_texts))

    def neighbours(self, words: sp.csr_array, items: np.ndarray) -> sp.csr_array:
        """Return squared similarities from `words`, the texts of `items`, to the other items."""
        columns, words = used_columns(words)
        linked, index = used_columns(self.index[columns])
        found = words @ index
        others = linked.astype(np.int32)[found.indices]
        is_near = (others != items[rows_of_entries(found)]) & (found.data >= _LEAST_SIMILARITY)
        shape = len(items), self.index.shape[1]
        return keep_entries(sp.csr_array((found.data**2, others, found.indptr), shape), is_near)


def rated_shares(neighbours: sp.csr_array, n_item_ratings: np.ndarray) -> sp.csr_array:
    """Return weights that average over each text's rated neighbours, less so for faint ones."""
    rated = with_values(neighbours, neighbours.data * (n_item_ratings[neighbours.indices] > 0))
    return scale_rows(rated, 1 / (rated.sum(axis=1) + _SHRINKAGE))


def kinship(neighbours: sp.csr_array) -> np.ndarray:
    """Return each text's similarity to its nearest neighbour."""
    nearest = np.zeros(neighbours.shape[0], np.float32)
    np.maximum.at(nearest, rows_of_entries(neighbours), neighbours.data)
    return np.sqrt(nearest)
