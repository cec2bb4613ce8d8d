"""The ratings' pull on the topics, from tastes learned on topics that no rating has touched."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.models.default.factors import Factors
from svd_regularizer.models.default.features import unit_rows
from svd_regularizer.svd.algebra import multiply
from svd_regularizer.svd.pull import gibbs_multiplier, pull_per_token
from svd_regularizer.threads import gram, matmul

_RATINGS_TO_TRUST_AN_ITEM, _RIDGE, _LARGEST_EXPONENT, _WORD_SHRINKAGE = 2, 1.0, 3.0, 5


class Pull(NamedTuple):
    direction: np.ndarray  # items × topics: s_a, centred under θ_a, of unit mean square
    evidence: float  # a z-score: do hidden items' ratings pull their words as the shown ones' do?
    explained: float  # the share of the hidden items' targets that topics explain


class Tastes:
    """Regresses what the SVDs know of each item on its topics.

    With `B` the regression's weights, user `i`'s taste is `l_i = l + B p_i`, and `s_a` is the
    slope in `√θ_a` of how well the tastes fit `a`'s ratings.
    """

    def __init__(self, counts: sp.csr_array, shown: Factors, ratings: sp.csr_array) -> None:
        """`shown` was fitted without the hidden items, and `ratings` has them."""
        every, lengths = shown.with_items_fitted_to(ratings), counts.sum(axis=1)
        is_shown = shown.n_item_ratings > 0
        self._shown = np.flatnonzero(is_shown & (lengths > 0))
        hidden = np.flatnonzero(~is_shown & (every.n_item_ratings > 0) & (lengths > 0))
        self._rows = np.r_[self._shown, hidden]
        self._lengths = lengths[self._rows]
        self._shown_by_word, self._hidden_counts = counts[self._shown].T.tocsr(), counts[hidden]
        self._word_scale = 1 / (counts.sum(axis=0)[:, None] + np.float32(_WORD_SHRINKAGE))

        n_ratings = np.r_[shown.n_item_ratings[self._shown], every.n_item_ratings[hidden]]
        self._trust = (n_ratings / (n_ratings + _RATINGS_TO_TRUST_AN_ITEM)).astype("f")[:, None]
        factors = np.r_[shown.choice.item_factors[self._shown], every.choice.item_factors[hidden]]
        targets = [unit_rows(self._centred(factors))]
        if shown.opinion and every.opinion:
            biases = np.r_[shown.opinion.item_bias[self._shown], every.opinion.item_bias[hidden]]
            targets.append(biases[:, None])
        self._targets = np.hstack([_unit_mean_square(self._centred(block)) for block in targets])

    def pull(self, theta: np.ndarray) -> Pull:
        """Fit the tastes on the shown items' left-out `theta`, and return the pull on them."""
        n_shown, theta = len(self._shown), theta[self._rows]
        roots = self._centred(np.sqrt(theta))
        weighted = roots[:n_shown] * self._trust[:n_shown]
        scatter = gram(weighted, roots[:n_shown]) + _RIDGE * np.eye(theta.shape[1])
        weights = np.linalg.solve(scatter, gram(weighted, self._targets[:n_shown]))
        gradient = matmul(self._targets, weights.T) - matmul(roots, weights @ weights.T)
        gradient *= self._trust
        direction = pull_per_token(gradient, theta, np.ones(len(theta)), 1.0)
        moves = direction * theta
        direction /= np.sqrt(np.vdot(direction, moves) / max(1, len(theta)) + np.float32(1e-30))
        hidden, predicted = self._targets[n_shown:], matmul(roots[n_shown:], weights)
        explained = 1 - np.square(hidden - predicted).sum() / (np.square(hidden).sum() + 1e-30)
        evidence = self._pull_agreement(moves)
        return Pull(direction[:n_shown], evidence, float(explained))

    def multiplier(self, pull: Pull, theta: np.ndarray, tau: float) -> np.ndarray:
        """Return `exp(τ s)` for the shown items and one for the rest, evened out over topics.

        Left uneven, a few topics take every text and the others starve and turn unreadable.
        """
        factors = gibbs_multiplier(pull.direction * np.float32(min(tau, 1e6)), _LARGEST_EXPONENT)
        before, lengths = theta[self._shown], self._lengths[: len(self._shown)]
        after = before * factors
        growth = (lengths / after.sum(axis=1)) @ after / (lengths @ before).clip(1e-30)
        multiplier = np.ones(theta.shape, np.float32)
        multiplier[self._shown] = factors / growth.clip(np.exp(-_LARGEST_EXPONENT))
        return multiplier

    def _pull_agreement(self, moves: np.ndarray) -> float:
        """Move each word's topics as the shown items ask, and see if the hidden items gain."""
        n_shown = len(self._shown)
        moves = moves / np.sqrt(self._lengths)[:, None]
        word_moves = multiply(self._shown_by_word, moves[:n_shown]) * self._word_scale
        return _agreement(multiply(self._hidden_counts, word_moves), moves[n_shown:])

    def _centred(self, matrix: np.ndarray) -> np.ndarray:
        parts = np.split(matrix, [len(self._shown)])
        return np.vstack([part - part.sum(axis=0) / max(1, len(part)) for part in parts])


def _agreement(left: np.ndarray, right: np.ndarray) -> float:
    """Return the z-score of the mean of the rows' dot products."""
    products = np.einsum("ij,ij->i", left, right).astype(float)
    return float(products.sum() / np.sqrt(np.square(products).sum() + 1e-300))


def _unit_mean_square(block: np.ndarray) -> np.ndarray:
    return block / np.sqrt(np.square(block).sum() / max(1, len(block)) + np.float32(1e-30))
