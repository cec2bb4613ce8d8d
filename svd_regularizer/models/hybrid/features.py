"""An item's content as named blocks of numbers: words, attributes, topics and an embedding."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import fill_rows, sum_rows
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import (
    row_sums,
    rows_of_entries,
    unit_sparse_rows,
    with_values,
)
from svd_regularizer.data.tf_idf import idf, tf_idf
from svd_regularizer.models.hybrid.word_topics import WordTopics, mixes_of_texts
from svd_regularizer.models.signal import Signal

SPARSE_BLOCKS, DENSE_BLOCKS = ("words", "attributes"), ("length", "topics", "embedding")
_MOST_DEVIATIONS = 3


@dataclass(frozen=True)
class Features(Signal):
    """Adds no term, but describes each item for the signals after it.

    | Block | Content |
    |---|---|
    | `words` | TF-IDF, of unit length; empty if the word term is off |
    | `attributes` | IDF of each level, of unit length within each attribute |
    | `length` | 1, the standardised log of the number of words, and its square |
    | `topics` | the root of the words' mean topic mix, less its mean, of unit length |
    | `embedding` | the embedding's direction less its mean, of unit length |
    """

    name = "features"

    word_idf: Annotated[np.ndarray, Saved("word_idf")]
    level_idf: Annotated[np.ndarray, Saved("level_idf")]
    attribute_of_level: Annotated[np.ndarray, Saved("attribute_of_level")]
    length_mean: Annotated[float, Saved("length_mean")]
    length_spread: Annotated[float, Saved("length_spread")]
    topic_mean: Annotated[np.ndarray, Saved("topic_mean")]
    embedding_mean: Annotated[np.ndarray, Saved("embedding_mean")]
    word_topics: Annotated[np.ndarray, Saved("word_topics")]

    @classmethod
    def learn(
        cls, items: Rows, attribute_of_level: np.ndarray, word_term: bool, topics: WordTopics
    ) -> tuple["Features", Rows]:
        """Return the features, and their blocks for these items."""
        mixes, embedding = topics.items, items["raw_embedding"]
        lengths = np.log1p(items["counts"].sum(axis=1))
        roots = sum_rows(lambda rows: np.sqrt(mixes[rows]).sum(axis=0), len(mixes))
        directions = sum_rows(lambda rows: _directions(embedding[rows]).sum(axis=0), len(mixes))
        features = cls(
            word_idf=idf(items["counts"]) * word_term,
            level_idf=idf(items["attribute_levels"]),
            attribute_of_level=attribute_of_level,
            length_mean=float(lengths.mean()),
            length_spread=float(lengths.std() + 0.1),
            topic_mean=(roots / len(mixes)).astype(np.float32),
            embedding_mean=(directions / max(1, embedding.any(axis=1).sum())).astype(np.float32),
            word_topics=topics.words,
        )
        return features, features._blocks(items, mixes)

    def describe(self, items: Rows) -> Rows:
        return self._blocks(items, mixes_of_texts(items["counts"], self.word_topics))

    def _blocks(self, items: Rows, mixes: np.ndarray) -> Rows:
        raw = items["raw_embedding"]
        n_words = row_sums(items["counts"])
        length = (np.log1p(n_words) - self.length_mean) / self.length_spread
        length = length.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS)
        topics = fill_rows(
            lambda rows: unit_rows(np.sqrt(mixes[rows]) - self.topic_mean), mixes.shape
        )
        embedding = fill_rows(
            lambda rows: unit_rows(_directions(raw[rows]) - self.embedding_mean), raw.shape
        )
        topics[n_words == 0], embedding[~raw.any(axis=1)] = 0, 0
        return {
            "words": self._words(items["counts"]),
            "attributes": self._attributes(items["attribute_levels"]),
            "length": np.column_stack([np.ones_like(length), length, length**2]).astype("f"),
            "topics": topics,
            "embedding": embedding,
        }

    def _words(self, counts: sp.csr_array) -> sp.csr_array:
        return unit_sparse_rows(tf_idf(counts, self.word_idf[counts.indices]))

    def _attributes(self, levels: sp.csr_array) -> sp.csr_array:
        weights = self.level_idf[levels.indices]
        cells = rows_of_entries(levels) * np.int64(levels.shape[1])
        _, groups = np.unique(cells + self.attribute_of_level[levels.indices], return_inverse=True)
        return with_values(levels, weights / np.sqrt(np.bincount(groups, weights**2))[groups])


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Scale rows to length one. Those that are only rounding error stay near zero."""
    return matrix / np.sqrt(np.einsum("ij,ij->i", matrix, matrix) + np.float32(1e-8))[:, None]


def _directions(vectors: np.ndarray) -> np.ndarray:
    """Scale rows to length one, however large or small their unit."""
    largest = np.abs(vectors).max(axis=1, initial=np.finfo(np.float32).tiny)
    return unit_rows(vectors / largest[:, None])
