"""A word spread over more topics than one vector holds."""

from functools import reduce

import numpy as np
from scipy.special import gammaln

from lda_baseline import GibbsChain

N_TOKENS, N_TOPICS, ALPHA, BETA = 60, 40, 2.0, 0.5


def expected_counts(tilt):
    """One document repeats one word of two, so the posterior is a product over topics."""
    n = np.arange(N_TOKENS + 1)
    ways = np.exp(gammaln(n + ALPHA) + gammaln(n + BETA) - gammaln(n + 2 * BETA) - gammaln(n + 1))
    weights = ways * tilt[:, None] ** n

    def total(rows):
        return reduce(np.convolve, rows)[N_TOKENS]

    counted = [total([n * own, *np.delete(weights, t, 0)]) for t, own in enumerate(weights)]
    return np.array(counted) / total(weights)


def test_mean_counts_match_the_posterior_and_not_a_wrong_one():
    tilt = np.linspace(0.5, 1.5, N_TOPICS)
    chain = GibbsChain([[N_TOKENS, 0]], n_topics=N_TOPICS, alpha=ALPHA, beta=BETA)
    seen = []
    for _ in range(6000):
        chain.sweep(tilt[None])
        np.testing.assert_array_equal(chain.word_topic_counts[0], chain.doc_topic_counts[0])
        seen.append(chain.doc_topic_counts[0].copy())
    assert np.count_nonzero(seen, axis=1).mean() > 16
    assert np.abs(np.mean(seen, axis=0) - expected_counts(tilt)).mean() < 0.05
    assert np.abs(np.mean(seen, axis=0) - expected_counts(tilt**0.8)).mean() > 0.1
