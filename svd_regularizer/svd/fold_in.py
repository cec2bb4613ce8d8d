"""Fitting a few users or items to their ratings, with the other side held fixed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import run_over_rows, using_threads
from svd_regularizer.data.saved import Saved
from svd_regularizer.svd.algebra import check_shape, layout, sigmoid
from svd_regularizer.svd.parameters import SVD, Priors, gram_of_rows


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

        The result is the optimum of training's objective, from any start; a near one saves steps.
        With `tastes`, each of them also gets a taste of their own on top of the one they have.
        """
        return self._fit("users", ratings, users, items, tastes)

    def items(self, ratings: sp.csr_array, items: Side, users: Side) -> Side:
        """Return `items` fitted to `ratings`, which are all of theirs, as items × users."""
        return self._fit("items", ratings, items, users, False)

    def shares(
        self, ratings: np.ndarray, user: Side, rated: Side, targets: np.ndarray
    ) -> np.ndarray:
        """Split one user's `p_i · target` among their ratings, one for each row of `rated`.

        At the optimum, `p_i` is a fixed matrix times the sum of each rating's residual times `q_a`.
        So the shares add up to the product, with two exceptions. The pull on unrated cells, if
        there is one, also moves `p_i` against the items' biases and the user's taste, and that part
        belongs to no rating. And `user` may be off the optimum, if the items have moved since.

        Parameters
        ----------
        targets : array of shape (n_targets, n_factors)

        Returns
        -------
        array of shape (n_ratings, n_targets)
        """
        logits = rated.factors @ user.factors[0] + rated.topics @ user.topics[0]
        logits += rated.biases[:, 0] + (user.biases[0, 0] + self.mean)
        residuals = np.abs(ratings) * ((ratings > 0) - sigmoid(logits))
        inverse = self._penalty("users", user.factors.shape[1], False).inverse
        moves = inverse[:, 1:] @ targets.T  # of each product, for a unit of slope in `b_i` or `p_i`
        return residuals[:, None] * (moves[0] + rated.factors @ moves[1:])

    def _fit(
        self, side: str, ratings: sp.csr_array, start: Side, partners: Side, fits_topics: bool
    ) -> Side:
        from svd_regularizer.svd import fold_in_kernels  # it loads Numba, which lists never need

        n_rows, n_factors = start.factors.shape
        n_topics = len(self.item_gram) - n_factors - 2
        check_shape(ratings, n_rows, len(partners.factors))
        for rows in start, partners:
            for part, width in zip(rows, (1, n_factors, n_topics), strict=True):
                check_shape(part, len(rows.factors), width)
        fitted = tuple(np.array(part, np.float32, order="C") for part in start)
        held = tuple(np.ascontiguousarray(part, np.float32) for part in partners)
        penalty = self._penalty(side, n_factors, fits_topics).packed
        values = np.ascontiguousarray(ratings.data, np.float32)
        problem = values, float(self.mean), fitted, held, penalty, bool(fits_topics)

        def fit(first: int, last: int, indptr: np.ndarray, columns: np.ndarray) -> None:
            longest = int((indptr[first + 1 : last + 1] - indptr[first:last]).max(initial=0))
            scratch = fold_in_kernels.scratch_for_fit(longest, penalty)
            fold_in_kernels.fit_rows(first, last, indptr, columns, *problem, *scratch)

        run_over_rows(fit, *layout(ratings))
        return Side(*fitted)

    def _penalty(self, side: str, n_factors: int, fits_topics: bool) -> "_Penalty":
        key = side, n_factors, fits_topics
        if key not in self._penalties:
            factors = np.arange(1, n_factors + 1)
            topics = np.arange(n_factors + 2, len(self.item_gram))
            if side == "users":
                gram, order = self.item_gram, np.r_[0, factors, topics, n_factors + 1]
            else:
                gram, order = self.user_gram, np.r_[n_factors + 1, factors, topics, 0]
            ridge = self.priors.ridge(n_factors, len(topics) if fits_topics else 0)
            self._penalties[key] = _Penalty(ridge, self.priors.unrated * gram[np.ix_(order, order)])
        return self._penalties[key]

    @cached_property
    def _penalties(self) -> dict[tuple[str, int, bool], "_Penalty"]:
        """A cache. It is no field, so that it is neither saved nor compared."""
        return {}


class _Penalty:
    """The part of a row's objective that is the same for all rows: the ridge and the all-cells sum.

    A row here is `[bias, factors, topics, 1]` on either side, so its unknowns come first. `ridge`
    has an entry for each unknown, and `pull` is the Gram matrix in this order times `unrated`.
    """

    def __init__(self, ridge: np.ndarray, pull: np.ndarray) -> None:
        self._ridge, self._pull = ridge, pull
        with using_threads(1):  # LAPACK's last digits may depend on its threads
            inverse = np.linalg.inv(np.diag(ridge) + pull[: len(ridge), : len(ridge)])
        self.inverse = inverse.astype(np.float32)

    @cached_property
    def packed(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        from svd_regularizer.svd import fold_in_kernels

        return fold_in_kernels.pack_penalty(self._ridge, self._pull, self.inverse)
