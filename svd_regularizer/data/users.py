"""Users' attributes, and the clusters that they fall into."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from svd_regularizer.data.attributes import Attribute, labels
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import has_entries, keep_entries
from svd_regularizer.data.tables import examples, find_columns, plain_name, unique_ids

_N_CLUSTERS = 16
_N_BINS = 6
_MAX_CATEGORIES = 64
NO_CLUSTER = 0
_NO_USERS = pd.DataFrame()


@dataclass(frozen=True)
class UserClusters:
    """Sorts users into clusters: by their `cluster` column, or by k-means on their attributes."""

    attributes: Annotated[list[Attribute], Saved("attributes")]
    # Clusters × levels. It is empty where each level is a cluster.
    centres: Annotated[np.ndarray, Saved("centres")]

    @classmethod
    def learn(cls, users: pd.DataFrame, random_state: int | None) -> "UserClusters":
        """Learn from a table that `parse_users` returned."""
        if "cluster" in users:
            clusters = labels(users["cluster"]).dropna().unique().tolist()
            attributes = [Attribute("cluster", clusters, [])]
        else:
            attributes = [Attribute.learn(users[name], _N_BINS, _MAX_CATEGORIES) for name in users]
        attributes = [attribute for attribute in attributes if attribute.n_levels]
        plain = cls(attributes, np.zeros((0, 0), np.float32))
        if len(attributes) <= 1:
            return plain
        levels = plain.one_hot(users)
        levels = levels[has_entries(levels)]
        sample = np.random.default_rng(random_state).permutation(levels.shape[0])[:20_000]
        return cls(attributes, cluster_centres(levels[sample].toarray(), random_state))

    def check_columns(self, users: pd.DataFrame) -> None:
        """Refuse a later table none of whose attributes can be used."""
        names = [attribute.name for attribute in self.attributes]
        if len(users.columns) and not users.columns.isin(names).any():
            raise ValueError(
                f"users has the attributes {examples(users.columns)}, but the model learned from "
                f"{examples(names) or 'none'}. Use the same columns as at fit, or user_id alone."
            )

    def one_hot(self, users: pd.DataFrame) -> sp.csr_array:
        """Return users × levels, with a one for each known attribute."""
        blocks = [sp.csr_array((len(users), 0), dtype=np.float32)]
        for attribute in self.attributes:
            values = users.get(attribute.name, pd.Series(None, users.index, dtype=object))
            levels = attribute.levels(values)
            known = np.flatnonzero(levels >= 0)
            entries = np.ones(len(known), np.float32), (known, levels[known])
            blocks.append(sp.csr_array(entries, shape=(len(users), attribute.n_levels)))
        return sp.hstack(blocks, format="csr")

    def overlay(self, earlier: sp.csr_array, users: pd.DataFrame) -> sp.csr_array:
        """Return the table's levels, with the `earlier` ones where it leaves an attribute out."""
        later, sizes = self.one_hot(users), [attribute.n_levels for attribute in self.attributes]
        attribute_of = np.repeat(np.arange(len(sizes)), sizes)
        is_given = np.zeros((len(users), len(sizes)), bool)
        is_given[later.tocoo().row, attribute_of[later.indices]] = True
        is_kept = ~is_given[earlier.tocoo().row, attribute_of[earlier.indices]]
        return later + keep_entries(earlier, is_kept)

    def assign(self, levels: sp.csr_array) -> np.ndarray:
        """Return each user's cluster, from 1, or `NO_CLUSTER` if no attribute is known."""
        clusters = np.full(levels.shape[0], NO_CLUSTER)
        known = has_entries(levels)
        if self.centres.size:
            clusters[known] = 1 + nearest_centres(levels[known], self.centres)
        else:
            clusters[known] = 1 + levels.indices
        return clusters


def cluster_centres(points: np.ndarray, random_state: int | None) -> np.ndarray:
    """Return the centres of k-means, or the distinct points if they are few."""
    distinct = np.unique(points, axis=0)
    if len(distinct) <= _N_CLUSTERS:
        return distinct
    from sklearn.cluster import KMeans

    # OpenMP's threads would hang a child that is forked later.
    with threadpool_limits(1, "openmp"):
        return KMeans(_N_CLUSTERS, n_init=3, random_state=random_state).fit(points).cluster_centers_


def nearest_centres(points: np.ndarray | sp.csr_array, centres: np.ndarray) -> np.ndarray:
    return (points @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)


def parse_users(users: pd.DataFrame | None) -> pd.DataFrame:
    """Return the attributes, indexed by user id."""
    if users is None:
        return _NO_USERS
    table = find_columns(users, "users", ["user_id"], ["cluster"])
    user_ids = unique_ids(table["user_id"], "users")
    names = [name for name in table if name != "user_id"]
    attributes = {plain_name(name): table[name] for name in names}
    if len(attributes) < len(names):
        raise ValueError(f"users repeats a column among {examples(table.columns, 10)}. Keep one.")
    return pd.DataFrame(attributes, table.index, copy=False).set_axis(user_ids)


def with_every_user(users: pd.DataFrame | None, user_ids: pd.Index) -> pd.DataFrame:
    """Return the table with a row for each of these users, empty where it had none."""
    if users is None:
        return pd.DataFrame({"user_id": user_ids})
    users = find_columns(users, "users", ["user_id"])
    unlisted = user_ids[~user_ids.isin(users["user_id"])]
    if len(unlisted) in (0, len(user_ids)):  # with no id in common, fit names the cause
        return users
    return pd.concat([users, pd.DataFrame({"user_id": unlisted})], ignore_index=True)
