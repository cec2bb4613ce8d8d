"""What training needs from a collection of documents, and a collection in memory."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.simd import empty_rows
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.io.batch_format import BATCH_SIZE
from svd_regularizer.topic_model.passes import Part, Rules, Shard


class Collection(Protocol):
    """Documents counted in the model's words, with their modalities' weights."""

    n_documents: int

    def take(self, rows: np.ndarray) -> sp.csr_array:
        """Return the counts of a few documents, whose rows ascend."""

    def updates(self, update_every: int | None) -> Sequence[Sequence[Part]]:
        """Return the parts behind each update of `φ` in a pass."""


class InMemory:
    """A corpus, which keeps its `theta` between passes."""

    def __init__(self, corpus: Corpus, n_topics: int) -> None:
        self.corpus, self.n_documents = corpus, len(corpus)
        self.theta = empty_rows(len(corpus), n_topics)

    def take(self, rows: np.ndarray) -> sp.csr_array:
        return self.corpus.counts[rows]

    def updates(self, update_every: int | None) -> Sequence[Sequence[Part]]:
        if update_every is None:
            return [[_Whole(self)]]
        size = update_every * BATCH_SIZE
        return [[_Rows(self, slice(a, a + size))] for a in range(0, self.n_documents, size)]


class _Whole:
    def __init__(self, collection: InMemory) -> None:
        self._collection = collection
        self._shard: Shard | None = None

    def load(self, rules: Rules) -> Shard:
        corpus, theta = self._collection.corpus, self._collection.theta
        self._shard = self._shard or Shard(corpus.counts, corpus.item_ids, theta, rules)
        return self._shard


class _Rows:
    """A shard has an index as long as the vocabulary, so many small ones are not kept."""

    def __init__(self, collection: InMemory, rows: slice) -> None:
        self._collection, self._rows, self._is_first = collection, rows, True

    def load(self, rules: Rules) -> Shard:
        corpus, theta, rows = self._collection.corpus, self._collection.theta, self._rows
        shard = Shard(corpus.counts[rows], corpus.item_ids[rows], theta[rows], rules)
        shard.has_theta, self._is_first = not self._is_first, False
        return shard
