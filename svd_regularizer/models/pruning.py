"""Taking users and items out of a model's tables, with all that only they used."""

from dataclasses import replace

import numpy as np

from svd_regularizer.data.interactions import Interactions
from svd_regularizer.data.rows import Selection
from svd_regularizer.data.sparse import entries_per_column
from svd_regularizer.models.model import Model
from svd_regularizer.models.paper.signal import PaperSVD
from svd_regularizer.models.scorer import Scorer

_ROWS_THAT_END_IN_RARE_WORDS = "rare_counts", "words"


def without_removed(model: Model, kept_items: np.ndarray, kept_users: np.ndarray) -> Model:
    items, users = (
        dict(Selection(model.items, kept_items)),
        dict(Selection(model.users, kept_users)),
    )
    for name in Interactions._fields:
        users[name] = users[name][:, kept_items]
    kept_words = np.flatnonzero(entries_per_column(items["rare_counts"]))
    for name in items.keys() & _ROWS_THAT_END_IN_RARE_WORDS:
        n_others = items[name].shape[1] - len(model.rare_words)
        items[name] = items[name][:, np.r_[np.arange(n_others), n_others + kept_words]]
    return replace(
        _without_unused_categories(model, entries_per_column(users["levels"]) > 0),
        item_ids=model.item_ids[kept_items],
        user_ids=model.user_ids[kept_users],
        rare_words=model.rare_words[kept_words],
        items=items,
        users=users,
    )


def _without_unused_categories(model: Model, is_used: np.ndarray) -> Model:
    """Blank the name of each category, such as a town, that no user is in any longer."""
    schema, scorer = model.shared.schema, model.shared.scorer
    attributes, start = [], 0
    for attribute in schema.clustering.attributes:
        # No label has a capital letter, so no later user falls into these.
        names = [
            name if is_used[start + level] else f"Removed {level}"
            for level, name in enumerate(attribute.categories)
        ]
        attributes.append(replace(attribute, categories=names))
        start += attribute.n_levels
    clustering = replace(schema.clustering, attributes=attributes)
    signals = [
        replace(signal, clustering=clustering) if isinstance(signal, PaperSVD) else signal
        for signal in scorer.signals
    ]
    shared = replace(
        model.shared,
        schema=replace(schema, clustering=clustering),
        scorer=Scorer(signals, (scorer.lists.weights, scorer.likes.weights)),
    )
    return replace(model, shared=shared)
