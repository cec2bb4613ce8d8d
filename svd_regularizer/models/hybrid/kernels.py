"""Numba kernels of the default method."""

import numpy as np

from lda_baseline.runtime.compiled import jit
from lda_baseline.runtime.simd import LANES, load, multiply, multiply_add, splat, store, total

Sparse = tuple[np.ndarray, np.ndarray, np.ndarray]  # row bounds, columns and values

ZERO, START, VECTOR = np.float32(0), np.uint64(0), np.uint64(LANES)
SEARCHED_AT_ONCE = 64


@jit
def weigh_terms(
    values: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    by_user: np.ndarray,
    by_item: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill each pair's score: the sum of its terms' values, each times both weights.

    Rows are whole vectors, padded with zeros.
    """
    width = np.uint64(values.shape[1])
    for pair in range(np.uint64(len(values))):
        user, item, sums = users[pair] * width, items[pair] * width, splat(ZERO)
        for k in range(START, width, VECTOR):
            weights = multiply(load(by_user, user + k), load(by_item, item + k))
            sums = multiply_add(load(values, pair * width + k), weights, sums)
        scores[pair] = total(sums)


@jit
def weight_slopes(
    values: np.ndarray,
    users: np.ndarray,
    items: np.ndarray,
    by_user: np.ndarray,
    by_item: np.ndarray,
    slopes: np.ndarray,
    user_slopes: np.ndarray,
    item_slopes: np.ndarray,
) -> None:
    """Carry the loss's slope in each pair's score back to the weights, adding in place."""
    width = np.uint64(values.shape[1])
    for pair in range(np.uint64(len(values))):
        for k in range(START, width, VECTOR):
            user, item = users[pair] * width + k, items[pair] * width + k
            slope = multiply(load(values, pair * width + k), splat(slopes[pair]))
            for_user = multiply_add(slope, load(by_item, item), load(user_slopes, user))
            for_item = multiply_add(slope, load(by_user, user), load(item_slopes, item))
            store(user_slopes, user, for_user)
            store(item_slopes, item, for_item)


@jit
def keep_nearest(
    products: np.ndarray,
    texts: Sparse,
    index: Sparse,
    own_columns: np.ndarray,
    nearest: np.ndarray,
    similarities: np.ndarray,
) -> None:
    """Add `texts @ index` to `products`, and find each row's largest entries that are above zero.

    `nearest` and `similarities` start at zero, and end in falling order. A row's own column, if
    it is not −1, is passed over.
    """
    text_ends, words, weights = texts
    index_ends, index_columns, index_values = index
    last, n_columns = similarities.shape[1] - 1, products.shape[1]
    for row in range(len(products)):
        for j in range(text_ends[row], text_ends[row + 1]):
            word = np.int64(words[j])
            for n in range(np.uint64(index_ends[word]), np.uint64(index_ends[word + 1])):
                products[row, index_columns[n]] += weights[j] * index_values[n]
        if own_columns[row] >= 0:
            products[row, own_columns[row]] = ZERO
        for start in range(0, n_columns, SEARCHED_AT_ONCE):
            stop, floor = min(start + SEARCHED_AT_ONCE, n_columns), similarities[row, last]
            n_above = np.int32(0)  # counting vectorises, and most stretches hold nothing
            for column in range(np.uint64(start), np.uint64(stop)):
                n_above += np.int32(products[row, column] > floor)
            for column in range(start, stop if n_above else start):
                value, place = products[row, column], last
                if value <= similarities[row, last]:
                    continue
                while place and similarities[row, place - 1] < value:
                    similarities[row, place] = similarities[row, place - 1]
                    nearest[row, place] = nearest[row, place - 1]
                    place -= 1
                similarities[row, place], nearest[row, place] = value, column
