"""Items, ratings and users, joined and with their ids turned into row numbers."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.ids import (
    check_in_common,
    check_one_spelling,
    new_ids,
    numbered,
    textless_ids,
)
from svd_regularizer.data.interactions import Events, Interactions
from svd_regularizer.data.rare_words import RareWords
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.schema import Schema, Tables
from svd_regularizer.data.sparse import ratings_per_item
from svd_regularizer.data.tables import as_index, joined_ids


@dataclass(frozen=True)
class Dataset:
    corpus: Corpus  # a rated item with no text is an empty document
    user_ids: pd.Index
    interactions: Interactions  # users × items
    clock: Clock
    schema: Schema
    items: Rows  # what `ItemColumns.read` gives, and `born`: a position, or NaN for an old item
    user_levels: sp.csr_array

    @classmethod
    def align(cls, corpus: Corpus, tables: Tables, random_state: int | None) -> "Dataset":
        ratings, users, items = tables.ratings, tables.users, tables.items
        check_in_common(corpus.item_ids, ratings["item_id"], "item", "the corpus")
        if len(users):
            check_in_common(users.index, ratings["user_id"], "user", "the users table")
        schema = Schema.learn(tables, random_state)
        rated = as_index(ratings["item_id"].unique())
        corpus = corpus.with_empty_items(textless_ids(corpus.item_ids, rated))
        raters = check_one_spelling(as_index(ratings["user_id"].unique()), "user")
        user_ids = joined_ids(raters, new_ids(raters, users.index, "user"))
        cells = (
            numbered(ratings["user_id"], user_ids),
            numbered(ratings["item_id"], corpus.item_ids),
        )

        columns = schema.item_columns.read(items, corpus.item_ids, schema.times)
        times, dates = schema.times_of(ratings), columns["published"][cells[1]]
        _check_on_one_scale(times, dates)
        clock, positions = Clock.start(times, dates)
        events = Events(*cells, schema.weights_of(ratings), positions)
        interactions = Interactions.of(events, (len(user_ids), len(corpus)))
        born = _births(clock, columns["published"], ratings_per_item(interactions.weights))
        levels = schema.clustering.one_hot(users.reindex(user_ids))
        return cls(corpus, user_ids, interactions, clock, schema, {**columns, "born": born}, levels)

    @cached_property
    def ratings(self) -> sp.csr_array:
        """Users × items: +1 for a like and −1 for a dislike."""
        return self.interactions.signs

    @cached_property
    def rare(self) -> RareWords:
        return self.corpus.rare.of_items(self.corpus.item_ids)

    @property
    def n_unrated_and_undated(self) -> int:
        """How many items count as old although nothing says that they are."""
        is_unrated = ratings_per_item(self.interactions.weights) == 0
        return int((is_unrated & np.isnan(self.items["born"])).sum())


def _check_on_one_scale(times: np.ndarray, dates: np.ndarray) -> None:
    """Refuse dates that all lie after the log's end, which is what another unit looks like."""
    earliest, latest = np.fmin.reduce(dates), np.fmax.reduce(times)
    if earliest > latest:
        raise ValueError(
            f"Every rated item was published after the last rating: the earliest published is "
            f"{earliest:g}, and the latest timestamp is {latest:g}. Write both in one unit."
        )


def _births(clock: Clock, published: np.ndarray, n_ratings: np.ndarray) -> np.ndarray:
    born = clock.position_of(published)
    if clock.is_timed:
        return born
    # Dates alone understate exposure, so an item also gets what an average one needs for its count.
    needed = n_ratings / n_ratings[n_ratings > 0].mean()
    return np.minimum(born, clock.now * (1 - needed).clip(0))
