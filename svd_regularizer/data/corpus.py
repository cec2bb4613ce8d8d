"""Items as bags of words."""

from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lda_baseline.checks import check_counts
from svd_regularizer.data.tables import find_columns, unique_ids
from svd_regularizer.data.text import choose_vocabulary, count_words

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
        self.words = word_index(self.modalities, self.vocabulary)
        if self.words.has_duplicates:
            repeated = self.vocabulary[self.words.duplicated()][0]
            raise ValueError(f"vocabulary repeats the word {repeated!r}. Add its columns together.")

    @classmethod
    def from_texts(cls, items: pd.DataFrame) -> "Corpus":
        """Count the words of a table with `item_id`, `text` and, optionally, `title`."""
        item_ids, texts = item_texts(items)
        counts, words = count_words(texts)
        kept = choose_vocabulary(counts, words)
        return cls(counts[:, kept], words[kept], item_ids)

    def __len__(self) -> int:
        return len(self.item_ids)

    def __repr__(self) -> str:
        return f"Corpus({len(self)} items, {len(self.vocabulary)} words)"

    def columns_of_text_words(self, words: np.ndarray) -> np.ndarray:
        """Return each word's column, or −1. A word in several modalities takes its commonest."""
        by_frequency = np.argsort(-self.counts.sum(axis=0), kind="stable")
        column_of = pd.Series(by_frequency, pd.Index(self.vocabulary[by_frequency], dtype=object))
        column_of = column_of[~column_of.index.duplicated()]
        return column_of.reindex(words, fill_value=-1).to_numpy()

    def take(self, rows: np.ndarray) -> "Corpus":
        return Corpus(self.counts[rows], self.vocabulary, self.item_ids[rows], self.modalities)

    def with_empty_items(self, item_ids: pd.Index) -> "Corpus":
        if item_ids.empty:
            return self
        empty = sp.csr_array((len(item_ids), len(self.vocabulary)), dtype=np.float32)
        counts = sp.vstack([self.counts, empty], format="csr")
        return Corpus(counts, self.vocabulary, self.item_ids.append(item_ids), self.modalities)


Items: TypeAlias = pd.DataFrame | Corpus


def as_corpus(items: Items) -> Corpus:
    return items if isinstance(items, Corpus) else Corpus.from_texts(items)


def count_like(items: Items, known: Corpus) -> Corpus:
    """Return items counted in the words of `known`. Other words are left out."""
    if isinstance(items, Corpus):
        item_ids, counts = items.item_ids, items.counts
        columns = known.words.get_indexer(items.words)
    else:
        item_ids, texts = item_texts(items)
        counts, words = count_words(texts)
        columns = known.columns_of_text_words(words)
    counts = move_columns(counts, columns, len(known.vocabulary))
    return Corpus(counts, known.vocabulary, item_ids, known.modalities)


def item_texts(items: pd.DataFrame) -> tuple[pd.Index, list[str]]:
    """Return a table's ids, and each item's title and text as one string."""
    items = find_columns(items, "items", ["item_id", "text"], ["title"])
    parts = [items[name].astype("string").fillna("") for name in ("title", "text") if name in items]
    texts = parts[0] if len(parts) == 1 else parts[0] + "\n" + parts[1]
    return unique_ids(items["item_id"], "items"), texts.tolist()


def word_index(modalities: np.ndarray, vocabulary: np.ndarray) -> pd.Index:
    """Return a key for each word that tells modalities apart."""
    return pd.Index(modalities + "\n" + vocabulary, dtype=object)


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
