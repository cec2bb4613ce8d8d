"""Fitting the terms' weights on ratings that the terms have not seen."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize

from lda_baseline.runtime.simd import LANES
from lda_baseline.runtime.threads import map_tasks
from svd_regularizer.models.default import kernels
from svd_regularizer.models.default.terms import KNOTS, WORDS, Weights, knot_shares
from svd_regularizer.models.default.vectors import ItemVectors, UserVectors
from svd_regularizer.models.scores import WordScores
from svd_regularizer.svd.algebra import Pairs, dot_entries

Loss = Callable[[np.ndarray], tuple[float, np.ndarray]]
Vectors = tuple[UserVectors, ItemVectors, sp.csr_array]  # and every item's words

_MOST_STEPS, _REVERSAL_PENALTY = 50, 100
_ANCHOR = 3  # the knot at which a line takes its level


class Spreads(NamedTuple):
    """Prior spreads, for terms scaled to a mean square of one."""

    level: float  # of a weight, and of its step from no ratings of an item to one
    item_step: float  # between an item's later knots
    new_user_step: float
    user_step: float


LIKE_SPREADS, LIST_SPREADS = Spreads(0.2, 0.05, 1.0, 0.07), Spreads(0.5, 0.25, 1.0, 0.1)


class Sample(NamedTuple):
    """Pairs of a user and an item, and a loss that gives its value and slopes in their scores."""

    values: np.ndarray  # pairs × terms, padded to one vector
    users: np.ndarray  # each pair's row of `user_shares`
    items: np.ndarray
    user_shares: np.ndarray  # distinct numbers of ratings × knots
    item_shares: np.ndarray
    loss: Loss

    @classmethod
    def of(
        cls, weights: Weights, vectors: Vectors, users: np.ndarray, items: np.ndarray, loss: Loss
    ) -> "Sample":
        """`users` and `items` are places among those of `vectors`."""
        for_users, for_items, words = vectors
        pairs = Pairs(users, items, len(for_users.rows), len(for_items.rows))
        values = np.zeros((len(users), LANES), np.float32)
        for k, term in enumerate(weights.terms):
            if term.item == WORDS:
                history, ones = for_users.histories[term.user], np.ones(len(for_items.rows), "f")
                values[:, k] = WordScores(history, words, ones, words[for_items.rows]).of_pairs(
                    pairs
                )
            else:
                sides = for_users.named[term.user][pairs.rows], for_items.named[term.item]
                values[:, k] = pairs.in_order(dot_entries(pairs.pattern, *sides))
        user_counts, user_rows = np.unique(for_users.n_ratings, return_inverse=True)
        item_counts, item_rows = np.unique(for_items.n_ratings, return_inverse=True)
        rows = user_rows[users].astype(np.uint32), item_rows[items].astype(np.uint32)
        return cls(values, *rows, knot_shares(user_counts), knot_shares(item_counts), loss)

    def evaluate(self, weights: Weights) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the loss, and its slopes in `weights.by_item` and `weights.by_user`."""
        padding = np.eye(len(weights.terms), LANES)
        by_user = self.user_shares @ (weights.by_user @ padding).astype(np.float32)
        by_item = self.item_shares @ (weights.by_item @ padding).astype(np.float32)
        pairs = self.values, self.users, self.items, by_user, by_item
        scores = np.empty(len(self.values), np.float32)
        kernels.weigh_terms(*pairs, scores)
        loss, slopes = self.loss(scores)
        user_slopes, item_slopes = np.zeros_like(by_user), np.zeros_like(by_item)
        kernels.weight_slopes(*pairs, slopes, user_slopes, item_slopes)
        by_knot = self.item_shares.T @ item_slopes, self.user_shares.T @ user_slopes
        return loss, by_knot[0] @ padding.T, by_knot[1] @ padding.T


def fit_weights(prior: Weights, samples: Sequence[Sample], spreads: Spreads) -> Weights:
    """Minimise the samples' loss plus a penalty on leaving `prior` and on steps in the lines."""
    terms, sizes = prior.terms, _term_sizes(samples)[: len(prior.terms)]
    _, line_of_term = np.unique([term.user for term in terms], return_inverse=True)
    to_terms = np.eye(line_of_term.max() + 1)[line_of_term].T
    # A line is its level plus steps away from the anchor, so the penalty is a plain sum of squares.
    knot, step = np.ogrid[: len(KNOTS), : len(KNOTS) - 1]
    steps = np.where(step < _ANCHOR, knot <= step, knot > step)
    later = np.ones(len(KNOTS) - 2)
    item_steps = steps * np.r_[spreads.level, spreads.item_step * later]
    item_basis = np.c_[np.full(len(KNOTS), spreads.level), item_steps]
    user_basis = steps * np.r_[spreads.new_user_step, spreads.user_step * later]
    n_for_items = item_basis.shape[1] * len(terms)

    def weights_at(parameters: np.ndarray) -> Weights:
        for_items = item_basis @ parameters[:n_for_items].reshape(-1, len(terms))
        for_users = user_basis @ parameters[n_for_items:].reshape(-1, len(to_terms))
        return Weights(terms, prior.by_item + for_items / sizes, 1 + for_users @ to_terms)

    def penalised_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(parameters)
        results = map_tasks(lambda sample: sample.evaluate(weights), samples)
        loss, item_slopes, user_slopes = (sum(parts) for parts in zip(*results, strict=True))
        # Overlapping terms can fit as well with one reversed, which would make a false reason.
        reversed_part = np.minimum(weights.by_item * sizes, 0) * (prior.by_item > 0)
        loss += _REVERSAL_PENALTY * np.square(reversed_part).sum() / 2
        item_slopes += _REVERSAL_PENALTY * reversed_part * sizes
        slopes = item_basis.T @ item_slopes / sizes, user_basis.T @ user_slopes @ to_terms.T
        gradient = np.concatenate([part.ravel() for part in slopes])
        return loss + parameters @ parameters / 2, gradient + parameters

    start = np.zeros(n_for_items + user_basis.shape[1] * len(to_terms))
    options = {"maxiter": _MOST_STEPS, "maxcor": _MOST_STEPS}
    return weights_at(
        minimize(penalised_loss, start, jac=True, method="L-BFGS-B", options=options).x
    )


def _term_sizes(samples: Sequence[Sample]) -> np.ndarray:
    """Return each term's root mean square where it is not zero, as some are for new items."""
    squares = sum(np.einsum("pk,pk->k", sample.values, sample.values) for sample in samples)
    n_pairs = sum(np.count_nonzero(sample.values, axis=0) for sample in samples)
    # A term that is only rounding error must not be blown up into a signal.
    return np.sqrt(squares / np.maximum(n_pairs, 1)).clip(1e-3)
