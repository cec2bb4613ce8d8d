"""How alike items are: in their texts, their titles, and in who likes them."""

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.rows import Rows, Selection
from svd_regularizer.data.sparse import unit_sparse_rows, with_values
from svd_regularizer.data.text import count_words, is_stop_word
from svd_regularizer.data.tf_idf import text_vectors
from svd_regularizer.serving.live import LiveModel

_RATINGS_TO_TRUST = 10  # with this many, an item's factors say half of what they can
_MOST_FOR_RATINGS = 0.7  # of a similarity


def similarities(model: LiveModel, item: int, among: np.ndarray | None) -> np.ndarray | None:
    """Return how alike the items are to one, up to 1, or None if nothing is known of that one.

    Content decides, and gives way to the factors as far as both items have ratings.
    """
    items = model.items if among is None else Selection(model.items, among)
    plain, one = Selection(items, slice(None)), Selection(model.items, np.array([item]))
    scorer, likeness = model.shared.scorer, np.zeros(len(plain["n_words"]))
    is_comparable = (plain["n_words"] > 0) & (one["n_words"] > 0)
    if one["n_words"][0]:
        likeness += scorer.similarity(items, one) * is_comparable
    if scorer.factor_rows and one["n_ratings"][0]:
        lengths = np.maximum(plain["factor_lengths"] * one["factor_lengths"][0], 1e-12)
        cosines = items[scorer.factor_rows] @ one[scorer.factor_rows][0] / lengths
        trust = _MOST_FOR_RATINGS * _trust(one["n_ratings"]) * _trust(plain["n_ratings"])
        likeness += trust * (cosines - likeness)
        is_comparable |= plain["n_ratings"] > 0
    elif not one["n_words"][0]:
        return None
    return np.where(is_comparable, likeness, -np.inf)


def text_vectors_of(model: LiveModel, items: Rows) -> sp.csr_array:
    return text_vectors(items["counts"], items["rare_counts"], model.shared.word_idf)


def title_vectors(model: LiveModel, titles: np.ndarray) -> sp.csr_array:
    """Return unit TF-IDF vectors in the titles' own words. A number, such as a year, is none."""
    vocabulary, word_idf = model.shared.vocabulary, model.shared.word_idf
    counts, words = count_words(titles)
    columns = vocabulary.columns_of_text_words(words)
    weights = np.where(columns < 0, word_idf.max(), word_idf[columns])
    weights[is_stop_word(words, vocabulary.stop_words)] = 0
    weights[[word.isdigit() for word in words]] = 0
    return unit_sparse_rows(with_values(counts, weights[counts.indices]))


def _trust(n_ratings: np.ndarray) -> np.ndarray:
    return n_ratings / (n_ratings + _RATINGS_TO_TRUST)
