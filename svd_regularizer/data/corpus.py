"""Items as bags of words."""

import copy
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lda_baseline.runtime.checks import check_counts
from svd_regularizer.data.item_texts import item_texts
from svd_regularizer.data.rare_words import NO_RARE_WORDS, RareWords
from svd_regularizer.data.sparse import (
    csr,
    entries_per_column,
    grown_to,
    has_entries,
    keep_entries,
    side_by_side,
)
from svd_regularizer.data.tables import joined_ids, unique_ids
from svd_regularizer.data.text import (
    StopWords,
    Tokenizer,
    choose_vocabulary,
    count_words,
    is_chosen,
    is_stop_word,
    listed_stop_words,
)

DEFAULT_MODALITY = "@default_class"  # BigARTM's name


class Corpus:
    """Word counts with their vocabulary and item ids. It can stand in for a table of items.

    Parameters
    ----------
    counts : sparse or dense matrix of shape (n_items, n_words)
        How often each word occurs in each item. Counts need not be whole, except for `SVDLDA`.
    vocabulary : sequence of n_words strings
        The word of each column.
    item_ids : sequence of n_items ids, optional
        By default the row numbers, from 0.
    modalities : sequence of n_words strings, optional
        Each word's BigARTM modality. The same string may be a word in several.

    Attributes
    ----------
    counts : SciPy CSR array of shape (n_items, n_words)
    vocabulary, modalities : arrays of n_words strings
    item_ids : Index of n_items ids
    """

    def __init__(
        self, counts: Any, vocabulary: Any, item_ids: Any = None, modalities: Any = None
    ) -> None:
        self.counts = check_counts(counts)
        # How later texts are to be counted.
        self.tokenizer: Tokenizer | None = None
        self.stop_words: StopWords = "english"
        self.modality_weights: dict[str, float] = {}
        self.rare = NO_RARE_WORDS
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
        """Count the words of texts.

        From 100 texts up, a word of a single text is left out of the vocabulary. A recommender
        still uses it, to search and to link texts.

        Parameters
        ----------
        items : DataFrame with `item_id` and `text`
            A `title` is read as a part of the text.
        tokenizer : callable, optional
            Turns a text into a list of words. The default lowers the case and takes words of two or
            more characters in any script.
        stop_words : a language's name, a list of words or None
            The words to leave out.

        Returns
        -------
        Corpus
        """
        item_ids, texts = item_texts(items)
        counts, words = count_words(texts, tokenizer)
        kept = choose_vocabulary(counts, words, stop_words)
        corpus = cls(counts[:, kept], words[kept], item_ids)
        corpus.tokenizer, corpus.stop_words = tokenizer, stop_words
        is_dropped = np.bincount(kept, minlength=len(words)) == 0
        corpus.rare = _rare_words(counts, words, is_dropped, corpus.item_ids, stop_words)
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
        return np.array([self._column_of.get(word, -1) for word in words], int)

    @cached_property
    def _column_of(self) -> dict[str, int]:
        rarest_first = np.argsort(-self.counts.sum(axis=0), kind="stable")[::-1]
        return dict(zip(self.vocabulary[rarest_first], rarest_first.tolist(), strict=True))

    @cached_property
    def modality_shares(self) -> pd.Series:
        """Each modality's share of all counts, the largest first."""
        totals = pd.Series(self.counts.sum(axis=0), dtype=float).groupby(self.modalities).sum()
        return totals.sort_values(ascending=False, kind="stable") / max(totals.sum(), 1e-30)

    def with_counts(self, counts: sp.csr_array, item_ids: pd.Index) -> "Corpus":
        """Return other items, whose checked counts are in these words."""
        corpus = copy.copy(self)
        corpus.counts, corpus.item_ids = counts, item_ids
        vars(corpus).pop("modality_shares", None)
        return corpus

    def as_one_text(self) -> "Corpus":
        """Return all texts added together: enough to count new ones in the same way."""
        corpus = self.with_counts(sp.csr_array(self.counts.sum(axis=0)[None]), pd.RangeIndex(1))
        corpus.rare = NO_RARE_WORDS
        return corpus

    def with_words(self, columns: np.ndarray) -> "Corpus":
        words = self.vocabulary[columns], self.item_ids, self.modalities[columns]
        corpus = Corpus(self.counts[:, columns], *words)
        corpus.tokenizer, corpus.modality_weights = self.tokenizer, self.modality_weights
        corpus.stop_words, corpus.rare = self.stop_words, self.rare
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
        items.stop_words = stop_words
    if tokenizer is not None:
        items = copy.copy(items)
        items.tokenizer = tokenizer
    return items


def count_like(items: Items, known: Corpus) -> Corpus:
    """Return items counted in the words of `known`. Other words, but for stop words, are `rare`."""
    if isinstance(items, Corpus):
        item_ids, own_rare = items.item_ids, items.rare.of_items(items.item_ids)
        counts = side_by_side(items.counts, own_rare.counts)
        words = np.concatenate([items.vocabulary, own_rare.words])
        columns = known.words.get_indexer(items.words)
        columns = np.concatenate([columns, known.columns_of_text_words(own_rare.words)])
        is_rare = columns < 0
        # A modality that the model does without stays out altogether.
        is_rare[: len(items.words)] &= pd.Index(items.modalities).isin(known.modality_shares.index)
    else:
        item_ids, texts = item_texts(items)
        counts, words = count_words(texts, known.tokenizer)
        columns = known.columns_of_text_words(words)
        is_rare = columns < 0
    rare = _rare_words(counts, words, is_rare, item_ids, known.stop_words)
    counts = move_columns(counts, columns, len(known.words))
    if known.modality_weights:
        weights = pd.Series(known.modalities).map(known.modality_weights).to_numpy(np.float32)
        counts.data *= weights[counts.indices]
        counts.eliminate_zeros()
    corpus = known.with_counts(counts, item_ids)
    corpus.rare = rare
    return corpus


def with_dropped_words(kept: Corpus, whole: Corpus) -> Corpus:
    """Return `kept`, which has only some words of `whole`, knowing what the others are.

    Those that were too common become stop words, and the rest are rare, as in later texts.
    """
    if len(kept.words) == len(whole.words):
        return kept
    is_too_common = entries_per_column(whole.counts) > entries_per_column(kept.counts).max()
    is_too_common &= pd.Index(whole.modalities).isin(kept.modalities)
    if is_too_common.any():
        kept = copy.copy(kept)
        kept.stop_words = [*listed_stop_words(kept.stop_words), *whole.vocabulary[is_too_common]]
    return count_like(whole, kept)


def _rare_words(
    counts: sp.csr_array,
    words: np.ndarray,
    is_left_out: np.ndarray,
    item_ids: pd.Index,
    stop_words: StopWords,
) -> RareWords:
    left_out = np.flatnonzero(is_left_out)
    left_out = left_out[~is_stop_word(words[left_out], stop_words)]
    columns = np.full(len(words), -1)
    columns[left_out], rare = pd.factorize(words[left_out])  # modalities may share a word
    return RareWords(move_columns(counts, columns, len(rare)), rare, item_ids)


def move_columns(counts: sp.csr_array, new_columns: np.ndarray, n_columns: int) -> sp.csr_array:
    """Return counts with column `j` at `new_columns[j]`, or dropped where that is −1."""
    kept = keep_entries(counts, (new_columns >= 0)[counts.indices])
    columns = new_columns.astype(kept.indices.dtype)[kept.indices]
    moved = csr(kept.data.copy(), columns, kept.indptr.copy(), (counts.shape[0], n_columns))
    moved.sum_duplicates()
    return moved


def _strings(values: Any) -> np.ndarray:
    if isinstance(values, dict):
        raise TypeError("Pass words as a list in column order, as get_feature_names_out() gives.")
    return np.array([str(value) for value in values], dtype=object)
