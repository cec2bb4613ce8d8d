"""Synthetic data of any size, with Zipf words and popularity, and planted subjects and tastes."""

from itertools import product
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import scipy.sparse as sp

_SUBJECTS, _SUBJECTS_PER_TEXT, _TEXTS_PER_CHUNK = 200, 3, 20_000
_WORDS_PER_TEXT, _RATINGS_PER_USER = 100, 40
_START, _YEAR = 1_700_000_000, 365 * 86_400


def generate(n_items: int, n_words: int = 100_000) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return texts of 100 words, and likes and dislikes over a year: 40 from half as many users."""
    rng = np.random.default_rng(0)
    return _items(n_items, n_words, rng), _ratings(n_items, n_items // 2, rng)


def _zipf(size: int, shape: int | tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    return ((size + 1) ** rng.random(shape)).astype(np.int32) - 1


def generate_counts(n_items: int, seed: int, n_words: int = 100_000) -> sp.csr_array:
    """Return such texts as counts. Each seed gives other texts on the same subjects."""
    words = _words(np.arange(n_items), n_words, np.random.default_rng(seed)).ravel()
    ends = np.arange(n_items + 1) * _WORDS_PER_TEXT
    return sp.csr_array((np.ones(len(words), np.float32), words, ends), (n_items, n_words))


def _words(rows: np.ndarray, n_words: int, rng: np.random.Generator) -> np.ndarray:
    """Item `a` is mostly on subject `a % 200`, and a subject favours every 200th word."""
    subjects = rng.integers(_SUBJECTS, size=(len(rows), _SUBJECTS_PER_TEXT + 1))
    subjects[:, :2] = rows[:, None] % _SUBJECTS
    shape = len(rows), _WORDS_PER_TEXT
    subject = np.take_along_axis(subjects, rng.integers(subjects.shape[1], size=shape), 1)
    ranks = _zipf(n_words, shape, rng)
    return np.where(ranks < _SUBJECTS, ranks, ranks - ranks % _SUBJECTS + subject) % n_words


def _items(n_items: int, n_words: int, rng: np.random.Generator) -> pd.DataFrame:
    spellings = zip(product(ascii_lowercase, repeat=4), range(n_words), strict=False)
    vocabulary = pa.array([f"zu{''.join(letters)}" for letters, _ in spellings])
    chunks = []
    for rows in np.array_split(np.arange(n_items), -(-n_items // _TEXTS_PER_CHUNK)):
        words = _words(rows, n_words, rng)
        ends = np.arange(len(rows) + 1, dtype=np.int32) * _WORDS_PER_TEXT
        texts = pa.ListArray.from_arrays(ends, vocabulary.take(words.ravel()))
        chunks.append(pc.binary_join(texts, " "))
    texts = pd.Series(pa.chunked_array(chunks), dtype="string[pyarrow]")
    return pd.DataFrame({"item_id": np.arange(n_items), "text": texts})


def _ratings(n_items: int, n_users: int, rng: np.random.Generator) -> pd.DataFrame:
    """A user reads on four subjects, and likes two of them better. Few pairs are drawn twice."""
    shape, depth = (n_users, _RATINGS_PER_USER), max(1, n_items // _SUBJECTS)
    which = rng.integers(4, size=shape, dtype=np.int8)
    subject = np.take_along_axis(rng.integers(_SUBJECTS, size=(n_users, 4)), which, 1)
    ranks = (depth * rng.random(shape) ** 3).astype(np.int64)
    items = (ranks * _SUBJECTS + subject) % n_items
    chance = 0.3 + 0.3 * (which < 2) + 0.3 * rng.random(n_items, np.float32)[items]
    table = {"user_id": np.arange(n_users).repeat(_RATINGS_PER_USER), "item_id": items.ravel()}
    table["rating"] = (rng.random(shape) < chance).ravel()
    table["timestamp"] = rng.integers(_START, _START + _YEAR, items.size)
    return pd.DataFrame(table, copy=False)
