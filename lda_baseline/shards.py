"""Cut a corpus into a grid of blocks that threads can sample side by side."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

# A block must repay handing it to a thread.
_MIN_BLOCK_TOKENS = 40_000
# A visit to a document must repay reading its row of topics.
_MIN_VISIT_TOKENS = 4
_TOPICS_PER_VISIT_TOKEN = 32
_MAX_SHARDS = 32


class Block(NamedTuple):
    """The tokens of one range of documents that fall in one range of words.

    Document `docs[i]` owns `words[starts[i]:starts[i + 1]]` and the same part of `topics`.
    Repeats of a word lie together.
    """

    docs: np.ndarray
    starts: np.ndarray
    words: np.ndarray
    topics: np.ndarray

    def token_docs(self) -> np.ndarray:
        return np.repeat(self.docs, np.diff(self.starts))


def count_shards(doc_lengths: np.ndarray) -> int:
    """Return the longest side of the grid that leaves its blocks large enough."""
    return _power_of_two(min(np.sqrt(doc_lengths.sum() / _MIN_BLOCK_TOKENS), _MAX_SHARDS))


def count_visits(mean_length: float, n_topics: int) -> int:
    """Return the longest side of the grid that leaves enough of a document in each block."""
    shortest = max(_MIN_VISIT_TOKENS, n_topics / _TOPICS_PER_VISIT_TOKEN)
    return _power_of_two(max(2, mean_length / shortest))


def _power_of_two(limit: float) -> int:
    return 2 ** int(np.log2(max(1, limit)))


def cut_into_blocks(counts: sp.csr_array, n_shards: int) -> list[list[Block]]:
    """Return `grid[document shard][word shard]` for integer counts, with every topic 0."""
    word_ranges = _even_ranges(counts.sum(axis=0), n_shards)
    grid = []
    for docs in _even_ranges(counts.sum(axis=1), n_shards):
        rows = counts[docs]
        grid.append([_block(rows[:, words], docs.start, words.start) for words in word_ranges])
    return grid


def _even_ranges(sizes: np.ndarray, n_ranges: int) -> list[slice]:
    ends = np.cumsum(sizes)
    cuts = np.searchsorted(ends, ends[-1] * np.arange(1, n_ranges) / n_ranges, side="right")
    return [slice(start, stop) for start, stop in pairwise([0, *cuts.tolist(), len(sizes)])]


def _block(counts: sp.csr_array, first_doc: int, first_word: int) -> Block:
    lengths = counts.sum(axis=1)
    docs = np.flatnonzero(lengths)
    words = np.repeat((counts.indices + first_word).astype(np.uint32), counts.data)
    # Unsigned indices spare Numba its test for negative ones.
    return Block(
        docs=(docs + first_doc).astype(np.uint32),
        starts=np.append(0, np.cumsum(lengths[docs])).astype(np.uint32),
        words=words,
        topics=np.zeros(len(words), np.uint16),
    )
