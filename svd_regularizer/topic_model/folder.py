"""A folder of batches as a collection. Only a few parts of it are in memory at a time."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lda_baseline.runtime.simd import empty_rows
from lda_baseline.runtime.threads import map_tasks
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.sparse import csr
from svd_regularizer.io.batch_format import Batch, word_keys
from svd_regularizer.io.batch_kernels import fill_table, look_up, translate
from svd_regularizer.regularizers.problem import word_weights
from svd_regularizer.topic_model.passes import Part, Rules, Shard
from svd_regularizer.topic_model.survey import BatchFile

# A part costs a few sweeps over all of n_wt, so it has this many entries for each word. A document
# counts as that many too, which keeps a part's θ about as small as φ.
_ENTRIES_PER_WORD = 16
_FEWEST_ENTRIES = 500_000
_SLOTS_PER_WORD = 2  # at least: a search ends at an empty slot


class Lexicon:
    """Finds a batch's tokens among the model's words."""

    def __init__(self, words: Corpus) -> None:
        self.keys = word_keys(words.modalities, words.vocabulary)
        # pandas's Index would do, but takes a tenth of a pass at 32 topics.
        self._table = np.full(2 ** (_SLOTS_PER_WORD * len(self.keys)).bit_length(), -1, np.int32)
        fill_table(self._table, self.keys)
        self._weights = word_weights(words)

    def count(self, batch: Batch) -> sp.csr_array:
        """Return the batch in the model's words and weights, overwriting its own counts."""
        own, columns = batch.counts, np.empty(batch.counts.shape[1], np.int32)
        look_up(self._table, self.keys, batch.word_keys(), columns)
        weights = np.where(columns < 0, 0, self._weights[columns])  # other words are left out
        size = translate(own.indptr, own.indices, own.data, columns, weights)
        return csr(own.data[:size], own.indices[:size], own.indptr, (own.shape[0], len(self.keys)))


class Files(NamedTuple):
    """Consecutive batches, which are read again at each pass."""

    files: Sequence[BatchFile]
    lexicon: Lexicon

    def load(self, rules: Rules) -> Shard:
        def read(file: BatchFile) -> tuple[sp.csr_array, list[str]]:
            batch = _read_unchanged(file)
            return self.lexicon.count(batch), batch.titles() if rules.own_regularizers else []

        blocks, titles = zip(*map_tasks(read, self.files), strict=True)
        counts = blocks[0] if len(blocks) == 1 else sp.vstack(blocks, format="csr")
        item_ids = pd.Index([title for some in titles for title in some])
        return Shard(counts, item_ids, empty_rows(counts.shape[0], rules.n_topics), rules)


class Folder:
    def __init__(self, files: Sequence[BatchFile], words: Corpus) -> None:
        self._files, self._lexicon = files, Lexicon(words)
        self.n_documents = sum(file.n_documents for file in files)

    def take(self, rows: np.ndarray) -> sp.csr_array:
        starts = np.cumsum([0, *(file.n_documents for file in self._files)])
        owners = starts.searchsorted(rows, "right") - 1
        blocks = []
        for owner in np.unique(owners):
            counts = self._lexicon.count(_read_unchanged(self._files[owner]))
            blocks.append(counts[rows[owners == owner] - starts[owner]])
        return sp.vstack(blocks, format="csr")

    def updates(self, update_every: int | None) -> Sequence[Sequence[Part]]:
        size = update_every or len(self._files)
        return [self._parts(self._files[a : a + size]) for a in range(0, len(self._files), size)]

    def _parts(self, files: Sequence[BatchFile]) -> list[Files]:
        """Cut by the data alone, so that the model does not depend on the workers."""
        sizes = np.array([1 + f.n_entries + _ENTRIES_PER_WORD * f.n_documents for f in files])
        most = max(_ENTRIES_PER_WORD * len(self._lexicon.keys), _FEWEST_ENTRIES)
        n_parts = 2 * math.ceil(sizes.sum() / most / 2)  # two workers can share even a few
        middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
        _, firsts = np.unique((middles * n_parts).astype(int), return_index=True)
        spans = zip(firsts, [*firsts[1:], len(files)], strict=True)
        return [Files(files[start:stop], self._lexicon) for start, stop in spans]


def _read_unchanged(file: BatchFile) -> Batch:
    batch = Batch.read(file.path)
    if (batch.counts.shape[0], batch.counts.nnz) != (file.n_documents, file.n_entries):
        raise ValueError(f"{file.path} changed while it was in use. Let it be written, then retry.")
    return batch
