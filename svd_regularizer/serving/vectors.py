"""A score's dense terms as one inner product.

The sparse terms are left out. They reorder the best items but seldom bring in others, and a sketch
of them adds more noise than it takes away.
"""

import numpy as np

from lda_baseline.runtime.threads import fill_rows
from svd_regularizer.data.rows import Selection
from svd_regularizer.limits import check_memory
from svd_regularizer.serving.live import LiveModel


def item_vectors(model: LiveModel) -> np.ndarray:
    catalogue, lists = model.catalogue, model.shared.scorer.lists
    terms = [lists.columns[number] for number in model.layout.dense]

    def vectors_of(block: slice) -> np.ndarray:
        items = Selection(model.items, catalogue.numbers[block])
        weights = lists.item_weights(items)
        sides = [items[term.item_side] * weights[:, columns] for term, columns in terms]
        return np.hstack([catalogue.traits[:, block].T, *sides])

    return fill_rows(vectors_of, _shape(model, len(catalogue.numbers)))


def user_vectors(model: LiveModel, users: np.ndarray) -> np.ndarray:
    def vectors_of(block: slice) -> np.ndarray:
        query = model.query(model.shared.scorer.lists, users[block])
        terms = [query.terms[number] for number in model.layout.dense]
        sides = [
            side.vectors * query.user_weights[:, columns] for _, columns, side in terms if side
        ]
        return np.hstack([model.catalogue.trait_weights(query), *sides])

    return fill_rows(vectors_of, _shape(model, len(users)))


def _shape(model: LiveModel, n_rows: int) -> tuple[int, int]:
    terms = [model.shared.scorer.lists.terms[number] for number in model.layout.dense]
    width = len(model.catalogue.traits) + sum(model.items[t.item_side].shape[1] for t in terms)
    if n_rows > model.items.n_rows:
        check_memory(4 * n_rows * width, f"Making {n_rows:,} vectors", "Ask for fewer at a time.")
    return n_rows, width
