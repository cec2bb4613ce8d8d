"""The SVD's parameters and priors, apart from their training."""

from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import sum_rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import ratings_per_item, ratings_per_user


@dataclass(frozen=True)
class Priors:
    """The objective's weights: a ridge on each kind of parameter, and the pull on unrated cells."""

    bias: Annotated[float, Saved("bias")]
    factors: Annotated[float, Saved("factors")]
    taste: Annotated[float, Saved("taste")]
    unrated: Annotated[float, Saved("unrated")] = 0.0

    @classmethod
    def for_ratings(cls, ratings: sp.csr_array) -> "Priors":
        """Scale the priors to the data, so that one set of defaults serves sparse and dense.

        The factors' ridge follows the largest singular value of pure noise on this many ratings.
        With likes alone, the unrated cells together weigh as much as the likes.
        """
        n_users = max(1, int(np.count_nonzero(ratings_per_user(ratings))))
        n_items = max(1, int(np.count_nonzero(ratings_per_item(ratings))))
        noise = float(np.sqrt(ratings.nnz / n_users) + np.sqrt(ratings.nnz / n_items))
        if (ratings.data < 0).any():
            return cls(bias=1.0, factors=0.75 * noise, taste=1.0)
        density = float(max(ratings.nnz, 1) / (n_users * n_items))
        return cls(bias=10.0, factors=0.35 * max(noise, 2), taste=0.2, unrated=density)

    def scaled(self, bias: float, factors: float, taste: float) -> "Priors":
        return Priors(self.bias * bias, self.factors * factors, self.taste * taste, self.unrated)

    def ridge(self, n_factors: int, n_tastes: int = 0) -> np.ndarray:
        """Return the ridge on a row's bias, on each of its factors, and on each of its tastes."""
        return np.repeat([self.bias, self.factors, self.taste], [1, n_factors, n_tastes])


@dataclass
class SVD:
    """`r_ia = mean + users[i] · items[a]`: users `[b_i p_i 1 l_i]`, items `[1 q_a b_a θ_a]`."""

    users: np.ndarray
    items: np.ndarray
    mean: float
    n_factors: int
    priors: Priors

    @classmethod
    def blank(
        cls, shape: tuple[int, int], n_factors: int, n_topics: int, mean: float, priors: Priors
    ) -> "SVD":
        users, items = (np.zeros((n, n_factors + 2 + n_topics), np.float32) for n in shape)
        users[:, n_factors + 1] = items[:, 0] = 1
        return SVD(users, items, mean, n_factors, priors)

    def copy(self) -> "SVD":
        return replace(self, users=self.users.copy(), items=self.items.copy())

    @property
    def user_bias(self) -> np.ndarray:
        return self.users[:, 0]

    @property
    def item_bias(self) -> np.ndarray:
        return self.items[:, self.n_factors + 1]

    @property
    def user_factors(self) -> np.ndarray:
        return self.users[:, 1 : self.n_factors + 1]

    @property
    def item_factors(self) -> np.ndarray:
        return self.items[:, 1 : self.n_factors + 1]

    @property
    def taste(self) -> np.ndarray:
        """`l_i`, users × topics."""
        return self.users[:, self.n_factors + 2 :]

    @property
    def theta(self) -> np.ndarray:
        """`θ_a`, items × topics. Assign to it in place."""
        return self.items[:, self.n_factors + 2 :]


def gram_of_rows(matrix: np.ndarray, is_chosen: np.ndarray) -> np.ndarray:
    def of_block(rows: slice) -> np.ndarray:
        chosen = matrix[rows][is_chosen[rows]]
        return chosen.T @ chosen

    return sum_rows(of_block, len(matrix))
