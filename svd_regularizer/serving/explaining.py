"""Scores and tastes in words."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.rows import Rows, Selection
from svd_regularizer.models.query import Query
from svd_regularizer.serving.listing import of_all_items
from svd_regularizer.serving.live import LiveModel
from svd_regularizer.serving.top_k import best_columns

_WORDS_IN_A_NAME = 4
_TYPICAL_ITEMS = 2048


def top_words(model: LiveModel, n: int) -> pd.DataFrame:
    topic_word = model.shared.phi.T
    topics, columns, ranks = best_columns(topic_word, n)
    words = model.shared.vocabulary.vocabulary[columns]
    table = pd.DataFrame({"topic": topics, "rank": ranks, "word": words})
    return table.assign(probability=topic_word[topics, columns].astype(float))


def topic_names(model: LiveModel, topics: np.ndarray) -> list[str]:
    rows, columns, _ = best_columns(model.shared.phi.T[topics], _WORDS_IN_A_NAME)
    words = model.shared.vocabulary.vocabulary[columns]
    return [", ".join(words[rows == row]) for row in range(len(topics))]


def explain(model: LiveModel, user: int, item: int, n: int) -> pd.DataFrame:
    query, items = model.query(model.shared.scorer.lists, np.array([user])), model.items_now
    typical = np.arange(0, items.n_rows, -(-items.n_rows // _TYPICAL_ITEMS))
    parts = _parts(query, item, typical, items)
    is_like = query.history.interactions.weights.data > 0

    def rated_ids(places: np.ndarray) -> pd.Index:
        return model.item_ids[query.history.partner_numbers[places]]

    # A topic that the item lacks moves its score too, but makes a poor reason.
    theta = Selection(items, np.r_[item, typical])["theta"]
    is_in_item = theta[0] > theta[1:].mean(axis=0)
    groups: list[tuple[str, np.ndarray, Callable[[np.ndarray], Any], Any]] = [
        ("past like", parts["ratings"] * is_like, rated_ids, True),
        ("past dislike", parts["ratings"] * ~is_like, rated_ids, True),
        ("topic", parts["topic"], lambda topics: topic_names(model, topics), is_in_item),
        ("word", parts["word"], model.shared.vocabulary.vocabulary.take, True),
        ("attribute", parts["attribute"], model.shared.schema.item_columns.level_names, True),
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
    rows.append(("similar users", "what users with such tastes like", parts["unsplit"].item()))
    rows.append(("popularity", "its appeal now, against the average", parts["popularity"].item()))
    rows.append(("constant", "the same for every item", parts["constant"].item()))
    return pd.DataFrame(rows, columns=["kind", "name", "contribution"]).astype(
        {"contribution": float}
    )


def topic_tastes(model: LiveModel, user: int) -> pd.DataFrame:
    query = model.query(model.shared.scorer.lists, np.array([user]))
    scores = of_all_items(model.items_now, lambda items: query.scores(items)[:, 0])
    theta = model.items.plain["theta"]
    taste = ((scores - scores.mean()) @ theta / theta.sum(axis=0).clip(1)).astype(float)
    topics = np.arange(len(taste))
    table = pd.DataFrame({"topic": topics, "words": topic_names(model, topics), "taste": taste})
    return table.sort_values("taste", ascending=False, kind="stable", ignore_index=True)


def _parts(query: Query, item: int, typical: np.ndarray, items: Rows) -> dict[str, np.ndarray]:
    """Return contributions by kind, which add up to the one user's score for the item.

    A term with a link is shared out in proportion to the parts of its product.
    """
    parts: dict[str, np.ndarray] = defaultdict(lambda: np.zeros(1))
    own, others = Selection(items, np.array([item])), Selection(items, typical)
    own_weights, other_weights = query.item_weights(own), query.item_weights(others)
    for weighed in query.terms:
        term, columns, side = weighed
        contribution = float(query.term_scores(weighed, own, own_weights)[0, 0])
        if term.kind in ("popularity", "constant"):
            usual = query.term_scores(weighed, others, other_weights).mean(dtype=float)
            parts["popularity"] = parts["popularity"] + contribution - usual
            parts["constant"] = parts["constant"] + usual
            continue
        assert side is not None
        target = own[term.item_side]
        target = (target.toarray() if sp.issparse(target) else target)[0].astype(float)
        product = side.columns[:, 0] @ target
        if term.kind != "ratings":
            shares = side.columns[:, 0] * target
        elif side.profile:
            shares = side.profile.weights.toarray()[0] * (side.profile.vectors @ target)
        else:
            shares = term.shares(query.history, target) if term.shares else np.zeros(1)
        weight = own_weights[0, columns.start] * query.user_weights[0, columns.start]
        shares = shares * (contribution / product if term.link and product else weight)
        parts[term.kind] = parts[term.kind] + shares
        parts["unsplit"] = parts["unsplit"] + contribution - shares.sum()
    return parts
