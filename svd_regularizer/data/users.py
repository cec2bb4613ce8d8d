"""Users' attributes, and the clusters that they fall into."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.tables import find_columns, unique_ids

_N_CLUSTERS = 16
_N_BINS = 6
_MAX_NUMBERS_AS_CATEGORIES = 24
_MAX_CATEGORIES = 64
NO_CLUSTER = 0


@dataclass(frozen=True)
class Attribute:
    """One column, as a set of levels: categories, or the bins between `edges`."""

    name: str
    categories: list[str]
    edges: list[float]

    @classmethod
    def learn(cls, values: pd.Series) -> "Attribute":
        name, values = str(values.name), values.dropna()
        if name == "cluster":
            return cls(name, _labels(values).unique().tolist(), [])
        numbers = pd.to_numeric(values, errors="coerce").astype(float)
        if np.isfinite(numbers).all() and numbers.nunique() > _MAX_NUMBERS_AS_CATEGORIES:
            edges = np.unique(np.quantile(numbers, np.arange(1, _N_BINS) / _N_BINS))
            return cls(name, [], edges.tolist())
        sizes = _labels(values).value_counts()
        return cls(name, sizes.index[sizes > 1][:_MAX_CATEGORIES].tolist(), [])

    @property
    def n_levels(self) -> int:
        return len(self.edges) + 1 if self.edges else len(self.categories)

    def levels(self, values: pd.Series) -> np.ndarray:
        """Return each value's level, or −1 where it is missing or was never seen."""
        if not self.edges:
            return pd.Index(self.categories).get_indexer(_labels(values))
        numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers))


@dataclass(frozen=True)
class UserClusters:
    """Sorts users into clusters: by their `cluster` column, or by k-means on their attributes."""

    attributes: list[Attribute]
    centres: np.ndarray  # clusters × levels; empty where each level is a cluster

    @classmethod
    def learn(cls, users: pd.DataFrame, random_state: int | None) -> "UserClusters":
        """Learn from a table that `parse_users` returned."""
        names = ["cluster"] if "cluster" in users else users.columns
        attributes = [Attribute.learn(users[name]) for name in names]
        attributes = [attribute for attribute in attributes if attribute.n_levels]
        plain = cls(attributes, np.zeros((0, 0), np.float32))
        if len(attributes) <= 1:
            return plain
        levels = plain.one_hot(users)
        levels = levels[np.diff(levels.indptr) > 0]
        sample = np.random.default_rng(random_state).permutation(levels.shape[0])[:20_000]
        points = levels[sample].toarray()
        centres = np.unique(points, axis=0)
        if len(centres) > _N_CLUSTERS:
            from sklearn.cluster import KMeans

            k_means = KMeans(_N_CLUSTERS, n_init=3, random_state=random_state)
            centres = k_means.fit(points).cluster_centers_
        return cls(attributes, centres)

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

    def assign(self, levels: sp.csr_array) -> np.ndarray:
        """Return each user's cluster, from 1, or `NO_CLUSTER` if no attribute is known."""
        clusters = np.full(levels.shape[0], NO_CLUSTER)
        known = np.diff(levels.indptr) > 0
        if self.centres.size:
            closeness = levels[known] @ self.centres.T - np.square(self.centres).sum(axis=1) / 2
            clusters[known] = 1 + closeness.argmax(axis=1)
        else:
            clusters[known] = 1 + levels.indices
        return clusters


def parse_users(users: pd.DataFrame | None) -> pd.DataFrame:
    """Return the attributes, indexed by user id."""
    if users is None:
        return pd.DataFrame()
    table = find_columns(users, "users", ["user_id"], ["cluster"])
    user_ids = unique_ids(table["user_id"], "users")
    return table.drop(columns="user_id").rename(columns=str).set_axis(user_ids)


def _labels(values: pd.Series) -> pd.Series:
    """Return values as strings, the same for `3`, `3.0` and `"3"`, and for `F` and `f `."""
    return values.astype("string").str.strip().str.casefold().str.removesuffix(".0")
