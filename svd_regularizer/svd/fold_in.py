"""Fitting a few users and items to new ratings, with everyone else held fixed."""

from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import ratings_per_item, ratings_per_user
from svd_regularizer.svd.logistic import LogisticSVD
from svd_regularizer.svd.parameters import SVD

_STEPS = 8


def fold_in(
    svd: SVD, ratings: sp.csr_array, users: np.ndarray, items: np.ndarray, *, tastes: bool = False
) -> SVD:
    """Fit the rows `users`, then `items`, of `svd` to all of their `ratings`, in place.

    With `tastes`, each of the users also gets a taste of their own on top of the one they have.
    """
    if len(users):
        groups = [np.arange(len(users))] if tastes else []
        part = LogisticSVD(ratings[users], replace(svd, users=svd.users[users]), groups)
        part.is_rated = ratings_per_item(ratings) > 0
        for _ in range(_STEPS):
            part.update_users()
        svd.users[users] = part.users
    items = items[ratings_per_item(ratings)[items] > 0]
    if len(items):
        part = LogisticSVD(ratings[:, items], replace(svd, items=svd.items[items]))
        part.is_rater = ratings_per_user(ratings) > 0
        for _ in range(_STEPS):
            part.update_items()
        svd.items[items] = part.items
    return svd
