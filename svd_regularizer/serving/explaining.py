"""Scores and tastes as tables of named parts."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from lda_baseline.runtime.threads import map_row_blocks
from svd_regularizer.data.rows import Selection
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.names import topic_labels, topic_words, word_labels
from svd_regularizer.serving.parts import split_scores
from svd_regularizer.serving.top_words import top_words_table

Names = Callable[[np.ndarray], Any]
Row = tuple[str, Any, float]  # a kind, a name and a contribution


def top_words(model: LiveModel, n: int) -> pd.DataFrame:
    vocabulary = model.shared.vocabulary
    modalities = vocabulary.modality_shares.index
    table = top_words_table(model.shared.phi.T, vocabulary, modalities, n)
    if len(modalities) == 1:
        del table["modality"]
    return _with_topic_names(model, table)


def _with_topic_names(model: LiveModel, table: pd.DataFrame) -> pd.DataFrame:
    setup = model.shared.topic_setup
    if setup.has_own_names:
        table.insert(1, "topic_name", [setup.names[topic] for topic in table["topic"]])
    return table


def explain(model: LiveModel, user: int, item: int, n: int) -> pd.DataFrame:
    query = model.query(model.shared.scorer.lists, np.array([user]))
    parts = split_scores(model, query, np.array([item]))
    is_like = query.history.interactions.weights.data > 0

    def rated_ids(places: np.ndarray) -> pd.Index:
        return model.item_ids[query.history.partner_numbers[places]]

    def by_column(kind: str) -> np.ndarray:
        return parts.by_column[kind].toarray()[0] if kind in parts.by_column else np.zeros(1)

    # A topic that the item lacks moves its score too, but makes a poor reason.
    theta = Selection(model.items, np.array([item]))["theta"][0]
    is_in_item = theta > model.usual_items["theta"].mean(axis=0)
    likes, topics = parts.by_rating[0] * is_like, partial(topic_labels, model)
    like_rows, other_likes = _largest("past like", likes, rated_ids, n)
    most = max(parts.popularity[0], likes.max(initial=0))
    topic_rows, other_likes = _by_topic(model, query.history.partners["theta"], other_likes, most)
    rows = like_rows + topic_rows + _rest("past like", other_likes)
    groups: list[tuple[str, np.ndarray, Names, Any]] = [
        ("past dislike", parts.by_rating[0] * ~is_like, rated_ids, True),
        ("topic", by_column("topic"), topics, is_in_item),
        ("word", by_column("word"), partial(word_labels, model), True),
        ("attribute", by_column("attribute"), model.shared.schema.item_columns.level_names, True),
    ]
    for kind, values, names_of, can_be_named in groups:
        named, others = _largest(kind, values, names_of, n, can_be_named)
        rows += named + _rest(kind, others)
    rows.append(("similar users", "what users with such tastes like", parts.unsplit[0]))
    rows.append(("popularity", "its appeal now, against the average", parts.popularity[0]))
    rows.append(("constant", "the same for every item", parts.constant[0]))
    return pd.DataFrame(rows, columns=["kind", "name", "contribution"]).astype(
        {"contribution": float}
    )


def _largest(
    kind: str, values: np.ndarray, names_of: Names, n: int, can_be_named: Any = True
) -> tuple[list[Row], np.ndarray]:
    """Return rows for the `n` largest values, and the values with those set to zero."""
    named = np.flatnonzero(values * can_be_named)
    named = named[np.argsort(-np.abs(values[named]), kind="stable")[:n]]
    named = named[np.argsort(-values[named], kind="stable")]
    others = values.copy()
    others[named] = 0
    return [(kind, *part) for part in zip(names_of(named), values[named], strict=True)], others


def _by_topic(
    model: LiveModel, theta: np.ndarray, likes: np.ndarray, most_left: float
) -> tuple[list[Row], np.ndarray]:
    """Gather likes by their main topic, until those that are left add up to at most `most_left`.

    A long history is many small parts, whose sum would otherwise lead the table and say nothing.
    """
    topics, n_topics = theta.argmax(axis=1), theta.shape[1]
    totals = np.bincount(topics, likes, n_topics)
    gains = np.sort(totals[totals > 0])[::-1]
    n_named = int((likes.sum() - gains.cumsum() + gains > most_left).sum())
    names = partial(topic_labels, model)
    rows, others = _largest("likes on a topic", totals, names, n_named, totals > 0)
    return rows, likes * (others == totals)[topics]


def _rest(kind: str, values: np.ndarray) -> list[Row]:
    n_others = np.count_nonzero(values)
    return [(kind, f"({n_others} others)", values.sum(dtype=float))] if n_others else []


def topic_tastes(model: LiveModel, user: int) -> pd.DataFrame:
    query, kept = model.query(model.shared.scorer.lists, np.array([user])), model.kept_items

    def scores_of(block: slice) -> np.ndarray:
        return query.scores(Selection(model.items_now, kept[block]))[:, 0]

    scores = np.concatenate(map_row_blocks(scores_of, len(kept)))
    theta = model.kept_item_rows["theta"]
    taste = ((scores - scores.mean()) @ theta / theta.sum(axis=0).clip(1)).astype(float)
    topics = np.arange(len(taste))
    table = pd.DataFrame({"topic": topics, "words": topic_words(model, topics), "taste": taste})
    table = _with_topic_names(model, table)
    return table.sort_values("taste", ascending=False, kind="stable", ignore_index=True)
