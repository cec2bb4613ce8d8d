"""Texts that share rare words: sequels, series, and papers on one narrow subject."""

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import keep_entries, scale_rows, with_values
from svd_regularizer.threads import map_row_blocks

# Only words of at most this many texts link them, so the work grows in step with the corpus.
_MOST_TEXTS = 100
_LEAST_SIMILARITY, _SHRINKAGE = 0.03, 0.01


def rare_word_index(words: sp.csr_array) -> sp.csr_array:
    """Return the TF-IDF weights of rare words, words × items."""
    is_rare = np.bincount(words.indices, minlength=words.shape[1]) <= _MOST_TEXTS
    return keep_entries(words, is_rare[words.indices]).T.tocsr()


def find_neighbours(words: sp.csr_array, rows: np.ndarray, index: sp.csr_array) -> sp.csr_array:
    """Return squared similarities from the texts `words`, which are items `rows`, to the others."""

    def search(block: slice) -> sp.csr_array:
        found = words[block] @ index
        is_other = found.indices != rows[block].repeat(np.diff(found.indptr))
        return keep_entries(found, is_other & (found.data >= _LEAST_SIMILARITY)).power(2)

    return sp.vstack(map_row_blocks(search, len(rows)), format="csr")


def rated_shares(neighbours: sp.csr_array, is_rated: np.ndarray) -> sp.csr_array:
    """Return weights that average over each text's rated neighbours, less so for faint ones."""
    rated = with_values(neighbours, neighbours.data * is_rated[neighbours.indices])
    return scale_rows(rated, 1 / (rated.sum(axis=1) + _SHRINKAGE))
