"""The logistic SVD with topics: `r_ia = μ + b_i + b_a + q_a·p_i + θ_a·l_i`."""

import copy
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import gram, map_tasks, matmul, sparse_blocks
from svd_regularizer.data.sparse import ratings_per_item, ratings_per_user, with_values
from svd_regularizer.svd.algebra import dot_entries, multiply, multiply_transposed
from svd_regularizer.svd.newton import Grouping, RowSolver
from svd_regularizer.svd.parameters import SVD, Priors, gram_of_rows

_SOLVER_STEPS = 2
# The bound is cautious. Any multiple of its step under 2 still gains, and this halves the passes.
_OVERSHOOT = np.float32(1.5)
_UNRATED_LOGIT = -3.0

Blocks = list[tuple[np.ndarray, sp.csr_array]]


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
        Above zero for a like and below for a dislike. The size weighs the rating's term in `R`.
    start : SVD
    taste_groups : sequence of integer arrays of shape (n_users,)
        `l_i` is its starting value plus one vector from each of these groupings of the users.
    """

    def __init__(
        self,
        ratings: sp.csr_array,
        start: SVD,
        taste_groups: Sequence[np.ndarray] = (),
    ) -> None:
        if ratings.shape != (len(start.users), len(start.items)):
            raise ValueError(f"The ratings are {ratings.shape}, which the SVD does not match.")
        super().__init__(start.users, start.items, start.mean, start.n_factors, start.priors)
        self.ratings = ratings
        self.is_rater, self.is_rated = ratings_per_user(ratings) > 0, ratings_per_item(ratings) > 0
        self._user_block = slice(0, self.n_factors + 1)
        self._item_block = slice(1, self.n_factors + 2)
        self._topic_block = slice(self.n_factors + 2, None)

        n_topics = self.theta.shape[1]
        self._taste_groups = list(taste_groups) if n_topics else []
        self.tastes = [np.zeros((g.max() + 1, n_topics), np.float32) for g in self._taste_groups]
        sizes, n_items = ratings_per_user(ratings), len(self.items)
        self._by_group = [
            Grouping(groups.repeat(sizes), ratings.indices, (groups.max() + 1, n_items))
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
        np.multiply(noise, np.float32(0.1) * svd.is_rated[:, None], out=svd.item_factors)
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
        ridge = self.priors.ridge(self.n_factors)
        self._update_side(self.users, self._by_user, self._user_block, ridge)

    def update_items(self) -> None:
        ridge = self.priors.ridge(self.n_factors)[::-1]  # an item's bias follows its factors
        self._update_side(self.items, self._by_item, self._item_block, ridge)

    @cached_property
    def _by_user(self) -> Blocks:
        return _blocks(self.ratings)

    @cached_property
    def _by_item(self) -> Blocks:
        return _blocks(self.ratings.T.tocsr())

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
        residuals, _ = _bound(self.ratings, self._logits())
        gradient = multiply_transposed(with_values(self.ratings, residuals), self.taste)
        return gradient + self._unrated_gradient(self.items, self.is_rated)[0]

    def objective(self) -> float:
        """Return `R` less the ridge penalties."""
        losses = np.logaddexp(0, -np.sign(self.ratings.data) * self._logits())
        value = -(np.abs(self.ratings.data) * losses).sum(dtype=np.float64)
        if self.priors.unrated:
            grams = self._gram_against(self.users), self._gram_against(self.items)
            value -= self.priors.unrated / 2 * np.vdot(*grams)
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

    def _gram_against(self, side: np.ndarray) -> np.ndarray:
        """Return the Gram matrix of the other side's rows in the all-cells sum."""
        if not self.priors.unrated:
            return np.zeros((side.shape[1], side.shape[1]))
        if side is self.users:
            return gram_of_rows(self.items, self.is_rated)
        return gram_of_rows(self.users, self.is_rater)

    def _unrated_gradient(
        self, side: np.ndarray, is_active: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the all-cells sum's gradient in the side's topic columns, and its Gram matrix."""
        products = self._gram_against(side)[:, self._topic_block]
        gradient = matmul(side, -self.priors.unrated * products)
        gradient[~is_active] = 0
        return gradient, products[self._topic_block]

    def _update_side(
        self, side: np.ndarray, blocks: Blocks, columns: slice, ridge: np.ndarray
    ) -> None:
        other = self.items if side is self.users else self.users
        products, unrated = self._gram_against(side)[:, columns], self.priors.unrated
        solver = RowSolver(other[:, columns], ridge, products[columns])
        penalties = -unrated * products
        penalties[columns] -= np.diag(ridge)
        to_gradient = (penalties @ solver.basis).astype(np.float32)

        def improve(block: tuple[np.ndarray, sp.csr_array]) -> None:
            rows, ratings = block
            own, weights = side[rows], np.full(len(rows), unrated)
            logits = dot_entries(ratings, own, other) + np.float32(self.mean)
            residuals, curvatures = _bound(ratings, logits)
            system = with_values(ratings, residuals), curvatures, own @ to_gradient, weights
            own[:, columns] += _OVERSHOOT * solver.solve(*system, _SOLVER_STEPS)
            side[rows] = own

        map_tasks(improve, blocks)

    def _update_tastes(self, level: int) -> None:
        groups, tastes = self._taste_groups[level], self.tastes[level]
        raters = np.flatnonzero(self.is_rater)
        members = sp.csr_array(
            (np.ones(len(raters), np.float32), (groups[raters], raters)),
            shape=(len(tastes), len(groups)),
        )
        gradient, products = self._unrated_gradient(self.users, self.is_rater)
        gradient = multiply(members, gradient) - np.float32(self.priors.taste) * tastes
        solver = RowSolver(self.theta, np.full(tastes.shape[1], self.priors.taste), products)
        grouping, weights = self._by_group[level], self.priors.unrated * np.diff(members.indptr)
        residuals, curvatures = map(grouping.arrange, _bound(self.ratings, self._logits()))

        def solve(rows: slice) -> np.ndarray:
            system = residuals[rows], curvatures[rows].data, gradient[rows] @ solver.basis
            return solver.solve(*system, weights[rows], _SOLVER_STEPS)

        change = np.vstack(map_tasks(solve, sparse_blocks(residuals.indptr)))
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


def _blocks(ratings: sp.csr_array) -> Blocks:
    """Return the rows that have ratings, with those ratings, in blocks of about equal work."""
    rows = np.flatnonzero(np.diff(ratings.indptr))
    blocks = sparse_blocks(np.r_[0, ratings.indptr[rows + 1]])
    return [(rows[block], ratings[rows[block]]) for block in blocks]


def _bound(ratings: sp.csr_array, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the slope and curvature, at each rating, of the quadratic below `log σ`."""
    half = np.where(logits == 0, np.float32(1e-12), logits / 2)
    leaning = np.abs(ratings.data) * np.tanh(half)  # the weight times 2σ − 1
    return (ratings.data - leaning) / 2, leaning / (4 * half)
