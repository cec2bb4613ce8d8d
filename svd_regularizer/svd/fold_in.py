"""Fitting a few users or items to their ratings, with the other side held fixed."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import has_entries
from svd_regularizer.svd.algebra import sigmoid
from svd_regularizer.svd.parameters import SVD, Priors, gram_of_rows

if TYPE_CHECKING:
    from svd_regularizer.svd.logistic import LogisticSVD

_STEPS = 8


class Side(NamedTuple):
    """Some users' `b_i`, `p_i` and `l_i`, or some items' `b_a`, `q_a` and `θ_a`."""

    biases: np.ndarray  # one column
    factors: np.ndarray
    topics: np.ndarray

    @classmethod
    def of_users(cls, svd: SVD) -> "Side":
        return cls(
            *map(np.ascontiguousarray, (svd.user_bias[:, None], svd.user_factors, svd.taste))
        )

    @classmethod
    def of_items(cls, svd: SVD) -> "Side":
        return cls(
            *map(np.ascontiguousarray, (svd.item_bias[:, None], svd.item_factors, svd.theta))
        )


@dataclass(frozen=True)
class FoldIn:
    """What a trained SVD has beside its rows. The Gram matrices stand for all unrated cells."""

    mean: Annotated[float, Saved("mean")]
    priors: Annotated[Priors, Saved("priors")]
    user_gram: Annotated[np.ndarray, Saved("user_gram")]
    item_gram: Annotated[np.ndarray, Saved("item_gram")]

    @classmethod
    def of(cls, svd: SVD) -> "FoldIn":
        def gram(side: np.ndarray) -> np.ndarray:
            if not svd.priors.unrated:
                return np.zeros((side.shape[1], side.shape[1]))
            is_trained = np.count_nonzero(side[:, : svd.n_factors + 2], axis=1) > 1  # beside the 1
            return gram_of_rows(side, is_trained)

        return cls(svd.mean, svd.priors, gram(svd.users), gram(svd.items))

    def users(self, ratings: sp.csr_array, users: Side, items: Side, tastes: bool = False) -> Side:
        """Return `users` fitted to `ratings`, which are all of theirs.

        With `tastes`, each of them also gets a taste of their own on top of the one they have.
        """
        svd = self._joined(users, items)
        svd.users[~has_entries(ratings), : svd.n_factors + 1] = 0
        groups, n_turns = ([np.arange(len(svd.users))], _STEPS) if tastes else ([], 1)
        if ratings.nnz:
            training = _in_training(ratings, svd, groups, self.item_gram)
            for _ in range(n_turns):
                training.update_users(_STEPS // n_turns)
        return Side.of_users(svd)

    def items(self, ratings: sp.csr_array, items: Side, users: Side) -> Side:
        """Return `items` fitted to `ratings`, which are all of theirs, as items × users."""
        svd = self._joined(users, items)
        svd.items[~has_entries(ratings), 1 : svd.n_factors + 2] = 0
        if ratings.nnz:
            _in_training(ratings.T.tocsr(), svd, (), self.user_gram).update_items(_STEPS)
        return Side.of_items(svd)

    def shares(
        self, ratings: np.ndarray, user: Side, rated: Side, target: np.ndarray
    ) -> np.ndarray:
        """Split one user's `p_i · target` among their ratings, one for each row of `rated`.

        At the optimum, `p_i` is a fixed matrix times the sum of each rating's residual times `q_a`.
        """
        svd = self._joined(user, rated)
        residuals = np.abs(ratings) * (
            (ratings > 0) - sigmoid(self.mean + svd.items @ svd.users[0])
        )
        block = slice(0, svd.n_factors + 1)
        ridge = np.r_[self.priors.bias, np.full(svd.n_factors, self.priors.factors)]
        curvature = np.diag(ridge) + self.priors.unrated * self.item_gram[block, block]
        return residuals * (svd.items[:, block] @ np.linalg.solve(curvature, np.r_[0, target]))

    def _joined(self, users: Side, items: Side) -> SVD:
        shape, n_factors = (len(users.biases), len(items.biases)), users.factors.shape[1]
        svd = SVD.blank(shape, n_factors, users.topics.shape[1], self.mean, self.priors)
        svd.user_bias[:, None], svd.user_factors[:], svd.taste[:] = users
        svd.item_bias[:, None], svd.item_factors[:], svd.theta[:] = items
        return svd


def _in_training(*arguments: Any) -> "LogisticSVD":
    from svd_regularizer.svd.logistic import LogisticSVD  # it loads Numba, which lists never need

    return LogisticSVD(*arguments)
