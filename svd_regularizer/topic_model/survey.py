"""A first reading of batch files, for their words and sizes. It keeps no documents."""

from collections.abc import Callable, Sequence
from itertools import repeat
from pathlib import Path
from typing import NamedTuple

import numpy as np

from lda_baseline.runtime.progress import progress
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.io.batch_format import Batch

Word = tuple[str, str]  # with its modality first


class BatchFile(NamedTuple):
    path: Path
    n_documents: int
    n_entries: int


class Survey:
    """The words of some files, in the order in which they first appear."""

    def __init__(self) -> None:
        self.files: list[BatchFile] = []
        self._words: list[Word] = []
        self._column_of: dict[int, int] = {}  # by key
        self._sums = np.zeros((2, 0))  # each word's tokens and documents, and room to grow

    @classmethod
    def of(cls, paths: Sequence[Path]) -> "Survey":
        survey = cls()
        for path in progress(paths, "Reading batches", "batch"):
            batch = Batch.read(path)
            counts = batch.counts
            survey.files.append(BatchFile(path, counts.shape[0], counts.nnz))
            by_word = counts.tocsc()  # this sorts them, so repeats are quick to find
            by_word.sum_duplicates()
            by_word.eliminate_zeros()
            n_tokens = np.bincount(counts.indices, counts.data, counts.shape[1])
            survey._add(
                batch.word_keys(), batch.words, np.array([n_tokens, np.diff(by_word.indptr)])
            )
        return survey

    def extend(self, later: "Survey") -> "Survey":
        self.files += later.files
        keys = np.array(list(later._column_of), np.uint64)
        self._add(keys, later._words_at, later._sums[:, : len(keys)])
        return self

    def as_one_text(self) -> Corpus:
        words, modalities = [word for _, word in self._words], [kind for kind, _ in self._words]
        return Corpus(self._sums[:1, : len(words)], words, modalities=modalities)

    def frequencies(self) -> tuple[np.ndarray, int]:
        """Return each word's number of documents, and the number of all documents."""
        return self._sums[1, : len(self._words)], sum(file.n_documents for file in self.files)

    def _words_at(self, columns: np.ndarray) -> list[Word]:
        return [self._words[column] for column in columns]

    def _add(
        self, keys: np.ndarray, words_at: Callable[[np.ndarray], list[Word]], sums: np.ndarray
    ) -> None:
        columns = np.fromiter(map(self._column_of.get, keys.tolist(), repeat(-1)), int, len(keys))
        new = np.flatnonzero(columns < 0)
        for place, key, word in zip(new.tolist(), keys[new].tolist(), words_at(new), strict=True):
            if key not in self._column_of:  # a batch may list a word twice
                self._column_of[key] = len(self._words)
                self._words.append(word)
            columns[place] = self._column_of[key]
        if len(self._words) > self._sums.shape[1]:
            self._sums = np.pad(self._sums, [(0, 0), (0, len(self._words))])
        for total, added in zip(self._sums, sums, strict=True):
            np.add.at(total, columns, added)
