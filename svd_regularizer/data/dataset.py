"""A corpus, ratings and users, with their ids turned into row numbers."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.item_ratings import Entries, ItemRatings
from svd_regularizer.data.patched import knowing, rows_of, whole, with_ids, with_rows, with_shape
from svd_regularizer.data.tables import as_index, examples, id_strings, ids_like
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
        corpus, user_ids = _with_new_ids(corpus, as_index(ratings["user_id"][:0]), ratings, users)
        corpus, user_ids = whole(corpus), whole(user_ids)
        rows, columns, signs = _entries(ratings, user_ids, corpus.item_ids)
        matrix = sp.csr_array((signs, (rows, columns)), (len(user_ids), len(corpus)))
        data = cls(corpus, user_ids, matrix, clustering, clustering.one_hot(users[:0]))
        return whole(data._with_attributes(users))

    @cached_property
    def by_item(self) -> ItemRatings:
        return ItemRatings.of(whole(self.ratings))

    def with_ratings(self, ratings: pd.DataFrame, users: pd.DataFrame) -> "Dataset":
        """Return the data with more ratings and attributes, which replace any earlier ones."""
        grown = self._with_ids(*_with_new_ids(self.corpus, self.user_ids, ratings, users))
        added = _entries(ratings, grown.user_ids, grown.corpus.item_ids)
        data = replace(grown, ratings=added.laid_over(grown.ratings))._with_attributes(users)
        raters, places = np.unique(added.rows, return_inverse=True)
        is_new = grown.ratings[raters][places, added.columns] == 0 if len(places) else places > 0
        return knowing(data, by_item=grown.by_item.with_ratings(added, is_new))

    def with_items(self, items: Corpus) -> "Dataset":
        """Return the data with more texts, counted in this corpus's words."""
        corpus = self.corpus.with_empty_items(
            _new_ids(self.corpus.item_ids, items.item_ids, "item")
        )
        rows = corpus.item_ids.get_indexer(items.item_ids)
        repeated = items.item_ids[corpus.take(rows).has_words]
        if len(repeated):
            raise ValueError(
                f"The model already has a text for the item(s) {examples(repeated)}. Leave them "
                "out, or fit again to change a text."
            )
        corpus = corpus.with_counts(with_rows(corpus.counts, rows, items.counts), corpus.item_ids)
        return self._with_ids(corpus, self.user_ids)

    def _with_ids(self, corpus: Corpus, user_ids: pd.Index) -> "Dataset":
        ratings = with_shape(self.ratings, (len(user_ids), len(corpus)))
        data = replace(self, corpus=corpus, user_ids=user_ids, ratings=ratings)
        return knowing(data, by_item=self.by_item.grown_to(len(corpus), len(user_ids)))

    def _with_attributes(self, users: pd.DataFrame) -> "Dataset":
        levels = with_shape(self.user_levels, (len(self.user_ids), self.user_levels.shape[1]))
        if len(users):
            rows = self.user_ids.get_indexer(users.index)
            levels = with_rows(levels, rows, self.clustering.overlay(levels[rows], users))
        return replace(self, user_levels=levels)


def check_has_likes(ratings: pd.DataFrame) -> None:
    if not ratings["rating"].any():
        raise ValueError(
            "Every rating is a dislike, so there is no taste to learn. Pass some likes, "
            "or lower like_from."
        )


def _with_new_ids(
    corpus: Corpus, user_ids: pd.Index, ratings: pd.DataFrame, users: pd.DataFrame
) -> tuple[Corpus, pd.Index]:
    rated_ids = as_index(ratings["item_id"].unique())
    textless = _new_ids(corpus.item_ids, rated_ids, "item")
    if len(textless):
        warnings.warn(
            f"{len(textless)} of {len(rated_ids)} rated items are not in the corpus "
            f"({examples(textless)}). They are scored from their ratings alone.",
            stacklevel=4,
        )
    for ids in (as_index(ratings["user_id"].unique()), users.index):
        user_ids = with_ids(user_ids, _new_ids(user_ids, ids, "user"))
    return corpus.with_empty_items(textless), user_ids


def _entries(ratings: pd.DataFrame, user_ids: pd.Index, item_ids: pd.Index) -> Entries:
    def numbered(column: str, known: pd.Index) -> np.ndarray:
        places, ids = ratings[column].factorize()  # each distinct id is looked up once
        return rows_of(known, as_index(ids)).astype(np.int32)[places]

    signs = np.where(ratings["rating"], np.float32(1), np.float32(-1))
    return Entries(numbered("user_id", user_ids), numbered("item_id", item_ids), signs)


def _check_in_common(known: pd.Index, rated: pd.Series, kind: str, place: str) -> None:
    rated_ids = as_index(rated.unique())
    if (rows_of(known, rated_ids) < 0).all():
        raise ValueError(
            f"The ratings have no {kind} id in common with {place}: they name "
            f"{examples(rated_ids)}, and {place} has {examples(known)}. Use the same ids, of the "
            "same type, in both."
        )


def _new_ids(known: pd.Index, ids: pd.Index, kind: str) -> pd.Index:
    """Return those of `ids` that are not known, refusing `"7"` where the known id is `7`."""
    new = ids[rows_of(known, ids) < 0]
    first = known[np.arange(min(4, len(known)))]
    if len(new) and len(known) and new.inferred_type != first.inferred_type:
        is_text = first.inferred_type == "string"
        alike = as_index(id_strings(new).tolist()) if is_text else ids_like(new, first)
        twins = new[rows_of(known, alike) >= 0]
        if len(twins):
            raise ValueError(
                f"The {kind} id(s) {examples(twins)} differ only in type from known ones, which "
                f"look like {examples(first)}. Convert them to that type."
            )
    return new
