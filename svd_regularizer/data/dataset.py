"""A corpus, ratings and users, with their ids turned into row numbers."""

import warnings
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.sparse import grown_to, with_rows
from svd_regularizer.data.tables import as_index, examples, joined_ids
from svd_regularizer.data.users import UserClusters


@dataclass(frozen=True)
class Dataset:
    corpus: Corpus  # a rated item with no text is an empty document
    user_ids: Annotated[pd.Index, "users"]
    ratings: Annotated[sp.csr_array, "users items"]  # +1 for a like, −1 for a dislike
    clustering: UserClusters
    user_levels: Annotated[sp.csr_array, "users levels"]

    @classmethod
    def align(
        cls, corpus: Corpus, ratings: pd.DataFrame, users: pd.DataFrame, random_state: int | None
    ) -> "Dataset":
        """Join a corpus with the tables that `parse_ratings` and `parse_users` returned."""
        check_has_likes(ratings)
        _check_in_common(corpus.item_ids, ratings["item_id"], "item", "the corpus")
        if len(users):
            _check_in_common(users.index, ratings["user_id"], "user", "the users table")
        clustering = UserClusters.learn(users, random_state)
        no_ratings = sp.csr_array((0, len(corpus)), dtype=np.float32)
        no_ids = as_index(ratings["user_id"][:0])
        empty = cls(corpus, no_ids, no_ratings, clustering, clustering.one_hot(users[:0]))
        return empty.with_ratings(ratings, users)

    def with_ratings(self, ratings: pd.DataFrame, users: pd.DataFrame) -> "Dataset":
        """Return the data with more ratings and attributes, which replace any earlier ones."""
        rated_ids = as_index(ratings["item_id"].unique())
        textless = _new_ids(self.corpus.item_ids, rated_ids, "item")
        if len(textless):
            warnings.warn(
                f"{len(textless)} of {len(rated_ids)} rated items are not in the corpus "
                f"({examples(textless)}). They are scored from their ratings alone.",
                stacklevel=4,
            )
        corpus, user_ids = self.corpus.with_empty_items(textless), self.user_ids
        for ids in (as_index(ratings["user_id"].unique()), users.index):
            user_ids = joined_ids(user_ids, _new_ids(user_ids, ids, "user"))
        added = _rating_matrix(ratings, user_ids, corpus.item_ids)
        earlier = grown_to(self.ratings, added.shape)
        levels = grown_to(self.user_levels, (len(user_ids), self.user_levels.shape[1]))
        rows = user_ids.get_indexer(users.index)
        levels = with_rows(levels, rows, self.clustering.overlay(levels[rows], users))
        return Dataset(corpus, user_ids, (earlier + 2 * added).sign(), self.clustering, levels)

    def with_items(self, items: Corpus) -> "Dataset":
        """Return the data with more texts, counted in this corpus's words."""
        known = self.corpus
        repeated = items.item_ids[items.item_ids.isin(known.item_ids[known.has_words])]
        if len(repeated):
            raise ValueError(
                f"The model already has a text for the item(s) {examples(repeated)}. Leave them "
                "out, or fit again to change a text."
            )
        corpus = known.with_empty_items(_new_ids(known.item_ids, items.item_ids, "item"))
        rows = corpus.item_ids.get_indexer(items.item_ids)
        corpus = corpus.with_counts(with_rows(corpus.counts, rows, items.counts), corpus.item_ids)
        ratings = grown_to(self.ratings, (len(self.user_ids), len(corpus)))
        return replace(self, corpus=corpus, ratings=ratings)


def check_has_likes(ratings: pd.DataFrame) -> None:
    if not ratings["rating"].any():
        raise ValueError(
            "Every rating is a dislike, so there is no taste to learn. Pass some likes, "
            "or lower like_from."
        )


def _rating_matrix(ratings: pd.DataFrame, user_ids: pd.Index, item_ids: pd.Index) -> sp.csr_array:
    rows = user_ids.get_indexer(as_index(ratings["user_id"])).astype(np.int32)
    columns = item_ids.get_indexer(as_index(ratings["item_id"])).astype(np.int32)
    signs = np.where(ratings["rating"], np.float32(1), np.float32(-1))
    return sp.csr_array((signs, (rows, columns)), shape=(len(user_ids), len(item_ids)))


def _check_in_common(known: pd.Index, rated: pd.Series, kind: str, place: str) -> None:
    rated_ids = as_index(rated.unique())
    if not rated_ids.isin(known).any():
        raise ValueError(
            f"The ratings have no {kind} id in common with {place}: they name "
            f"{examples(rated_ids)}, and {place} has {examples(known)}. Use the same ids, of the "
            "same type, in both."
        )


def _new_ids(known: pd.Index, ids: pd.Index, kind: str) -> pd.Index:
    """Return those of `ids` that are not known, refusing `"7"` where the known id is `7`."""
    new = ids[known.get_indexer(ids) < 0]
    if len(new) and new.inferred_type != known.inferred_type:
        twins = new[new.astype(str).isin(known.astype(str))]
        if len(twins):
            raise ValueError(
                f"The {kind} id(s) {examples(twins)} differ only in type from known ones, which "
                f"look like {examples(known)}. Convert them to that type."
            )
    return new
