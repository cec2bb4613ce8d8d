"""Items as bags of words."""

import copy
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lda_baseline.runtime.checks import check_counts
from svd_regularizer.data.item_texts import item_texts
from svd_regularizer.data.sparse import grown_to, has_entries
from svd_regularizer.data.tables import joined_ids, unique_ids
from svd_regularizer.data.text import (
    StopWords,
    Tokenizer,
    choose_vocabulary,
    count_words,
    is_chosen,
    is_stop_word,
)

DEFAULT_MODALITY = "@default_class"  # BigARTM's name


class Corpus:
    """Word counts with their vocabulary and item ids.

    Parameters
    ----------
    counts : sparse or dense matrix of shape (n_items, n_words)
    vocabulary : sequence of n_words strings
    item_ids : sequence of n_items ids, optional
        By default the row numbers, from 0.
    modalities : sequence of n_words strings, optional
        Each word's BigARTM modality. The same string may be a word in several.
    """

    def __init__(
        self, counts: Any, vocabulary: Any, item_ids: Any = None, modalities: Any = None
    ) -> None:
        self.counts = check_counts(counts)
        # How later texts are to be counted.
        self.tokenizer: Tokenizer | None = None
        self.modality_weights: dict[str, float] = {}
        n_items, n_words = self.counts.shape
        self.vocabulary = _strings(vocabulary)
        self.item_ids = unique_ids(range(n_items) if item_ids is None else item_ids, "items")
        self.modalities = _strings(
            [DEFAULT_MODALITY] * n_words if modalities is None else modalities
        )
        for name, size, needed in (
            ("vocabulary", len(self.vocabulary), n_words),
            ("modalities", len(self.modalities), n_words),
            ("item_ids", len(self.item_ids), n_items),
        ):
            if size != needed:
                raise ValueError(
                    f"{name} has {size} entries, but counts is {n_items} items × {n_words} words. "
                    "Pass one row for each item and one column for each word."
                )
        # A key for each word that tells modalities apart.
        self.words = pd.Index(self.modalities + "\n" + self.vocabulary, dtype=object)
        if self.words.has_duplicates:
            repeated = self.vocabulary[self.words.duplicated()][0]
            raise ValueError(f"vocabulary repeats the word {repeated!r}. Add its columns together.")

    @classmethod
    def from_texts(
        cls,
        items: pd.DataFrame,
        tokenizer: Tokenizer | None = None,
        stop_words: StopWords = "english",
    ) -> "Corpus":
        """Count the words of a table with `item_id`, `text` and, optionally, `title`.

        `tokenizer` turns a text into a list of words. `stop_words` is a language, a list or None.
        """
        item_ids, texts = item_texts(items)
        counts, words = count_words(texts, tokenizer)
        kept = choose_vocabulary(counts, words, stop_words)
        corpus = cls(counts[:, kept], words[kept], item_ids)
        corpus.tokenizer = tokenizer
        return corpus

    def __len__(self) -> int:
        return len(self.item_ids)

    def __repr__(self) -> str:
        return f"Corpus({len(self)} items, {len(self.vocabulary)} words)"

    @property
    def has_words(self) -> np.ndarray:
        """Whether each item has any word of the vocabulary."""
        return has_entries(self.counts)

    def columns_of_text_words(self, words: np.ndarray) -> np.ndarray:
        """Return each word's column, or −1. A word in several modalities takes its commonest."""
        places = self._column_of.index.get_indexer(pd.Index(words, dtype=object))
        return np.where(places < 0, -1, self._column_of.to_numpy()[places])

    @cached_property
    def _column_of(self) -> pd.Series:
        column_of = pd.Series(range(len(self.words)), pd.Index(self.vocabulary, dtype=object))
        if column_of.index.has_duplicates:
            column_of = column_of.iloc[np.argsort(-self.counts.sum(axis=0), kind="stable")]
        return column_of[~column_of.index.duplicated()]

    def with_counts(self, counts: sp.csr_array, item_ids: pd.Index) -> "Corpus":
        """Return other items, whose checked counts are in these words."""
        corpus = copy.copy(self)
        corpus.counts, corpus.item_ids = counts, item_ids
        return corpus

    def as_one_text(self) -> "Corpus":
        """Return all texts added together: enough to count new ones in the same way."""
        return self.with_counts(sp.csr_array(self.counts.sum(axis=0)[None]), pd.RangeIndex(1))

    def with_words(self, columns: np.ndarray) -> "Corpus":
        words = self.vocabulary[columns], self.item_ids, self.modalities[columns]
        corpus = Corpus(self.counts[:, columns], *words)
        corpus.tokenizer, corpus.modality_weights = self.tokenizer, self.modality_weights
        return corpus

    def take(self, rows: np.ndarray) -> "Corpus":
        return self.with_counts(self.counts[rows], self.item_ids[rows])

    def with_empty_items(self, item_ids: pd.Index) -> "Corpus":
        if item_ids.empty:
            return self
        ids = joined_ids(self.item_ids, item_ids)
        return self.with_counts(grown_to(self.counts, (len(ids), len(self.words))), ids)


Items: TypeAlias = pd.DataFrame | Corpus


def as_corpus(
    items: Items, tokenizer: Tokenizer | None = None, stop_words: StopWords = "english"
) -> Corpus:
    """Return a table's texts counted. A bare matrix of counts has numbers for ids and words."""
    if isinstance(items, sp.sparray | sp.spmatrix):
        if is_chosen(stop_words):
            raise ValueError("stop_words needs words, but a matrix has none. Pass a Corpus.")
        items = Corpus(items, range(items.shape[1]))
    if not isinstance(items, Corpus):
        return Corpus.from_texts(items, tokenizer, stop_words)
    # Counts have been through someone's choice of words, so the default list is not applied.
    if is_chosen(stop_words):
        items = items.with_words(np.flatnonzero(~is_stop_word(items.vocabulary, stop_words)))
    if tokenizer is not None:
        items = copy.copy(items)
        items.tokenizer = tokenizer
    return items


def count_like(items: Items, known: Corpus) -> Corpus:
    """Return items counted in the words of `known`. Other words are left out."""
    if isinstance(items, Corpus):
        item_ids, counts = items.item_ids, items.counts
        columns = known.words.get_indexer(items.words)
    else:
        item_ids, texts = item_texts(items)
        counts, words = count_words(texts, known.tokenizer)
        columns = known.columns_of_text_words(words)
    counts = move_columns(counts, columns, len(known.words))
    if known.modality_weights:
        weights = pd.Series(known.modalities).map(known.modality_weights).to_numpy(np.float32)
        counts.data *= weights[counts.indices]
        counts.eliminate_zeros()
    return known.with_counts(counts, item_ids)


def move_columns(counts: sp.csr_array, new_columns: np.ndarray, n_columns: int) -> sp.csr_array:
    """Return counts with column `j` at `new_columns[j]`, or dropped where that is −1."""
    kept = np.flatnonzero(new_columns >= 0)
    mover = sp.csr_array(
        (np.ones(len(kept), np.float32), (kept, new_columns[kept])),
        shape=(counts.shape[1], n_columns),
    )
    return check_counts(counts @ mover)


def _strings(values: Any) -> np.ndarray:
    if isinstance(values, dict):
        raise TypeError("Pass words as a list in column order, as get_feature_names_out() gives.")
    return np.array([str(value) for value in values], dtype=object)
