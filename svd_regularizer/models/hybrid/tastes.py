"""The ratings' pull on the topics, from tastes learned on topics that no rating has touched."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import fill_rows, map_row_blocks, matmul, sum_rows
from svd_regularizer.data.sparse import has_entries, ratings_per_item, scale_rows
from svd_regularizer.models.hybrid.factors import Factors
from svd_regularizer.models.hybrid.features import unit_rows
from svd_regularizer.svd.algebra import multiply, multiply_transposed
from svd_regularizer.svd.pull import gibbs_multiplier, mix_within, pull_per_token

_RATINGS_TO_TRUST_AN_ITEM, _RIDGE, _LARGEST_EXPONENT, _WORD_SHRINKAGE = 2, 1.0, 3.0, 5
_HIDDEN_SHARE, _MOST_HIDDEN = 0.15, 20_000
# The size of the explicit bias beside all implicit factors. At one it would crowd the tastes out.
_BIAS_WEIGHT = 0.3
# A taste that topics explain less than this, beside the best, is mostly noise, and pulls less.
_WEAKEST_TASTE = 0.05
_SHIFT = 1.5  # how far the pull moves the mixes that words learn from, in their own spreads


class Pull(NamedTuple):
    direction: np.ndarray  # items × topics: s_a, centred under θ_a, of unit mean square
    hidden_direction: np.ndarray
    evidence: float  # a z-score: do words say more of the hidden items' ratings than topics do?
    explained: float  # the share of the hidden items' targets that topics explain


class Tastes:
    """Regresses what the SVDs know of each item on its topics.

    With `B` the regression's weights, user `i`'s taste is `l_i = l + B p_i`, and `s_a` is what
    the fit misses of `a`'s ratings, turned back into topics by `B` with its singular values evened.
    """

    def __init__(
        self,
        counts: sp.csr_array,
        factors: Factors,
        ratings: sp.csr_array,
        is_pulled: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        """Some rated items are hidden from the tastes and never pulled, to test the pull on."""
        self._is_pulled, n_ratings = is_pulled, ratings_per_item(ratings)
        is_usable = (n_ratings > 0) & has_entries(counts)
        share = min(_HIDDEN_SHARE, _MOST_HIDDEN / max(1, is_usable.sum()))
        is_hidden = rng.random(len(n_ratings)) < share
        self._shown = _Items(counts, factors, n_ratings, is_usable & ~is_hidden)
        self._hidden = _Items(counts, factors, n_ratings, is_usable & is_hidden)
        n_items = max(1, len(self._shown.rows) + len(self._hidden.rows))
        n_factors = factors.implicit.items.factors.shape[1]
        self._blocks = slice(0, n_factors), slice(n_factors, None)  # the factors, and the bias
        for block, weight in zip(self._blocks, (1, _BIAS_WEIGHT), strict=True):
            targets = [items.targets[:, block] for items in (self._shown, self._hidden)]
            size = np.sqrt(
                sum(np.einsum("ij,ij->i", t, t).sum() for t in targets) / n_items + 1e-30
            )
            for part in targets:
                part *= weight / size
        self._word_scale = 1 / (counts.sum(axis=0)[:, None] + np.float32(_WORD_SHRINKAGE))
        self._guessed_targets = self._through_words(self._shown.targets)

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
        guesses = self._guessed_targets - matmul(self._through_words(roots), weights)
        # The factors and the bias are tested apart, as either may be noise that drowns the other.
        evidence = max(
            _agreement(guesses[:, block], misses[:, block])
            for block in self._blocks
            if misses[:, block].shape[1]
        )
        back = _evened(weights if self._is_pulled is None else weights * self._is_pulled[:, None]).T
        size = shown.turn_into_slopes(roots, theta, weights, back, self._is_pulled)
        size += hidden.turn_into_slopes(hidden_roots, theta, weights, back, self._is_pulled)
        spread = np.float32(np.sqrt(size / max(1, len(roots) + len(hidden_roots)) + 1e-30))
        roots /= spread
        hidden_roots /= spread
        return Pull(roots, hidden_roots, evidence, float(explained))

    def _through_words(self, values: np.ndarray) -> np.ndarray:
        """Carry the shown items' `values` to their words, and from those to the hidden items."""
        for_words = multiply_transposed(self._shown.words, values)
        for_words *= self._word_scale
        return multiply(self._hidden.words, for_words)

    def multiplier(self, pull: Pull, theta: np.ndarray, tau: float) -> np.ndarray:
        """Return `exp(τ s)` for the shown items and one for the rest, evened out over topics.

        Left uneven, a few topics take every text and the others starve and turn unreadable. Each
        row has a mean of one under `θ`, or it would outweigh a user's smoothing and sparsing.
        """
        shown, strength = self._shown, np.float32(min(tau, 1e6))
        multiplier = np.ones(theta.shape, np.float32)

        def masses(block: slice) -> np.ndarray:
            factors = gibbs_multiplier(pull.direction[block] * strength, _LARGEST_EXPONENT)
            before = mix_within(theta[shown.rows[block]], self._is_pulled)
            multiplier[shown.rows[block]], after = factors, before * factors
            lengths = shown.lengths[block]
            return np.stack([lengths @ before, (lengths / after.sum(axis=1).clip(1e-9)) @ after])

        before, after = sum_rows(masses, len(shown.rows))
        growth = (after / before.clip(1e-30)).clip(np.exp(-_LARGEST_EXPONENT)).astype(np.float32)

        def even_out(block: slice) -> None:
            rows = shown.rows[block]
            factors = multiplier[rows] / growth
            means = np.einsum("at,at->a", mix_within(theta[rows], self._is_pulled), factors)
            multiplier[rows] = factors / np.where(means > 1e-9, means, 1)[:, None]

        map_row_blocks(even_out, len(shown.rows))
        if self._is_pulled is not None:
            multiplier[:, ~self._is_pulled] = 1
        return multiplier

    def shift(self, mixes: np.ndarray, pull: Pull, strength: float) -> None:
        """Add the pull to every rated item's row of `mixes`, and keep the row's sum."""
        n_topics = mixes.shape[1]
        is_pulled = np.ones(n_topics, bool) if self._is_pulled is None else self._is_pulled
        even = (is_pulled / max(1, is_pulled.sum())).astype(np.float32)
        squares = sum_rows(lambda rows: np.square(mixes[rows] - 1 / n_topics).sum(), len(mixes))
        step = np.float32(strength * _SHIFT * np.sqrt(squares / mixes.size))

        def add(rows: np.ndarray, direction: np.ndarray) -> None:
            def add_block(block: slice) -> None:
                centred = direction[block] - (direction[block] @ even)[:, None]
                mixes[rows[block]] += centred * (step * is_pulled)

            map_row_blocks(add_block, len(rows))

        add(self._shown.rows, pull.direction)
        add(self._hidden.rows, pull.hidden_direction)


class _Items:
    """The shown or the hidden items that have words, with their centred targets."""

    def __init__(
        self, counts: sp.csr_array, factors: Factors, n_ratings: np.ndarray, is_member: np.ndarray
    ) -> None:
        self.rows = rows = np.flatnonzero(is_member)
        counts, n_ratings = counts[rows], n_ratings[rows]
        self.lengths = counts.sum(axis=1)
        self.trust = (n_ratings / (n_ratings + _RATINGS_TO_TRUST_AN_ITEM)).astype("f")[:, None]
        self.words = scale_rows(counts, self.trust[:, 0] / np.sqrt(self.lengths).clip(1e-9))
        targets = unit_rows(_centre(factors.implicit.items.factors[rows], np.ones_like(self.trust)))
        if factors.explicit:
            targets = np.hstack([targets, factors.explicit.items.biases[rows]])
        # Under a plain mean, much-rated items agree whatever their words, which passes as evidence.
        self.targets = _centre(targets, self.trust)

    def centred_roots(self, theta: np.ndarray) -> np.ndarray:
        shape = len(self.rows), theta.shape[1]
        roots = fill_rows(lambda block: np.sqrt(theta[self.rows[block]]), shape)
        return _centre(roots, self.trust)

    def turn_into_slopes(
        self,
        roots: np.ndarray,
        theta: np.ndarray,
        weights: np.ndarray,
        back: np.ndarray,
        is_pulled: np.ndarray | None,
    ) -> float:
        """Overwrite `roots` with `s`, and return `Σ θ s²`. `back` maps targets to topics."""
        square = weights @ back

        def turn(block: slice) -> np.ndarray:
            mix = theta[self.rows[block]]
            gradient = (self.targets[block] @ back - roots[block] @ square) * self.trust[block]
            roots[block] = pull_per_token(gradient, mix, np.ones(len(mix)), 1.0, is_pulled)
            return np.vdot(roots[block], mix * roots[block])

        return float(sum_rows(turn, len(roots)))


def _evened(weights: np.ndarray) -> np.ndarray:
    """Set the singular values to one, so that niche tastes pull as hard as the few broad ones."""
    left, sizes, right = np.linalg.svd(weights, full_matrices=False)
    return (left * (sizes / sizes.clip(_WEAKEST_TASTE * sizes[0] + 1e-30))) @ right


def _centre(matrix: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Subtract the mean row, in place. `weights` is a column."""
    total = sum_rows(lambda rows: (matrix[rows] * weights[rows]).sum(axis=0), len(matrix))
    mean = (total / (weights.sum(dtype=float) + 1e-30)).astype(np.float32)
    map_row_blocks(lambda rows: np.subtract(matrix[rows], mean, out=matrix[rows]), len(matrix))
    return matrix


def _agreement(left: np.ndarray, right: np.ndarray) -> float:
    """Return the z-score of the mean of the rows' dot products."""
    products = np.einsum("ij,ij->i", left, right).astype(float)
    return float(products.sum() / np.sqrt(np.square(products).sum() + 1e-300))
