"""Scores and tastes in words."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.data.patched import whole
from svd_regularizer.models.model import Model
from svd_regularizer.models.parts import typical_items
from svd_regularizer.serving.listing import best_columns

_WORDS_IN_A_NAME = 4


def top_words(model: Model, n: int) -> pd.DataFrame:
    topic_word = model.topics.phi.T
    topics, columns, ranks = best_columns(topic_word, n)
    words = model.data.corpus.vocabulary[columns]
    table = pd.DataFrame({"topic": topics, "rank": ranks, "word": words})
    return table.assign(probability=topic_word[topics, columns].astype(float))


def topic_names(model: Model, topics: np.ndarray) -> list[str]:
    rows, columns, _ = best_columns(model.topics.phi.T[topics], _WORDS_IN_A_NAME)
    words = model.data.corpus.vocabulary[columns]
    return [", ".join(words[rows == row]) for row in range(len(topics))]


def explain(model: Model, user: int, item: int, n: int) -> pd.DataFrame:
    corpus, theta, ratings = model.data.corpus, model.topics.theta, model.data.ratings[[user]]
    parts = model.scorer.parts(model.data, theta, user, item)

    def rated_ids(places: np.ndarray) -> pd.Index:
        return corpus.item_ids[ratings.indices[places]]

    # A topic that the item lacks moves its score too, but makes a poor reason.
    is_in_item = theta[item] > theta[typical_items(len(theta))].mean(axis=0)
    groups: list[tuple[str, np.ndarray, Callable[[np.ndarray], Any], Any]] = [
        ("past like", parts.past_ratings * (ratings.data > 0), rated_ids, True),
        ("past dislike", parts.past_ratings * (ratings.data < 0), rated_ids, True),
        ("topic", parts.topics, lambda topics: topic_names(model, topics), is_in_item),
        ("word", parts.words, corpus.vocabulary.take, True),
    ]
    rows = []
    for kind, values, names_of, can_be_named in groups:
        named = np.flatnonzero(values * can_be_named)
        named = named[np.argsort(-np.abs(values[named]), kind="stable")[:n]]
        named = named[np.argsort(-values[named], kind="stable")]
        rows += [(kind, *part) for part in zip(names_of(named), values[named], strict=True)]
        rest = np.delete(values, named)
        if rest.any():
            rows.append((kind, f"({np.count_nonzero(rest)} others)", rest.sum(dtype=float)))
    rows.append(("similar users", "what users with such tastes like", parts.similar_users))
    rows.append(("popularity", "its appeal to anyone, against the average", parts.popularity))
    rows.append(("constant", "the same for every item", parts.constant))
    return pd.DataFrame(rows, columns=["kind", "name", "contribution"]).astype(
        {"contribution": float}
    )


def topic_tastes(model: Model, user: int) -> pd.DataFrame:
    scores = model.scorer.lists.of_users(np.array([user]))[0]
    theta = whole(model.topics.theta)
    taste = ((scores - scores.mean()) @ theta / theta.sum(axis=0).clip(1)).astype(float)
    topics = np.arange(len(taste))
    table = pd.DataFrame({"topic": topics, "words": topic_names(model, topics), "taste": taste})
    return table.sort_values("taste", ascending=False, kind="stable", ignore_index=True)
