"""The topics that the scores read: each word stands among its texts, and a text among its words.

`φ` gives a rare word to the one or two topics that first caught it. The mean mix of the word's
texts is steadier, and it can carry the pull without any change to the topics that the user reads.
"""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import fill_rows, map_row_blocks
from svd_regularizer.data.sparse import row_sums, with_values
from svd_regularizer.svd.algebra import multiply, multiply_transposed

# A word starts with this much weight at the mean of all words: that of some four texts.
_SHRINKAGE = np.float32(3)


class WordTopics(NamedTuple):
    words: np.ndarray  # words × topics
    items: np.ndarray  # items × topics: `mixes_of_texts`, with each item out of its own words

    @classmethod
    def fit(cls, counts: sp.csr_array, mixes: np.ndarray) -> "WordTopics":
        """`mixes` has a row for each text. It sums to one, but may have negative entries."""
        weights = _damped(counts)
        sums, totals = multiply_transposed(weights, mixes), weights.sum(axis=0) + _SHRINKAGE
        mean = sums.sum(axis=0, dtype=float) / weights.data.sum(dtype=float)
        sums += _SHRINKAGE * mean.astype(np.float32)
        of_others = (totals[weights.indices] - weights.data).clip(_SHRINKAGE)
        shares = with_values(weights, weights.data / of_others)
        items = multiply(shares, sums)
        own_shares = row_sums(with_values(weights, shares.data * weights.data))[:, None]

        def leave_out(rows: slice) -> None:
            items[rows] = _as_mixes(items[rows] - own_shares[rows] * mixes[rows])

        map_row_blocks(leave_out, len(items))
        sums /= totals[:, None]
        return cls(sums, items)


def flattened(theta: np.ndarray) -> np.ndarray:
    """Return mixes in proportion to `√θ`: lesser topics say more than their shares suggest."""
    return fill_rows(lambda rows: _as_mixes(np.sqrt(theta[rows])), theta.shape)


def mixes_of_texts(counts: sp.csr_array, words: np.ndarray) -> np.ndarray:
    """Return the mean of each text's `words`. An empty text has the uniform mix."""
    return _as_mixes(multiply(_damped(counts), words))


def _damped(counts: sp.csr_array) -> sp.csr_array:
    """A name that a plot repeats ten times says little more than it did the first time."""
    return with_values(counts, np.log1p(counts.data))


def _as_mixes(sums: np.ndarray) -> np.ndarray:
    positive = sums.clip(np.float32(1e-20))
    return positive / positive.sum(axis=1, keepdims=True)
