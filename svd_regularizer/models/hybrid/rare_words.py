"""Letting the words outside the vocabulary count wherever texts are compared word by word."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import row_sums, scale_rows, side_by_side, squared
from svd_regularizer.data.tf_idf import tf_idf
from svd_regularizer.models.signal import Signal


@dataclass(frozen=True)
class RareWordColumns(Signal):
    """Widens `words`. It comes last, since the maps from content know only the vocabulary."""

    name = "rare words"

    word_idf: Annotated[np.ndarray, Saved("word_idf")]

    def describe(self, items: Rows) -> Rows:
        counts, rare = items["counts"], tf_idf(items["rare_counts"], self.word_idf.max())
        known_squares = row_sums(squared(tf_idf(counts, self.word_idf[counts.indices])))
        # A rare word gets the weight that it has in the whole text's unit vector.
        scale = np.maximum(known_squares + row_sums(squared(rare)), 1e-30) ** -0.5
        return {"words": side_by_side(items["words"], scale_rows(rare, scale))}
