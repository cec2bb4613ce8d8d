"""The ratings' pull on the topics, from tastes learned on topics that no rating has touched."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import fill_rows, map_row_blocks, matmul, sum_rows
from svd_regularizer.data.sparse import has_entries, ratings_per_item
from svd_regularizer.models.hybrid.factors import Factors
from svd_regularizer.models.hybrid.features import unit_rows
from svd_regularizer.svd.algebra import multiply, multiply_transposed
from svd_regularizer.svd.pull import gibbs_multiplier, pull_per_token

_RATINGS_TO_TRUST_AN_ITEM, _RIDGE, _LARGEST_EXPONENT, _WORD_SHRINKAGE = 2, 1.0, 3.0, 5
_HIDDEN_SHARE, _MOST_HIDDEN = 0.15, 20_000


class Pull(NamedTuple):
    direction: np.ndarray  # items × topics: s_a, centred under θ_a, of unit mean square
    evidence: float  # a z-score: do hidden items' ratings pull their words as the shown ones' do?
    explained: float  # the share of the hidden items' targets that topics explain


class Tastes:
    """Regresses what the SVDs know of each item on its topics.

    With `B` the regression's weights, user `i`'s taste is `l_i = l + B p_i`, and `s_a` is the
    slope in `√θ_a` of how well the tastes fit `a`'s ratings.
    """

    def __init__(
        self,
        counts: sp.csr_array,
        factors: Factors,
        ratings: sp.csr_array,
        rng: np.random.Generator,
    ) -> None:
        """Some rated items are hidden from the tastes and never pulled, to test the pull on."""
        n_ratings = ratings_per_item(ratings)
        is_usable = (n_ratings > 0) & has_entries(counts)
        share = min(_HIDDEN_SHARE, _MOST_HIDDEN / max(1, is_usable.sum()))
        is_hidden = rng.random(len(n_ratings)) < share
        self._shown = _Items(counts, factors, n_ratings, is_usable & ~is_hidden)
        self._hidden = _Items(counts, factors, n_ratings, is_usable & is_hidden)
        n_items = max(1, len(self._shown.rows) + len(self._hidden.rows))
        n_factors = factors.implicit.items.factors.shape[1]
        for block in slice(0, n_factors), slice(n_factors, None):
            targets = [items.targets[:, block] for items in (self._shown, self._hidden)]
            size = np.sqrt(
                sum(np.einsum("ij,ij->i", t, t).sum() for t in targets) / n_items + 1e-30
            )
            for part in targets:
                part /= size
        self._word_scale = 1 / (counts.sum(axis=0)[:, None] + np.float32(_WORD_SHRINKAGE))

    def pull(self, theta: np.ndarray) -> Pull:
        """Fit the tastes on the shown items' left-out `theta`, and return the pull on them."""
        shown, hidden, n_topics = self._shown, self._hidden, theta.shape[1]
        roots, hidden_roots = shown.centred_roots(theta), hidden.centred_roots(theta)

        def products(rows: slice) -> np.ndarray:
            weighted = (roots[rows] * shown.trust[rows]).T
            return np.hstack([weighted @ roots[rows], weighted @ shown.targets[rows]])

        scatter, cross = np.hsplit(sum_rows(products, len(roots)), [n_topics])
        weights = np.linalg.solve(scatter + _RIDGE * np.eye(n_topics), cross).astype(np.float32)
        misses = hidden.targets - matmul(hidden_roots, weights)
        explained = 1 - np.vdot(misses, misses) / (np.vdot(hidden.targets, hidden.targets) + 1e-30)
        moves, size = shown.turn_into_slopes(roots, theta, weights)
        hidden_moves, hidden_size = hidden.turn_into_slopes(hidden_roots, theta, weights)
        roots /= np.float32(
            np.sqrt((size + hidden_size) / max(1, len(roots) + len(misses)) + 1e-30)
        )
        # Move each word's topics as the shown items ask, and see if the hidden items gain.
        word_moves = multiply_transposed(shown.counts, moves) * self._word_scale
        evidence = _agreement(multiply(hidden.counts, word_moves), hidden_moves)
        return Pull(roots, evidence, float(explained))

    def multiplier(self, pull: Pull, theta: np.ndarray, tau: float) -> np.ndarray:
        """Return `exp(τ s)` for the shown items and one for the rest, evened out over topics.

        Left uneven, a few topics take every text and the others starve and turn unreadable.
        """
        shown, strength = self._shown, np.float32(min(tau, 1e6))
        multiplier = np.ones(theta.shape, np.float32)

        def masses(block: slice) -> np.ndarray:
            factors = gibbs_multiplier(pull.direction[block] * strength, _LARGEST_EXPONENT)
            before, lengths = theta[shown.rows[block]], shown.lengths[block]
            multiplier[shown.rows[block]], after = factors, before * factors
            return np.stack([lengths @ before, (lengths / after.sum(axis=1)) @ after])

        before, after = sum_rows(masses, len(shown.rows))
        growth = (after / before.clip(1e-30)).clip(np.exp(-_LARGEST_EXPONENT)).astype(np.float32)

        def even_out(block: slice) -> None:
            multiplier[shown.rows[block]] /= growth

        map_row_blocks(even_out, len(shown.rows))
        return multiplier


class _Items:
    """The shown or the hidden items that have words, with their centred targets."""

    def __init__(
        self, counts: sp.csr_array, factors: Factors, n_ratings: np.ndarray, is_member: np.ndarray
    ) -> None:
        self.rows = rows = np.flatnonzero(is_member)
        self.counts, n_ratings = counts[rows], n_ratings[rows]
        self.lengths = self.counts.sum(axis=1)
        self.trust = (n_ratings / (n_ratings + _RATINGS_TO_TRUST_AN_ITEM)).astype("f")[:, None]
        self.targets = _centre(unit_rows(_centre(factors.implicit.items.factors[rows])))
        if factors.explicit:
            self.targets = np.hstack([self.targets, _centre(factors.explicit.items.biases[rows])])

    def centred_roots(self, theta: np.ndarray) -> np.ndarray:
        shape = len(self.rows), theta.shape[1]
        return _centre(fill_rows(lambda block: np.sqrt(theta[self.rows[block]]), shape))

    def turn_into_slopes(
        self, roots: np.ndarray, theta: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """Overwrite `roots` with `s`. Return the moves in `θ` for a word, and `Σ θ s²`."""
        moves, square = np.empty_like(roots), weights @ weights.T

        def turn(block: slice) -> np.ndarray:
            mix = theta[self.rows[block]]
            gradient = (self.targets[block] @ weights.T - roots[block] @ square) * self.trust[block]
            roots[block] = pull_per_token(gradient, mix, np.ones(len(mix)), 1.0)
            mix *= roots[block]
            np.divide(mix, np.sqrt(self.lengths[block, None]), out=moves[block])
            return np.vdot(roots[block], mix)

        return moves, float(sum_rows(turn, len(roots)))


def _centre(matrix: np.ndarray) -> np.ndarray:
    """Subtract the mean row, in place."""
    total = sum_rows(lambda rows: matrix[rows].sum(axis=0), len(matrix))
    mean = (total / max(1, len(matrix))).astype(np.float32)
    map_row_blocks(lambda rows: np.subtract(matrix[rows], mean, out=matrix[rows]), len(matrix))
    return matrix


def _agreement(left: np.ndarray, right: np.ndarray) -> float:
    """Return the z-score of the mean of the rows' dot products."""
    products = np.einsum("ij,ij->i", left, right).astype(float)
    return float(products.sum() / np.sqrt(np.square(products).sum() + 1e-300))
