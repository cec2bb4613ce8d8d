"""An item's text as numbers: weighted words, topics and length."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import keep_entries, scale_rows, with_values
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents, infer_topics

_SMOOTHING = 0.1
# Few iterations leave a text's topics spread out, which predicts better than their fixed point.
_ITERATIONS = 3


def left_out_topics(documents: Documents, topics: Topics) -> Topics:
    return documents.infer_left_out(topics, _SMOOTHING, _ITERATIONS)


def new_topics(counts: sp.csr_array, left_out_phi: np.ndarray) -> np.ndarray:
    """Return for texts outside the corpus what `left_out_topics` gives for those in it."""
    return infer_topics(counts, left_out_phi, _ITERATIONS)


class Features(NamedTuple):
    words: sp.csr_array  # TF-IDF, of unit length; empty if the word term is off
    topics: np.ndarray  # √θ less its mean, of unit length
    length: np.ndarray  # the standardised log of the number of words

    def take(self, rows: np.ndarray) -> "Features":
        return Features(*(part[rows] for part in self))

    def dense(self) -> np.ndarray:
        """Return a constant, the length and its square, and the topics."""
        powers = self.length[:, None] ** np.arange(3, dtype=np.float32)
        return np.hstack([powers, self.topics])


@dataclass(frozen=True)
class FeatureScales:
    """What a corpus says about how to weigh any text's words, topics and length."""

    idf: Annotated[np.ndarray, "words"]
    topic_mean: Annotated[np.ndarray, "topics"]
    length: Annotated[np.ndarray, "2"]  # the mean and spread of log length

    @classmethod
    def learn(cls, counts: sp.csr_array, theta: np.ndarray, word_term: bool) -> "FeatureScales":
        n_texts = np.bincount(counts.indices, minlength=counts.shape[1])
        idf = (1 + np.log((1 + counts.shape[0]) / (1 + n_texts))) * word_term
        lengths = np.log1p(counts.sum(axis=1))
        length = np.array([lengths.mean(), lengths.std() + 0.1], np.float32)
        return cls(idf.astype(np.float32), np.sqrt(theta).mean(axis=0), length)

    def apply(self, counts: sp.csr_array, theta: np.ndarray) -> Features:
        damped = np.where(counts.data > 1, 1 + np.log(counts.data), counts.data)
        words = with_values(counts, damped * self.idf[counts.indices])
        words = keep_entries(words, words.data > 0)
        words = scale_rows(words, words.power(2).sum(axis=1).clip(1e-30) ** -0.5)
        lengths = counts.sum(axis=1)
        length = ((np.log1p(lengths) - self.length[0]) / self.length[1]).clip(-3, 3)
        return Features(words, self.topics(theta, lengths), length)

    def topics(self, theta: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        return unit_rows(np.sqrt(theta) - self.topic_mean) * (lengths > 0)[:, None]


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Scale rows to length one. Those that are only rounding error stay near zero."""
    return matrix / np.sqrt(np.einsum("ij,ij->i", matrix, matrix) + np.float32(1e-8))[:, None]
