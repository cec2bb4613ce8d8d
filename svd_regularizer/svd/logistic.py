"""The logistic SVD with topics: `r_ia = μ + b_i + b_a + q_a·p_i + θ_a·l_i`."""

import copy
from collections.abc import Sequence

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from svd_regularizer.data.sparse import ratings_per_item, ratings_per_user
from svd_regularizer.svd.algebra import Grouping, dot_entries, multiply, solve_rows
from svd_regularizer.svd.parameters import SVD, Priors
from svd_regularizer.threads import gram, matmul

_SOLVER_STEPS = 2
# The bound is cautious. Any multiple of its step under 2 still gains, and this halves the passes.
_OVERSHOOT = np.float32(1.5)
_UNRATED_LOGIT = -3.0


class LogisticSVD(SVD):
    """An SVD in training. It changes the arrays of `start` in place.

    Training raises `R − ridge`, where `R = Σ_ratings log σ(±r_ia) − (u/2) Σ_cells (r_ia − μ)²`.
    The last sum runs over every rater and every rated item. It is there when `u`, the prior's
    `unrated`, is above zero, and makes each unrated cell a weak negative; `μ` is then fixed.

    One block of parameters moves at a time, up a quadratic that lies below the objective (the
    Jaakkola–Jordan bound). So no step can lower it, and there is no learning rate.

    Parameters
    ----------
    ratings : CSR array of shape (n_users, n_items)
        +1 for a like and −1 for a dislike.
    start : SVD
    taste_groups : sequence of integer arrays of shape (n_users,)
        `l_i` is its starting value plus one vector from each of these groupings of the users.
    """

    def __init__(
        self, ratings: sp.csr_array, start: SVD, taste_groups: Sequence[np.ndarray] = ()
    ) -> None:
        if ratings.shape != (len(start.users), len(start.items)):
            raise ValueError(f"The ratings are {ratings.shape}, which the SVD does not match.")
        super().__init__(start.users, start.items, start.mean, start.n_factors, start.priors)
        n_users, n_items = ratings.shape
        self.ratings, self._liked = ratings, (ratings.data > 0).astype(np.float32)
        self.is_rater, self.is_rated = ratings_per_user(ratings) > 0, ratings_per_item(ratings) > 0
        raters = np.repeat(np.arange(n_users), ratings_per_user(ratings))
        self._by_user = Grouping(raters, ratings.indices, (n_users, n_items))
        self._by_item = Grouping(ratings.indices, raters, (n_items, n_users))
        self._user_block = slice(0, self.n_factors + 1)
        self._item_block = slice(1, self.n_factors + 2)
        self._topic_block = slice(self.n_factors + 2, None)

        n_topics = self.theta.shape[1]
        self._taste_groups = list(taste_groups) if n_topics else []
        self.tastes = [np.zeros((g.max() + 1, n_topics), np.float32) for g in self._taste_groups]
        self._by_group = [
            Grouping(groups[raters], ratings.indices, (groups.max() + 1, n_items))
            for groups in self._taste_groups
        ]

    @classmethod
    def fresh(
        cls,
        ratings: sp.csr_array,
        priors: Priors,
        *,
        n_factors: int,
        n_topics: int = 0,
        taste_groups: Sequence[np.ndarray] = (),
        random_state: int | np.random.Generator | None = 0,
    ) -> "LogisticSVD":
        """Start from small random item factors."""
        share = ((ratings.data > 0).sum() + 1) / (ratings.nnz + 2)
        mean = _UNRATED_LOGIT if priors.unrated else float(np.log(share / (1 - share)))
        svd = cls(
            ratings, SVD.blank(ratings.shape, n_factors, n_topics, mean, priors), taste_groups
        )
        noise = np.random.default_rng(random_state).standard_normal(svd.item_factors.shape, "f")
        svd.item_factors[:] = 0.1 * noise * svd.is_rated[:, None]
        return svd

    def parameters(self) -> SVD:
        return SVD(self.users, self.items, self.mean, self.n_factors, self.priors)

    def copy(self) -> "LogisticSVD":
        """Return an SVD that trains apart from this one."""
        twin = copy.copy(self)
        twin.users, twin.items = self.users.copy(), self.items.copy()
        twin.tastes = [tastes.copy() for tastes in self.tastes]
        return twin

    def update_users(self) -> None:
        for level in range(len(self.tastes)):
            self._update_tastes(level)
        self._update_side(self.users, self._user_block, self._ridge())

    def update_items(self) -> None:
        self._update_side(self.items, self._item_block, self._ridge()[::-1])

    def _ridge(self) -> np.ndarray:
        return np.r_[self.priors.bias, np.full(self._user_block.stop - 1, self.priors.factors)]

    def run_pass(self) -> None:
        """Improve the tastes, then each user's parameters, then each item's."""
        self.update_users()
        self.update_items()
        self._pool_biases()

    def run_until_settled(self, max_passes: int = 30, tolerance: float = 2e-4) -> None:
        before = self.objective()
        for _ in range(max_passes):
            self.run_pass()
            after = self.objective()
            if after - before <= tolerance * abs(after):
                return
            before = after

    def topic_gradient(self) -> np.ndarray:
        """Return `s_a = ∂R/∂θ_a`, items × topics. It is zero for an item with no ratings."""
        residuals, _ = self._bound()
        gradient = multiply(self._by_item.arrange(residuals), self.taste)
        return gradient + self._unrated_gradient(self.items, self._topic_block)[0]

    def objective(self) -> float:
        """Return `R` less the ridge penalties."""
        value = -np.logaddexp(0, -self.ratings.data * self._logits()).sum(dtype=np.float64)
        if self.priors.unrated:
            users, items = self.users[self.is_rater], self.items[self.is_rated]
            value -= self.priors.unrated / 2 * np.vdot(gram(users, users), gram(items, items))
        penalised = [
            (self.priors.bias, [self.user_bias, self.item_bias]),
            (self.priors.factors, [self.user_factors, self.item_factors]),
            (self.priors.taste, self.tastes),
        ]
        for ridge, arrays in penalised:
            value -= ridge / 2 * sum(np.square(a).sum(dtype=np.float64) for a in arrays)
        return float(value)

    def _logits(self) -> np.ndarray:
        return dot_entries(self.ratings, self.users, self.items) + np.float32(self.mean)

    def _bound(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the slope and curvature, at each rating, of the quadratic below `log σ`."""
        logits = self._logits()
        size = np.maximum(np.abs(logits), np.float32(1e-3))
        return self._liked - expit(logits), np.tanh(size / 2) / (2 * size)

    def _unrated_gradient(self, side: np.ndarray, block: slice) -> tuple[np.ndarray, np.ndarray]:
        """Return the all-cells sum's gradient in `side[:, block]`, and its Gram matrix."""
        other, in_sum, is_active = self.items, self.is_rated, self.is_rater
        if side is self.items:
            other, in_sum, is_active = self.users, self.is_rater, self.is_rated
        other = other if in_sum.all() else other[in_sum]
        products = gram(other, other[:, block])
        if not self.priors.unrated:
            return np.zeros_like(side[:, block]), products[block]
        gradient = matmul(side, -self.priors.unrated * products)
        gradient[~is_active] = 0
        return gradient, products[block]

    def _update_side(self, side: np.ndarray, block: slice, ridge: np.ndarray) -> None:
        grouping, other = self._by_user, self.items
        if side is self.items:
            grouping, other = self._by_item, self.users
        gradient, products = self._unrated_gradient(side, block)
        gradient -= side[:, block] * ridge.astype(np.float32)
        residuals, curvatures = self._bound()
        side[:, block] += _OVERSHOOT * solve_rows(
            grouping.arrange(residuals),
            grouping.arrange(curvatures),
            other[:, block],
            gradient=gradient,
            ridge=ridge,
            gram=products,
            gram_weights=np.full(len(side), self.priors.unrated),
            n_steps=_SOLVER_STEPS,
        )

    def _update_tastes(self, level: int) -> None:
        groups, tastes = self._taste_groups[level], self.tastes[level]
        raters = np.flatnonzero(self.is_rater)
        members = sp.csr_array(
            (np.ones(len(raters), np.float32), (groups[raters], raters)),
            shape=(len(tastes), len(groups)),
        )
        gradient, products = self._unrated_gradient(self.users, self._topic_block)
        residuals, curvatures = self._bound()
        change = solve_rows(
            self._by_group[level].arrange(residuals),
            self._by_group[level].arrange(curvatures),
            self.theta,
            gradient=multiply(members, gradient) - np.float32(self.priors.taste) * tastes,
            ridge=np.full(tastes.shape[1], self.priors.taste),
            gram=products,
            gram_weights=self.priors.unrated * np.diff(members.indptr),
            n_steps=_SOLVER_STEPS,
        )
        tastes += change
        self.taste[:] += change[groups]

    def _pool_biases(self) -> None:
        """Move what the biases have in common into `μ` and the shared taste.

        No `r_ia` changes and the ridge falls. Block steps alone take many passes to find this.
        """
        priors = self.priors
        if not priors.unrated:
            for bias, is_active in (
                (self.user_bias, self.is_rater),
                (self.item_bias, self.is_rated),
            ):
                shift = bias[is_active].mean()
                bias[is_active] -= shift
                self.mean += float(shift)
        if self.tastes and len(self.tastes[0]) == 1:
            theta, shared = self.theta[self.is_rated], self.tastes[0][0]
            change = np.linalg.solve(
                priors.bias * gram(theta, theta) + priors.taste * np.eye(len(shared)),
                priors.bias * (self.item_bias[self.is_rated] @ theta) - priors.taste * shared,
            ).astype(np.float32)
            self.item_bias[self.is_rated] -= theta @ change
            shared += change
            self.taste[:] += change
