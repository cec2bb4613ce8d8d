"""Linear maps from an item's content to what its ratings would say about it."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import fill_rows, sum_rows
from svd_regularizer.data.rows import Rows, Selection
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import scale_columns, side_by_side, squared
from svd_regularizer.models.hybrid.features import DENSE_BLOCKS, SPARSE_BLOCKS, unit_rows
from svd_regularizer.models.hybrid.ridge import fit_ridge
from svd_regularizer.svd.algebra import multiply, multiply_transposed

# Prior spreads of the weights of a constant, length and its square, and a topic; a word's is one.
_LENGTH_SPREADS, _TOPIC_SPREAD = (10, 0.3, 0.15), 0.15
# Conjugate gradients stop early for many targets, which also regularises. One target is cheap.
_STEPS_FOR_MANY, _STEPS_FOR_ONE = 6, 15


def sparse_features(items: Rows) -> sp.csr_array:
    words, attributes = (items[block] for block in SPARSE_BLOCKS)
    return side_by_side(words, attributes)


def dense_features(items: Rows) -> np.ndarray:
    return np.hstack([items[block] for block in DENSE_BLOCKS])


@dataclass(frozen=True)
class LinearMap:
    sparse: Annotated[np.ndarray, Saved("sparse")]  # sparse features × outputs
    dense: Annotated[np.ndarray, Saved("dense")]

    def apply(self, items: Rows) -> np.ndarray:
        def outputs(rows: slice) -> np.ndarray:
            block = Selection(items, rows)
            return (
                multiply(sparse_features(block), self.sparse) + dense_features(block) @ self.dense
            )

        return fill_rows(outputs, (len(items["length"]), self.dense.shape[1]))


@dataclass(frozen=True)
class Whitening:
    """Centres vectors and half whitens them, so that niche directions count beside broad ones."""

    centre: Annotated[np.ndarray, Saved("centre")]
    axes: Annotated[np.ndarray, Saved("axes")]

    @classmethod
    def fit(cls, vectors: np.ndarray, rows: np.ndarray) -> "Whitening":
        """Fit to these `rows` of `vectors`."""
        total = sum_rows(lambda block: vectors[rows[block]].sum(axis=0), len(rows))
        centre = (total / len(rows)).astype(np.float32)

        def scatter(block: slice) -> np.ndarray:
            centred = vectors[rows[block]] - centre
            return centred.T @ centred

        variances, axes = np.linalg.eigh(sum_rows(scatter, len(rows)))
        stretch = (variances / max(variances.max(), 1e-30)).clip(1e-3) ** -0.25
        return cls(centre, (axes * stretch @ axes.T).astype(np.float32))

    def directions(self, vectors: np.ndarray) -> np.ndarray:
        return fill_rows(
            lambda rows: unit_rows((vectors[rows] - self.centre) @ self.axes), vectors.shape
        )


class Regression:
    """Ridge regressions on the content of the `rated` items."""

    def __init__(self, items: Rows, rated: np.ndarray, attribute_of_level: np.ndarray) -> None:
        self.rated, self._attribute_of_level = rated, attribute_of_level
        self._items = items

    def fit(
        self, targets: np.ndarray, noise: np.ndarray | float, *, selects_words: bool = False
    ) -> LinearMap:
        """`targets` has a row for each rated item, and is overwritten. `noise` is its variance."""
        items, n_rated = Selection(self._items, self.rated), len(self.rated)
        words = _word_spreads(items["words"], targets) if selects_words else 1
        words = np.broadcast_to(words, items["words"].shape[1])
        sparse_spreads = np.r_[words, self.attribute_spreads(targets)].astype(np.float32)
        dense_spreads = self._dense_spreads(targets)
        dense = fill_rows(
            lambda rows: dense_features(Selection(self._items, self.rated[rows])) * dense_spreads,
            (n_rated, len(dense_spreads)),
        )
        sparse = scale_columns(sparse_features(items), sparse_spreads)
        del items  # its copy of the words is large
        n_steps = _STEPS_FOR_ONE if targets.shape[1] == 1 else _STEPS_FOR_MANY
        weights = fit_ridge(sparse, dense, targets, np.broadcast_to(noise, n_rated), n_steps)
        return LinearMap(weights[0] * sparse_spreads[:, None], weights[1] * dense_spreads[:, None])

    def attribute_spreads(self, targets: np.ndarray) -> np.ndarray:
        """Return each level's prior spread: near 1 if its attribute tells, and 0 if it is noise."""
        owners = self._attribute_of_level
        if not len(owners):
            return np.zeros(0, np.float32)
        found, by_chance = _agreement(self._items["attributes"][self.rated], targets)
        expected = np.bincount(owners, by_chance)
        # An attribute of few levels can agree by luck, so it must pass chance by two deviations.
        deviations = np.sqrt(2 * np.bincount(owners, by_chance**2) / targets.shape[1])
        return _share_of_signal(np.bincount(owners, found), expected + 2 * deviations)[owners]

    def _dense_spreads(self, targets: np.ndarray) -> np.ndarray:
        items = self._items
        topic_spread = _TOPIC_SPREAD if items["words"].nnz else 1
        embedding_spread = np.zeros(items["embedding"].shape[1])
        if len(embedding_spread):
            found, by_chance = _agreement(items["embedding"][self.rated], targets)
            embedding_spread += _share_of_signal(found.sum(), by_chance.sum())
        topics = np.full(items["topics"].shape[1], topic_spread)
        return np.r_[_LENGTH_SPREADS, topics, embedding_spread].astype(np.float32)


def _agreement(features: sp.csr_array | np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return how far each feature's items agree in their targets, and what chance would give."""
    centred = targets - targets.mean(axis=0)
    is_sparse = sp.issparse(features)
    sums = multiply_transposed(features, centred) if is_sparse else features.T @ centred
    squares = squared(features) if is_sparse else features**2
    by_chance = squares.T @ np.einsum("ij,ij->i", centred, centred) + np.float32(1e-12)
    return np.einsum("ij,ij->i", sums, sums), by_chance


def _share_of_signal(found: np.ndarray, by_chance: np.ndarray) -> np.ndarray:
    return np.sqrt(1 - by_chance / np.maximum(found, by_chance)).astype(np.float32)


def _word_spreads(words: sp.csr_array, targets: np.ndarray) -> np.ndarray:
    """Return a wider prior for words whose texts' targets agree more than chance would have it."""
    found, by_chance = _agreement(words, targets)
    spreads = (found / by_chance).clip(0.5) ** 0.4
    return spreads / np.sqrt((squared(words) @ spreads**2).mean() + np.float32(1e-12))
