"""What to call topics, words and items."""

import numpy as np

from svd_regularizer.data.rows import Selection
from svd_regularizer.serving.likeness import text_vectors_of
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.top_k import best_columns

_WORDS_FOR_A_TOPIC, _WORDS_FOR_AN_ITEM = 4, 3


def topic_names(model: LiveModel, topics: np.ndarray) -> list[str]:
    rows, columns, _ = best_columns(model.shared.phi.T[topics], _WORDS_FOR_A_TOPIC)
    words = model.shared.vocabulary.vocabulary[columns]
    return [", ".join(words[rows == row]) for row in range(len(topics))]


def word_names(model: LiveModel, columns: np.ndarray) -> np.ndarray:
    """The columns are the vocabulary's, and then the rare words'."""
    vocabulary = model.shared.vocabulary.vocabulary
    names, is_rare = vocabulary.take(columns, mode="clip"), columns >= len(vocabulary)
    if is_rare.any():
        names[is_rare] = model.rare_words[columns[is_rare] - len(vocabulary)]
    return names


def item_names(model: LiveModel, items: np.ndarray) -> str:
    """Return the items' titles in quotes. Without titles, the first one's words serve."""
    titles = [f"“{title}”" for title in Selection(model.items, items)["title"] if title]
    if titles:
        return in_a_sentence(list(dict.fromkeys(titles)))
    text = text_vectors_of(model, Selection(model.items, items[:1]))
    words = word_names(model, text.indices[np.argsort(-text.data)[:_WORDS_FOR_AN_ITEM]])
    return f"an item on {in_a_sentence(list(words))}" if len(words) else "a similar item"


def in_a_sentence(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))
