"""Slow, obvious twins of the kernels. They share no code with the package."""

import numpy as np


def em_pass(counts, phi, n_iterations, multiplier=1.0):
    """One pass on dense documents × words counts; returns θ and the next φ (words × topics)."""
    n_topics = phi.shape[1]
    theta = np.full((len(counts), n_topics), 1 / n_topics)
    for _ in range(n_iterations):
        weighted = expected_counts(counts, phi, theta).sum(axis=1) * multiplier
        has_words = weighted.sum(axis=1) > 0
        theta[has_words] = normalise(weighted[has_words], axis=1)
    return theta, normalise(expected_counts(counts, phi, theta).sum(axis=0), axis=0)


def expected_counts(counts, phi, theta):
    """n_aw p_taw, as documents × words × topics."""
    return counts[:, :, None] * normalise(theta[:, None, :] * phi[None, :, :], axis=2)


def paper_step(counts, phi, theta, s, tau):
    """θ_ta = norm⁺(n_ta + τ θ_ta s_at)."""
    n_ta = expected_counts(counts, phi, theta).sum(axis=1)
    return normalise(np.maximum(n_ta + tau * theta * s, 0), axis=1)


def normalise(array, axis):
    total = array.sum(axis=axis, keepdims=True)
    return array / np.where(total > 0, total, 1)


def rating_likelihood(svd, theta):
    """R for an SVD's parameters and this θ, from a dense users × items table of logits."""
    signs = svd.ratings.toarray().astype(float)
    deviations = (
        svd.user_bias.astype(float)[:, None]
        + svd.item_bias
        + svd.user_factors.astype(float) @ svd.item_factors.T
        + svd.taste.astype(float) @ theta.T
    )
    rated = signs != 0
    value = -np.log1p(np.exp(-signs * (svd.mean + deviations)))[rated].sum()
    cells = np.outer(rated.any(axis=1), rated.any(axis=0))
    return value - svd.priors.unrated / 2 * (deviations[cells] ** 2).sum()


def left_out_theta(counts, phi, theta, smoothing, n_iterations):
    """Each document's θ under a φ counted from all the other documents."""
    expected = expected_counts(counts, phi, theta)
    totals = expected.sum(axis=(0, 1)) + smoothing * len(phi)
    rows = []
    for a in range(len(counts)):
        others = (np.delete(expected, a, axis=0).sum(axis=0) + smoothing) / totals
        rows.append(em_pass(counts[[a]], others, n_iterations)[0][0])
    return np.array(rows)
