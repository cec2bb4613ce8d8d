"""Validation splits inside the training ratings."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import keep_entries, ratings_per_item, ratings_per_user

_HIDDEN_ITEMS, _HIDDEN_USERS, HIDDEN_RATINGS = 0.15, 0.05, 0.1
# Enough to fit a few dozen weights; on larger data the shares fall.
_MOST_HIDDEN_ITEMS, _MOST_HIDDEN_USERS = 20_000, 2000
# On small data a few popular items sway one split, so there are several, within these budgets.
_ITEM_BUDGET, _RATING_BUDGET = 24_000, 1_500_000
_FEWEST_SHOWN_LIKES = 100


class Validation(NamedTuple):
    shown: sp.csr_array
    hidden: sp.csr_array


def validation_splits(
    ratings: sp.csr_array, max_splits: int, rng: np.random.Generator
) -> list[Validation]:
    """Return splits that each hide other items, other users, and a tenth of the remaining ratings.

    With too few ratings to learn weights from, there are none.
    """
    n_users, n_items = ratings.shape
    n_rated = int(np.count_nonzero(ratings_per_item(ratings)))
    most = min(max_splits, int(1 / _HIDDEN_ITEMS))  # no item is hidden twice
    n_splits = max(1, min(most, _ITEM_BUDGET // n_rated, _RATING_BUDGET // ratings.nnz))
    item_split = rng.random(n_items) // min(_HIDDEN_ITEMS, _MOST_HIDDEN_ITEMS / n_rated)
    user_split = rng.random(n_users) // min(_HIDDEN_USERS, _MOST_HIDDEN_USERS / n_users)
    splits = []
    for number in range(n_splits):
        is_hidden = rng.random(ratings.nnz) < HIDDEN_RATINGS
        is_hidden |= (item_split == number)[ratings.indices]
        is_hidden |= (user_split == number).repeat(ratings_per_user(ratings))
        shown, hidden = ratings.data[~is_hidden], ratings.data[is_hidden]
        has_both_kinds = shown.min(initial=1) == ratings.data.min()
        if (shown > 0).sum() >= _FEWEST_SHOWN_LIKES and (hidden > 0).any() and has_both_kinds:
            splits.append(Validation(*(keep_entries(ratings, m) for m in (~is_hidden, is_hidden))))
    return splits
