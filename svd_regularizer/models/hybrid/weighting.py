"""Fitting the terms' weights on ratings that the terms have not seen."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import Bounds, minimize

from lda_baseline.runtime.simd import LANES
from lda_baseline.runtime.threads import map_tasks
from svd_regularizer.models.hybrid import kernels
from svd_regularizer.models.hybrid.samples import Sample
from svd_regularizer.models.query import Formula
from svd_regularizer.models.weights import Weights, knot_shares

# Prior spreads: of a weight about its prior, of its step from knot to knot, and of the log of its
# factor for a user's situation.
_SPREAD, _STEP_SPREAD, _SITUATION_SPREAD = 0.4, 0.4, 0.5
_HEAD_CHANCE = 0.005  # about that of an item at the foot of a short list
# The share of its prior that a weight of topics or words keeps. Validation meets no word that is
# new since the fit. At zero such words would link nothing, and no explanation could name a topic.
_LEAST_TEXT_WEIGHT = 0.1
_MOST_STEPS, _N_SHARDS, _PAIRS_FOR_CURVATURE = 30, 4, 50_000


class Loss:
    """Minus the log likelihood of some samples: a softmax in each group, or log loss on pairs."""

    def __init__(self, samples: Sequence[Sample]) -> None:
        self._n_columns = samples[0].values.shape[2]
        self._padding = np.eye(self._n_columns, -(-self._n_columns // LANES) * LANES)
        self._knot_shares = knot_shares()
        _, knots, situations, targets, offsets = zip(*samples, strict=True)
        self._situations = np.concatenate(situations, dtype=np.float32)
        self._targets = np.concatenate(targets, dtype=np.float32)
        self._offsets = np.concatenate(offsets, dtype=np.float32)
        n_groups, n_candidates = self._targets.shape
        self._sizes = np.ones((n_groups, 1), np.float32)  # how much each group counts
        self._groups = np.arange(n_groups, dtype=np.uint32).repeat(n_candidates)
        self._knots = np.concatenate(knots).astype(np.uint32).ravel()
        self._values = np.zeros((len(self._knots), self._padding.shape[1]), np.float32)
        flat = [sample.values.reshape(-1, self._n_columns) for sample in samples]
        np.concatenate(flat, out=self._values[:, : self._n_columns])

    def at(self, weights: Weights) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the loss, and its slopes in `weights.by_item` and `weights.by_user`."""
        pairs = self._pairs(weights)
        loss, expected = self._expected(pairs)
        by_user, by_item = pairs[-2:]
        user_slopes, item_slopes = np.zeros_like(by_user), np.zeros_like(by_item)
        kernels.weight_slopes(*pairs, (expected - self._targets).ravel(), user_slopes, item_slopes)
        by_knot, by_situation = self._knot_shares.T @ item_slopes, user_slopes * by_user
        return loss, by_knot @ self._padding.T, self._situations.T @ by_situation @ self._padding.T

    def favour_the_head(self, weights: Weights) -> None:
        """Count each candidate by how near the top of its list these weights put it.

        Most likes fall in the long tail, which no list shows. The new counts do not depend on
        which candidate was liked, so the fit still estimates a rate.
        """
        scores, normalisers = self._scores(self._pairs(weights))
        chances = _exp((scores - self._offsets - normalisers).clip(max=0))
        counts = chances / (chances + np.float32(_HEAD_CHANCE))
        self._offsets += np.log(counts)
        self._targets *= counts
        self._targets /= self._targets.sum(axis=1).mean()
        self._sizes = self._targets.sum(axis=1, keepdims=True)

    def curvatures(self, weights: Weights) -> tuple[np.ndarray, np.ndarray]:
        """Return rough second derivatives in `by_item` and `by_user`, from some of the groups."""
        shape, step = self._targets.shape, -(-self._targets.size // _PAIRS_FOR_CURVATURE)
        chances = ((self._expected(self._pairs(weights))[1] + self._targets) / 2)[::step]
        values = self._values.reshape(*shape, -1)[::step][..., : self._n_columns]
        if shape[1] > 1:
            values = (
                values - np.einsum("gc,gck->gk", chances / self._sizes[::step], values)[:, None]
            )
        else:
            chances *= 1 - chances
        squares = step * chances[..., None] * values**2
        shares = self._knot_shares[self._knots.reshape(shape)[::step].ravel()]
        by_situation = (self._situations[::step] ** 2).T @ squares.sum(axis=1)
        by_knot = shares.T @ squares.reshape(-1, self._n_columns)
        return by_knot, by_situation * np.square(weights.by_item).mean(axis=0)

    def _pairs(self, weights: Weights) -> tuple[np.ndarray, ...]:
        by_user = np.exp(self._situations @ (weights.by_user @ self._padding).astype(np.float32))
        by_item = (self._knot_shares @ weights.by_item @ self._padding).astype(np.float32)
        return self._values, self._groups, self._knots, by_user, by_item

    def _scores(self, pairs: tuple[np.ndarray, ...]) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores with their offsets, and the log of each group's normaliser."""
        scores = np.empty(self._targets.shape, np.float32)
        kernels.weigh_terms(*pairs, scores.ravel())
        scores += self._offsets
        if np.size(scores, 1) == 1:
            return scores, scores.clip(0) + np.log(1 + _exp(-np.abs(scores)))
        peaks = scores.max(axis=1, keepdims=True)
        return scores, peaks + np.log(_exp(scores - peaks).sum(axis=1, keepdims=True))

    def _expected(self, pairs: tuple[np.ndarray, ...]) -> tuple[float, np.ndarray]:
        """Return the loss, and the likes that each candidate is expected to get."""
        scores, normalisers = self._scores(pairs)
        loss = (self._sizes * normalisers).sum(dtype=float) - (self._targets * scores).sum(
            dtype=float
        )
        return loss, self._sizes * _exp(scores - normalisers)


def _exp(logs: np.ndarray) -> np.ndarray:
    return np.exp(logs.clip(-40))  # subnormal numbers would be slow


def fit_weights(formula: Formula, samples: list[Sample], for_the_head: bool = False) -> Weights:
    """Minimise the samples' loss, plus a penalty on leaving the formula's own weights.

    A weight that is not signed stays at 0 or above. Overlapping terms can fit as well with one
    reversed, which would make a false reason, or let a like lower a score.
    """
    if not samples:
        return formula.weights
    shards = [samples[first::_N_SHARDS] for first in range(min(_N_SHARDS, len(samples)))]
    losses = map_tasks(Loss, shards)
    weights = _minimise(formula, losses, formula.weights)
    if for_the_head:
        map_tasks(lambda loss: loss.favour_the_head(weights), losses)
    return _minimise(formula, losses, weights)


def _minimise(formula: Formula, losses: list[Loss], start: Weights) -> Weights:
    prior, n_knots = formula.weights, len(start.by_item)
    steps = np.diff(np.eye(n_knots), axis=0)
    precision = np.eye(n_knots) / (n_knots * _SPREAD**2) + steps.T @ steps / _STEP_SPREAD**2
    # A large prior marks a term of small values, whose weight is as uncertain as it is large.
    # A signed term is an intercept: a base rate far from even is no less sure, in any situation.
    is_signed, magnitudes = formula.flags("is_signed"), np.abs(prior.by_item[0])
    sizes = np.where(is_signed, 1, np.maximum(1, magnitudes / (2 * _SPREAD)))
    user_spreads = _SITUATION_SPREAD / np.where(is_signed, np.maximum(1, magnitudes), 1)

    is_uniform = formula.flags("is_uniform")

    def tied(by_knot: np.ndarray) -> np.ndarray:
        """A uniform weight moves by the mean of its knots' parameters."""
        return np.where(is_uniform, by_knot.mean(axis=0), by_knot)

    # L-BFGS needs parameters of like scale, so each is measured in its own standard error.
    curvatures = map_tasks(lambda loss: loss.curvatures(start), losses)
    by_knot, by_situation = (np.sum(parts, axis=0) for parts in zip(*curvatures, strict=True))
    by_knot = tied(by_knot + precision.diagonal()[:, None] / sizes**2)
    errors = np.vstack([by_knot, by_situation + user_spreads**-2]) ** -0.5

    def weights_at(parameters: np.ndarray) -> Weights:
        moves = parameters.reshape(errors.shape) * errors
        return Weights(prior.by_item + tied(moves[:n_knots]), moves[n_knots:])

    def penalised_loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        weights = weights_at(parameters)
        results = map_tasks(lambda loss: loss.at(weights), losses)
        loss, item_slopes, user_slopes = (sum(parts) for parts in zip(*results, strict=True))
        moves = weights.by_item - prior.by_item
        item_pull, user_pull = precision @ moves / sizes**2, weights.by_user / user_spreads**2
        loss += (np.vdot(moves, item_pull) + np.vdot(weights.by_user, user_pull)) / 2
        return loss, (
            np.vstack([tied(item_slopes + item_pull), user_slopes + user_pull]) * errors
        ).ravel()

    farthest = np.full(prior.by_user.shape, 6 * _SITUATION_SPREAD)  # so that no step overflows
    least = prior.by_item * _LEAST_TEXT_WEIGHT * np.isin(formula.flags("kind"), ("topic", "word"))
    lowest = np.vstack([np.where(is_signed, -np.inf, least - prior.by_item), -farthest])
    highest = np.vstack([np.full(prior.by_item.shape, np.inf), farthest])
    bounds = Bounds((lowest / errors).ravel(), (highest / errors).ravel())
    options = {"maxiter": _MOST_STEPS, "maxcor": 20}
    first = np.vstack([start.by_item - prior.by_item, start.by_user]) / errors
    found = minimize(penalised_loss, first.ravel(), jac=True, bounds=bounds, options=options)
    return weights_at(found.x)
