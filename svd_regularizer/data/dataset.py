"""A corpus, ratings and users, with their ids turned into row numbers."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.tables import as_index, examples
from svd_regularizer.data.users import UserClusters


@dataclass(frozen=True)
class Dataset:
    corpus: Corpus  # rated items with no text come last, as empty documents
    user_ids: pd.Index  # users with attributes but no ratings come last
    ratings: sp.csr_array  # users × items: +1 for a like, −1 for a dislike
    clustering: UserClusters
    user_levels: sp.csr_array  # users × attribute levels

    @classmethod
    def align(
        cls, corpus: Corpus, ratings: pd.DataFrame, users: pd.DataFrame, random_state: int | None
    ) -> "Dataset":
        """Join a corpus with the tables that `parse_ratings` and `parse_users` returned."""
        check_has_likes(ratings)
        rated_ids, rater_ids = (as_index(ratings[name].unique()) for name in ("item_id", "user_id"))
        textless = _missing_from(corpus.item_ids, rated_ids, "item", "the corpus")
        if len(textless):
            warnings.warn(
                f"{len(textless)} of {len(rated_ids)} rated items are not in the corpus "
                f"({examples(textless)}). They are scored from their ratings alone.",
                stacklevel=3,
            )
        corpus = corpus.with_empty_items(textless)
        user_ids = rater_ids
        if len(users):
            _missing_from(users.index, rater_ids, "user", "the users table")
            user_ids = rater_ids.append(users.index[~users.index.isin(rater_ids)])
        clustering = UserClusters.learn(users, random_state)
        return cls(
            corpus,
            user_ids,
            rating_matrix(ratings, user_ids, corpus.item_ids),
            clustering,
            clustering.one_hot(users.reindex(user_ids)),
        )


def check_has_likes(ratings: pd.DataFrame) -> None:
    if not ratings["rating"].any():
        raise ValueError(
            "Every rating is a dislike, so there is no taste to learn. Pass some likes, "
            "or lower like_from."
        )


def rating_matrix(ratings: pd.DataFrame, user_ids: pd.Index, item_ids: pd.Index) -> sp.csr_array:
    rows = user_ids.get_indexer(as_index(ratings["user_id"])).astype(np.int32)
    columns = item_ids.get_indexer(as_index(ratings["item_id"])).astype(np.int32)
    signs = np.where(ratings["rating"], np.float32(1), np.float32(-1))
    return sp.csr_array((signs, (rows, columns)), shape=(len(user_ids), len(item_ids)))


def _missing_from(known: pd.Index, rated: pd.Index, kind: str, place: str) -> pd.Index:
    missing = rated[known.get_indexer(rated) < 0]
    if len(missing) == len(rated):
        raise ValueError(
            f"The ratings have no {kind} id in common with {place}: they name {examples(rated)}, "
            f"and {place} has {examples(known)}. Use the same ids, of the same type, in both."
        )
    return missing
