"""Fitting a few users and items to new ratings, with everyone else held fixed."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import used_columns
from svd_regularizer.svd.parameters import SVD

_STEPS = 8


def with_room(svd: SVD, shape: tuple[int, int]) -> SVD:
    """Return the SVD with more users and items, who start with no parameters."""
    blank = svd.blank_like(shape[0] - len(svd.users), shape[1] - len(svd.items))
    svd = svd.with_rows("users", np.arange(len(svd.users), shape[0]), blank.users)
    return svd.with_rows("items", np.arange(len(svd.items), shape[1]), blank.items)


def fold_in_users(svd: SVD, users: np.ndarray, ratings: sp.csr_array, tastes: bool = False) -> SVD:
    """Fit `users` to `ratings`, which are all of theirs.

    With `tastes`, each of them also gets a taste of their own on top of the one they have.
    """
    items, ratings = used_columns(ratings)
    start = replace(svd, users=svd.users[users], items=svd.items[items])
    start.users[np.diff(ratings.indptr) == 0, : svd.n_factors + 1] = 0
    groups, n_turns = ([np.arange(len(users))], _STEPS) if tastes else ([], 1)
    if ratings.nnz:
        part = _in_training(ratings, start, groups, svd.grams["items"])
        for _ in range(n_turns):
            part.update_users(_STEPS // n_turns)
    return svd.with_rows("users", users, start.users)


def fold_in_items(svd: SVD, items: np.ndarray, ratings: sp.csr_array) -> SVD:
    """Fit `items` to `ratings`, which are all of theirs, as items × users."""
    users, ratings = used_columns(ratings)
    start = replace(svd, users=svd.users[users], items=svd.items[items])
    start.items[np.diff(ratings.indptr) == 0, 1 : svd.n_factors + 2] = 0
    if ratings.nnz:
        _in_training(ratings.T.tocsr(), start, (), svd.grams["users"]).update_items(_STEPS)
    return svd.with_rows("items", items, start.items)


def _in_training(*arguments: Any) -> Any:
    from svd_regularizer.svd.logistic import (
        LogisticSVD,  # it loads Numba, which serving never needs
    )

    return LogisticSVD(*arguments)
