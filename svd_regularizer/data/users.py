"""Users' attributes, and the clusters that they fall into."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.sparse import keep_entries
from svd_regularizer.data.tables import examples, find_columns, plain_name, unique_ids
from svd_regularizer.data.values import to_numbers

_N_CLUSTERS = 16
_N_BINS = 6
_MAX_NUMBERS_AS_CATEGORIES = 24
_MAX_CATEGORIES = 64
_MISSING = ("", "-", "?", "n/a", "#n/a", "nan", "null")
NO_CLUSTER = 0


@dataclass(frozen=True)
class Attribute:
    """One column, as a set of levels: categories, or the bins between `edges`."""

    name: str
    categories: list[str]
    edges: list[float]

    @classmethod
    def learn(cls, values: pd.Series) -> "Attribute":
        name, values = str(values.name), values[_labels(values).notna()]
        if name == "cluster":
            return cls(name, _labels(values).unique().tolist(), [])
        numbers = to_numbers(values)
        numbers = numbers[np.isfinite(numbers)]  # a few words among numbers mean "not known"
        if len(np.unique(numbers)) > _MAX_NUMBERS_AS_CATEGORIES and 2 * len(numbers) > len(values):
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
        numbers = to_numbers(values)
        return np.where(np.isnan(numbers), -1, np.searchsorted(self.edges, numbers))


@dataclass(frozen=True)
class UserClusters:
    """Sorts users into clusters: by their `cluster` column, or by k-means on their attributes."""

    attributes: list[Attribute]
    centres: Annotated[np.ndarray, "_clusters _levels"]  # empty where each level is a cluster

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
    attributes = table.drop(columns="user_id").rename(columns=plain_name).set_axis(user_ids)
    if attributes.columns.has_duplicates:
        raise ValueError(f"users repeats a column among {examples(table.columns, 10)}. Keep one.")
    return attributes


def _labels(values: pd.Series) -> pd.Series:
    """Return values as strings, the same for `3`, `3.0` and `"3"`, and for `F` and `f `."""
    labels = values.astype("string").str.normalize("NFKC").str.casefold().str.strip(" \t.")
    labels = labels.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)
    return labels.mask(labels.isin(_MISSING))
