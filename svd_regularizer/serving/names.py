"""What to call topics, words and items."""

import numpy as np

from svd_regularizer.data.rows import Selection
from svd_regularizer.serving.likeness import text_vectors_of
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.top_k import best_columns

_WORDS_FOR_A_TOPIC, _WORDS_FOR_AN_ITEM = 4, 3


def topic_labels(model: LiveModel, topics: np.ndarray) -> list[str]:
    """Return each topic's first words, after its name if the user gave it one."""
    setup, words = model.shared.topic_setup, topic_words(model, topics)
    if not setup.has_own_names:
        return words
    return [f"{setup.names[topic]}: {first}" for topic, first in zip(topics, words, strict=True)]


def topic_words(model: LiveModel, topics: np.ndarray) -> list[str]:
    vocabulary, topic_word = model.shared.vocabulary, model.shared.phi.T[topics]
    if len(shares := vocabulary.modality_shares) > 1:
        # A topic sums to one in each modality, which would put the smallest one's words first.
        topic_word = topic_word * shares[vocabulary.modalities].to_numpy()
    rows, columns, _ = best_columns(topic_word, _WORDS_FOR_A_TOPIC)
    words, is_used = word_labels(model, columns), topic_word[rows, columns] > 0
    return [", ".join(words[is_used & (rows == row)]) for row in range(len(topics))]


def word_labels(model: LiveModel, columns: np.ndarray) -> np.ndarray:
    """Return `word_names`, each with its modality unless that is the main one."""
    vocabulary, labels = model.shared.vocabulary, word_names(model, columns)
    modalities = vocabulary.modalities.take(columns, mode="clip")
    is_marked = modalities != vocabulary.modality_shares.idxmax()
    is_marked &= columns < len(vocabulary.words)
    labels[is_marked] += " (" + modalities[is_marked] + ")"
    return labels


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
