"""An item's text as numbers: weighted words, topics and length."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import fill_rows, sum_rows
from svd_regularizer.data.sparse import (
    entries_per_column,
    keep_entries,
    scale_rows,
    squared,
    with_values,
)

_ALL = slice(None)


class Features(NamedTuple):
    words: sp.csr_array  # TF-IDF, of unit length; empty if the word term is off
    topics: np.ndarray  # √θ less its mean, of unit length
    length: np.ndarray  # the standardised log of the number of words

    def take(self, rows: np.ndarray | slice) -> "Features":
        return Features(*(part[rows] for part in self))

    def dense(self, rows: np.ndarray | slice = _ALL) -> np.ndarray:
        """Return a constant, the length and its square, and the topics."""
        length = self.length[rows]
        return np.column_stack([np.ones_like(length), length, length**2, self.topics[rows]])


@dataclass(frozen=True)
class FeatureScales:
    """What a corpus says about how to weigh any text's words, topics and length."""

    idf: Annotated[np.ndarray, "words"]
    topic_mean: Annotated[np.ndarray, "topics"]
    length: Annotated[np.ndarray, "2"]  # the mean and spread of log length

    @classmethod
    def learn(cls, counts: sp.csr_array, theta: np.ndarray, word_term: bool) -> "FeatureScales":
        n_texts = entries_per_column(counts)
        idf = (1 + np.log((1 + counts.shape[0]) / (1 + n_texts))) * word_term
        lengths = np.log1p(counts.sum(axis=1))
        length = np.array([lengths.mean(), lengths.std() + 0.1], np.float32)
        mean = sum_rows(lambda rows: np.sqrt(theta[rows]).sum(axis=0), len(theta)) / len(theta)
        return cls(idf.astype(np.float32), mean.astype(np.float32), length)

    def apply(self, counts: sp.csr_array, theta: np.ndarray) -> Features:
        weights = np.log(counts.data.clip(1))
        weights += counts.data.clip(max=1)
        weights *= self.idf[counts.indices]
        words = keep_entries(with_values(counts, weights), weights > 0)
        words = scale_rows(words, squared(words).sum(axis=1).clip(1e-30) ** -0.5)
        lengths = counts.sum(axis=1)
        length = ((np.log1p(lengths) - self.length[0]) / self.length[1]).clip(-3, 3)
        topics = fill_rows(
            lambda rows: unit_rows(np.sqrt(theta[rows]) - self.topic_mean), theta.shape
        )
        topics[lengths == 0] = 0
        return Features(words, topics, length)


class OnDemand:
    """Stands for one part of every item's features, and works out only the rows asked for."""

    def __init__(self, features_of: Callable[[np.ndarray], Features], part: str) -> None:
        self._features_of, self._part = features_of, part

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        return getattr(self._features_of(rows), self._part)


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Scale rows to length one. Those that are only rounding error stay near zero."""
    return matrix / np.sqrt(np.einsum("ij,ij->i", matrix, matrix) + np.float32(1e-8))[:, None]
