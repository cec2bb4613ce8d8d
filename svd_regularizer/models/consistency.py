"""Checking that a model's arrays fit together, as those from a file may not."""

import numpy as np

from svd_regularizer.data.interactions import History, Interactions
from svd_regularizer.data.rows import Selection
from svd_regularizer.models.model import Model
from svd_regularizer.models.query import Query


def check_consistent(model: Model) -> Model:
    """Compare the sizes that all models have, and try the signals' own by scoring one pair."""
    shared, items, users = model.shared, model.items, model.users
    interactions = Interactions(users["weights"], users["positions"])
    sizes = {
        "items": [len(model.item_ids), *(rows.shape[0] for rows in items.values())],
        "users": [len(model.user_ids), *(rows.shape[0] for rows in users.values())],
        "words": [len(shared.vocabulary.words), items["counts"].shape[1], len(shared.word_idf)],
        "rare words": [
            len(model.rare_words),
            model.rare_words.nunique(),
            items["rare_counts"].shape[1],
        ],
        "topics": [items["theta"].shape[1], items["doc_topic"].shape[1]],
        "ratings": [matrix.nnz for matrix in interactions],
    }
    sizes["items"] += [matrix.shape[1] for matrix in interactions]
    for phi in shared.phi, shared.inference_phi:
        sizes["words"].append(phi.shape[0])
        sizes["topics"].append(phi.shape[1])
    setup = shared.topic_setup
    if setup.has_own_names:
        sizes["topics"].append(len(setup.names))
    if setup.theta_shift is not None:
        sizes["topics"].append(setup.theta_shift.size)
    if setup.n_document_passes < 0:
        raise ValueError("its number of passes over a document is negative")
    for name, found in sizes.items():
        if len(set(found)) > 1:
            raise ValueError(f"its arrays disagree on the number of {name}")

    first = np.arange(min(1, len(model.user_ids)))
    now = {**items, **shared.scorer.now(items, model.clock)}
    history = History.gather(interactions.take(first), Selection(users, first), now)
    for formula in shared.scorer.lists, shared.scorer.likes:
        Query(formula, history, model.clock).scores(Selection(now, slice(1)))
    return model
