"""From texts to word counts."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from functools import cache
from itertools import count

import numpy as np
import regex
import scipy.sparse as sp
from stop_words import AVAILABLE_LANGUAGES, get_stop_words

from lda_baseline.runtime.progress import progress
from svd_regularizer.data.sparse import entries_per_column, keep_entries, used_columns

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
    text = _normal(text)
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
    is_long = np.array([len(word) > 1 for word in column_of], bool)
    kept, counts = used_columns(keep_entries(counts, is_long[counts.indices]))
    return counts, found[kept]


def choose_vocabulary(counts: sp.csr_array, words: np.ndarray, stop_words: StopWords) -> np.ndarray:
    """Return the columns worth keeping: no stop word, and no word of a single text."""
    n_texts = entries_per_column(counts)
    is_common = n_texts >= (2 if counts.shape[0] >= _TEXTS_TO_DROP_RARE_WORDS else 1)
    return np.flatnonzero(is_common & ~is_stop_word(words, stop_words))


def is_stop_word(words: np.ndarray, stop_words: StopWords) -> np.ndarray:
    stopped = _stop_words_of(stop_words) if isinstance(stop_words, str) else _normals(stop_words)
    return np.fromiter((_normal(str(word)) in stopped for word in words), bool, len(words))


def listed_stop_words(stop_words: StopWords) -> Collection[str]:
    if isinstance(stop_words, str):
        return _stop_words_of(stop_words)
    return () if stop_words is None else stop_words


def is_chosen(stop_words: StopWords) -> bool:
    """Whether there are stop words other than the default ones."""
    if isinstance(stop_words, str):
        return stop_words.lower() != "english"
    return stop_words is not None


@cache
def _stop_words_of(language: str) -> set[str]:
    if language.lower() == "english":  # the other package's list is four times as long
        from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

        return _normals(ENGLISH_STOP_WORDS)
    if language.lower() not in AVAILABLE_LANGUAGES:
        raise ValueError(
            f"stop_words must be a language, a list of words or None; got {language!r}. "
            f"The languages are {', '.join(sorted(AVAILABLE_LANGUAGES))}."
        )
    return _normals(get_stop_words(language.lower()))


def _normals(words: Collection[str] | None) -> set[str]:
    return set() if words is None else {_normal(word) for word in words}


def _normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower()
