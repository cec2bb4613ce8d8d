"""The words outside a vocabulary: those of a single text, and those first seen after the fit.

Topics cannot use them, but a shared name still links two texts, and a search must find it.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.rows import take_rows
from svd_regularizer.data.sparse import grown_to, used_columns


class RareWords(NamedTuple):
    counts: sp.csr_array
    words: np.ndarray
    item_ids: pd.Index

    def of_items(self, item_ids: pd.Index) -> "RareWords":
        """Return these items' rows, empty for those that it lacks, and only the words they use."""
        counts = self.counts
        if item_ids is not self.item_ids:
            n_rows, rows = counts.shape[0], self.item_ids.get_indexer(item_ids)
            padded = grown_to(counts, (n_rows + 1, counts.shape[1]))
            counts = take_rows(padded, np.where(rows < 0, n_rows, rows))
        columns, counts = used_columns(counts)
        return RareWords(counts, self.words[columns], item_ids)


NO_RARE_WORDS = RareWords(
    sp.csr_array((0, 0), dtype=np.float32), np.zeros(0, object), pd.RangeIndex(0)
)
