"""Clusters of users for the paper's tastes, where there are no demographics to take them from."""

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from svd_regularizer.data.tables import distinct_ids
from svd_regularizer.data.users import cluster_centres, nearest_centres

_N_DIRECTIONS = 16


def with_clusters(users: pd.DataFrame, ratings: pd.DataFrame) -> pd.DataFrame:
    """Return the users, with a `cluster` by their likes in `ratings` if they have no attribute."""
    if len(users.columns) > 1:
        return users
    likes = ratings[ratings["rating"]]
    (user_ids, rows), (_, columns) = distinct_ids(likes["user_id"]), distinct_ids(likes["item_id"])
    matrix = normalize(sp.csr_array((np.ones(len(likes)), (rows, columns))))
    directions, sizes, _ = randomized_svd(matrix, _N_DIRECTIONS, random_state=0)
    points = normalize(directions * sizes)
    clusters = nearest_centres(points, cluster_centres(points, random_state=0))
    return users.assign(cluster=users["user_id"].map(pd.Series(clusters, user_ids)))
