"""From vectors and weights to finished scores."""

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import map_row_blocks
from svd_regularizer.models.default.terms import Weights
from svd_regularizer.models.default.vectors import VectorMaker, widths_of
from svd_regularizer.models.scores import Scores, WordScores

# Vectors behind probabilities are read only pair by pair, and half precision saves a sixth of a
# model's memory. It moves a probability by about 1e-4.
_LIKE_TYPE, _LIST_TYPE = np.float16, np.float32


def finished_scores(
    maker: VectorMaker, likes: Weights, lists: Weights, users: np.ndarray, items: np.ndarray
) -> list[Scores]:
    """Return the scores behind probabilities and behind lists, for these users and items.

    Vectors are made and weighed block by block, as all of them at once would double the memory.
    """
    kinds, widths = (likes, lists), widths_of(maker.pools)
    for_users, for_items = (
        [
            np.empty((len(rows), weights.width(widths)), dtype)
            for weights, dtype in zip(kinds, (_LIKE_TYPE, _LIST_TYPE), strict=True)
        ]
        for rows in (users, items)
    )

    def fill_users(block: slice) -> list[sp.csr_array | None]:
        vectors = maker.users(users[block])
        return [w.for_users(vectors, out[block]) for w, out in zip(kinds, for_users, strict=True)]

    def fill_items(block: slice) -> list[np.ndarray | None]:
        vectors = maker.items(items[block])
        return [w.for_items(vectors, out[block]) for w, out in zip(kinds, for_items, strict=True)]

    histories = [
        None if blocks[0] is None else sp.vstack(blocks, "csr")
        for blocks in zip(*map_row_blocks(fill_users, len(users)), strict=True)
    ]
    word_weights = zip(*map_row_blocks(fill_items, len(items)), strict=True)
    words = [
        None if history is None else WordScores(history, maker.features.words, np.hstack(weights))
        for history, weights in zip(histories, word_weights, strict=True)
    ]
    return [Scores(*parts).checked() for parts in zip(for_users, for_items, words, strict=True)]
