"""Scores and tastes in words."""

import numpy as np
import pandas as pd

from svd_regularizer.models.model import Model
from svd_regularizer.models.scores import best_columns

_WORDS_IN_A_NAME = 4


def top_words(model: Model, n: int) -> pd.DataFrame:
    topic_word = np.ascontiguousarray(model.topics.phi.T)
    topics, columns, ranks = best_columns(topic_word, n)
    words = model.data.corpus.vocabulary[columns]
    table = pd.DataFrame({"topic": topics, "rank": ranks, "word": words})
    return table.assign(probability=topic_word[topics, columns].astype(float))


def topic_names(model: Model) -> np.ndarray:
    return top_words(model, _WORDS_IN_A_NAME).groupby("topic")["word"].agg(", ".join).to_numpy()


def explain(model: Model, user: int, item: int, n: int) -> pd.DataFrame:
    data, theta = model.data, model.topics.theta
    parts = model.scorer.parts(data, theta, user, item)
    signs, item_ids = data.ratings[[user]].toarray()[0], data.corpus.item_ids
    # A topic that the item lacks moves its score too, but makes a poor reason.
    is_in_item = theta[item] > theta.mean(axis=0)
    groups = [
        ("past like", parts.past_ratings * (signs > 0), item_ids, True),
        ("past dislike", parts.past_ratings * (signs < 0), item_ids, True),
        ("topic", parts.topics, topic_names(model), is_in_item),
        ("word", parts.words, data.corpus.vocabulary, True),
    ]
    rows = []
    for kind, values, names, can_be_named in groups:
        sizes = np.abs(values) * can_be_named
        named = np.argsort(-sizes, kind="stable")[: min(n, np.count_nonzero(sizes))]
        named = named[np.argsort(-values[named], kind="stable")]
        rows += [(kind, names[position], values[position]) for position in named]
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
    scores, theta = (
        model.scorer.lists.of_users(np.array([user]))[0].astype(float),
        model.topics.theta,
    )
    taste = (scores - scores.mean()) @ theta / theta.sum(axis=0).clip(1)
    table = pd.DataFrame({"topic": range(len(taste)), "words": topic_names(model), "taste": taste})
    return table.sort_values("taste", ascending=False, kind="stable", ignore_index=True)
