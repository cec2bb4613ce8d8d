"""Everything that a trained model consists of."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.report import Use
from svd_regularizer.data.rows import Matrix, Rows
from svd_regularizer.data.schema import Schema
from svd_regularizer.data.sparse import ratings_per_item
from svd_regularizer.models.scorer import Scorer
from svd_regularizer.models.topic_setup import TopicSetup

# In these rows, NaN stands for "not known" and infinity for "not yet".
TIME_ROWS = "published", "born"


@dataclass(frozen=True)
class Shared:
    """What a fit learned that belongs to no one user or item. Updates leave it as it is."""

    schema: Schema
    vocabulary: Corpus  # as one text
    word_idf: np.ndarray
    phi: np.ndarray  # words × topics
    inference_phi: np.ndarray  # for new texts
    inference_iterations: int
    scorer: Scorer
    history: list[dict[str, float]]
    columns: list[Use]
    file_columns: dict[str, str] = field(default_factory=dict)  # the command line's `--column`
    topic_setup: TopicSetup = field(default_factory=TopicSetup)


@dataclass(frozen=True)
class Model:
    """The two tables hold `first_rows`, and what each signal adds to them."""

    shared: Shared
    item_ids: pd.Index
    user_ids: pd.Index
    rare_words: pd.Index  # the columns of `rare_counts`
    items: Rows
    users: Rows
    clock: Clock
    # Fingerprints of the latest ids to be removed, so that a late rating brings none of them back.
    removed_items: np.ndarray

    @classmethod
    def fitted(cls, shared: Shared, data: Dataset, items: Rows, users: Rows) -> "Model":
        ids = data.corpus.item_ids, data.user_ids, pd.Index(data.rare.words, dtype=object)
        return cls(shared, *ids, items, users, data.clock, np.zeros(0, np.uint64))

    def with_topics(self, setup: TopicSetup, doc_topic: np.ndarray) -> "Model":
        """Return it with the topic model's own `θ`, which it shows but does not score by."""
        items = {**self.items, "doc_topic": np.ascontiguousarray(doc_topic)}
        return replace(self, shared=replace(self.shared, topic_setup=setup), items=items)


def first_rows(data: Dataset, theta: np.ndarray) -> tuple[dict[str, Matrix], dict[str, Matrix]]:
    """Return the rows of items and of users that every model has.

    `n_ratings` follows the updates, and `n_fitted` stays as it was at the fit.
    """
    n_ratings = ratings_per_item(data.interactions.weights)
    items = {
        "counts": data.corpus.counts,
        "rare_counts": data.rare.counts,
        "theta": theta,
        "doc_topic": theta,  # until `with_topics` gives another
        **data.items,
    }
    items |= {"n_ratings": n_ratings, "n_fitted": n_ratings}
    return items, {**data.interactions._asdict(), "levels": data.user_levels}


def _values(rows: Matrix) -> np.ndarray:
    return rows if isinstance(rows, np.ndarray) else rows.data


def check_finite(*tables: Rows) -> None:
    for table in tables:
        for name, rows in table.items():
            is_number = name not in TIME_ROWS and rows.dtype != object
            if is_number and not np.isfinite(_values(rows).sum(dtype=float)):
                raise FloatingPointError(
                    "The model's scores are not finite. Look for absurdly large word counts."
                )
