"""Word counts weighted by how much they tell about a text."""

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import (
    entries_per_column,
    keep_entries,
    side_by_side,
    unit_sparse_rows,
    with_values,
)


def idf(counts: sp.csr_array) -> np.ndarray:
    n_texts = entries_per_column(counts)
    return (1 + np.log((1 + counts.shape[0]) / (1 + n_texts))).astype(np.float32)


def tf_idf(counts: sp.csr_array, weight_of_entries: np.ndarray | float) -> sp.csr_array:
    """A word's repeats count by their log."""
    weights = np.log(np.maximum(counts.data, 1))
    weights += np.minimum(counts.data, 1)
    weights *= weight_of_entries
    return keep_entries(with_values(counts, weights), weights > 0)


def text_vectors(
    counts: sp.csr_array, rare_counts: sp.csr_array, word_idf: np.ndarray
) -> sp.csr_array:
    """Return unit vectors over the vocabulary and then the rare words, which weigh the most."""
    known, rare = tf_idf(counts, word_idf[counts.indices]), tf_idf(rare_counts, word_idf.max())
    return unit_sparse_rows(side_by_side(known, rare))
