"""From texts to word counts."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from itertools import count

import numpy as np
import regex
import scipy.sparse as sp

from lda_baseline.runtime.progress import progress
from svd_regularizer.data.sparse import entries_per_column

Tokenizer = Callable[[str], Iterable[str]]
StopWords = Collection[str] | None

# Scripts written without spaces are read as overlapping pairs of characters.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_WORD = regex.compile(rf"[\w--{_UNSPACED}]+", regex.V1)
_ASCII_TO_WORDS = "".join(
    c.lower() if c.isalnum() or c == "_" else " " for c in map(chr, range(128))
)
_PAIR = regex.compile(rf"{_UNSPACED}{{2}}", regex.V1)
# In a corpus this large, a word that only one text uses is dropped: it links nothing.
_TEXTS_TO_DROP_RARE_WORDS = 100


def _split(text: str) -> list[str]:
    """Return the words in lower case, in any script."""
    if text.isascii():  # the same words, many times as fast
        return text.translate(_ASCII_TO_WORDS).split()
    text = unicodedata.normalize("NFKC", text).lower()
    return _WORD.findall(text) + _PAIR.findall(text, overlapped=True)


def count_words(
    texts: Iterable[str], tokenizer: Tokenizer | None = None
) -> tuple[sp.csr_array, np.ndarray]:
    """Return a texts × words matrix, and the words: by default, of two or more characters."""
    column_of: defaultdict[str, int] = defaultdict(count().__next__)
    columns, ends = array("i"), array("q", [0])
    for text in progress(texts, "Reading texts", "text"):
        words = (tokenizer or _split)(text)
        if isinstance(words, str):
            raise TypeError("tokenizer must return a list of words, not one string.")
        columns.extend(map(column_of.__getitem__, words))
        ends.append(len(columns))
    indptr = np.asarray(ends, np.int32 if len(columns) < 2**31 else np.int64)
    counts = sp.csr_array(
        (np.ones(len(columns), np.float32), np.asarray(columns), indptr),
        shape=(len(ends) - 1, len(column_of)),
    )
    counts.sum_duplicates()
    found = np.array(list(column_of), dtype=object)
    if tokenizer:
        return counts, found
    kept = np.flatnonzero([len(word) > 1 for word in column_of])
    return counts[:, kept], found[kept]


def choose_vocabulary(counts: sp.csr_array, words: np.ndarray, stop_words: StopWords) -> np.ndarray:
    """Return the columns worth keeping: no stop word, and no word of a single text."""
    n_texts = entries_per_column(counts)
    is_common = n_texts >= (2 if counts.shape[0] >= _TEXTS_TO_DROP_RARE_WORDS else 1)
    return np.flatnonzero(is_common & ~is_stop_word(words, stop_words))


def is_stop_word(words: np.ndarray, stop_words: StopWords) -> np.ndarray:
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    if isinstance(stop_words, str) and stop_words != "english":
        raise ValueError(f'stop_words must be "english", a list or None; got {stop_words!r}.')
    listed = ENGLISH_STOP_WORDS if isinstance(stop_words, str) else stop_words
    stopped = {word.lower() for word in (() if listed is None else listed)}
    return np.fromiter((str(word).lower() in stopped for word in words), bool, len(words))
