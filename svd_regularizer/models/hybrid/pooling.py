"""What users with the same attributes have in common."""

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import has_entries
from svd_regularizer.svd.algebra import multiply, multiply_transposed
from svd_regularizer.svd.fold_in import Side

_RIDGES = np.geomspace(1, 1e6, 13)
MOST_POOLED_USERS = 100_000  # plenty for an average at each level of an attribute
RATINGS_TO_TRUST = 20  # with this many, a user's or an item's own count as much as its kind's


def some_raters(n_ratings: np.ndarray, most: int) -> np.ndarray:
    """Return evenly spread users who have ratings."""
    raters = np.flatnonzero(n_ratings)
    return raters[:: -(-len(raters) // most)]


def learn_effects(users: Side, levels: sp.csr_array, n_ratings: np.ndarray) -> np.ndarray:
    """Return what each attribute level says about a user's bias and factors."""
    raters = some_raters(n_ratings, MOST_POOLED_USERS)
    return fit_pool(levels[raters], np.hstack([users.biases[raters], users.factors[raters]]))


def with_effects(
    users: Side, levels: sp.csr_array, n_ratings: np.ndarray, pool: np.ndarray
) -> Side:
    """Move users towards those with their attributes: the further, the fewer their ratings."""
    if not levels.nnz:
        return users
    share = (RATINGS_TO_TRUST / (RATINGS_TO_TRUST + n_ratings)).astype(np.float32)
    moves = attribute_effects(levels, pool) * share[:, None]
    return users._replace(biases=users.biases + moves[:, :1], factors=users.factors + moves[:, 1:])


def fit_pool(levels: sp.csr_array, vectors: np.ndarray) -> np.ndarray:
    """Return, as rows, the mean of `vectors`, an intercept, and each attribute level's effect.

    Generalised cross-validation picks the ridge, so attributes that are noise add next to nothing.
    """
    n_users, mean = len(vectors), vectors.mean(axis=0, dtype=float)
    if not levels.nnz:
        return np.vstack([mean, np.zeros((1 + levels.shape[1], len(mean)))]).astype(np.float32)
    shares = levels.mean(axis=0).astype(float)
    scatter = (levels.T @ levels).toarray() - n_users * np.outer(shares, shares)
    sizes, axes = np.linalg.eigh(scatter)
    along = axes.T @ (multiply_transposed(levels, vectors) - n_users * np.outer(shares, mean))
    total = n_users * vectors.var(axis=0, dtype=float).sum()

    def error(ridge: float) -> float:
        explained = np.square(along).sum(axis=1) * (sizes + 2 * ridge) / (sizes + ridge) ** 2
        freedom = n_users - 1 - (sizes / (sizes + ridge)).sum()
        return (total - explained.sum()) / max(freedom, 1e-9) ** 2

    effects = axes @ (along / (sizes + min(_RIDGES, key=error))[:, None])
    return np.vstack([mean, -shares @ effects, effects]).astype(np.float32)


def attribute_effects(levels: sp.csr_array, pool: np.ndarray) -> np.ndarray:
    """Return how far each user's attributes move them from the mean; with none known, nowhere."""
    is_described = has_entries(levels)[:, None]
    return pool[1] * is_described + multiply(levels, pool[2:])
