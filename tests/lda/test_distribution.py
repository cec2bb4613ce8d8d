"""The chain visits states as often as the mathematics says."""

from collections import Counter

import numpy as np
import pytest

from lda_baseline import GibbsChain
from tests.lda import naive

ALPHA, BETA = 0.4, 0.3
COUNTS = np.array([[2, 1, 0], [0, 0, 0], [0, 1, 0]])
TILT = np.array([[3, 1, 0.5], [1, 1, 1], [0.3, 1, 2]], np.float32)
TOLERANCE = 0.04


def make_chain(counts, n_topics, alpha=ALPHA, beta=BETA):
    return GibbsChain(counts, n_topics=n_topics, alpha=alpha, beta=beta, n_threads=1)


def tokens_of(chain):
    docs, words, _ = chain.tokens()
    return list(zip(docs.tolist(), words.tolist(), strict=True))


def state_of(chain):
    return tuple(chain.tokens()[2].tolist())


def frequencies(chain, tilt, n_sweeps=12_000):
    visits = Counter()
    for _ in range(n_sweeps):
        chain.sweep(tilt)
        visits[state_of(chain)] += 1
    return {state: n / n_sweeps for state, n in visits.items()}


def distance(first, second, summary=lambda state: state):
    """Return the total variation distance between two distributions of a summary of the state."""
    gaps = Counter()
    for sign, distribution in [(1, first), (-1, second)]:
        for state, probability in distribution.items():
            gaps[summary(state)] += sign * probability
    return sum(map(abs, gaps.values())) / 2


@pytest.mark.parametrize("tilt", [None, TILT, TILT * np.float32(1e38)])
def test_frequencies_match_the_posterior(tilt):
    chain = make_chain(COUNTS, 3)
    weights = np.ones((3, 3)) if tilt is None else TILT
    expected = naive.posterior(tokens_of(chain), 3, ALPHA, BETA, weights)
    assert distance(frequencies(chain, tilt), expected) < TOLERANCE


@pytest.mark.parametrize(("alpha", "beta", "tilt"), [(0.8, BETA, TILT), (ALPHA, BETA, TILT**0.8)])
def test_a_wrong_sampler_is_caught(alpha, beta, tilt):
    chain = make_chain(COUNTS, 3, alpha, beta)
    expected = naive.posterior(tokens_of(chain), 3, ALPHA, BETA, TILT)
    assert distance(frequencies(chain, tilt, 6000), expected) > 2 * TOLERANCE


@pytest.mark.parametrize(
    ("counts", "n_topics", "favoured"),
    [([[2, 1]], 35, [0, 15, 16, 34]), ([[2, 0]], 260, [0, 31, 32, 150, 259])],
)
def test_the_search_crosses_groups_of_topics(counts, n_topics, favoured):
    tilt = np.full((1, n_topics), 1 / n_topics, np.float32)
    tilt[0, favoured] = np.linspace(0.5, 1.5, len(favoured))
    chain = make_chain(np.array(counts), n_topics, alpha=1.0)
    expected = naive.posterior(tokens_of(chain), 2, 1.0, BETA, tilt)

    def pool_the_rest(state):
        return tuple(topic if topic in favoured else None for topic in state)

    assert distance(frequencies(chain, tilt, 36_000), expected, pool_the_rest) < TOLERANCE


def test_tiny_priors_survive_float32_cancellation():
    # A lone token outweighs everything else 1e10 times until it is left out.
    tilt = np.array([[1, 2, 3, 4]], np.float32)
    chain = make_chain(np.array([[1, 0]]), 4, alpha=1e-10, beta=1e-4)
    expected = naive.posterior(tokens_of(chain), 2, 1e-10, 1e-4, tilt)
    assert distance(frequencies(chain, tilt, 4000), expected) < TOLERANCE


def test_shards_match_a_twin_with_the_same_stale_totals(monkeypatch):
    monkeypatch.setattr("lda_baseline.chain.count_shards", lambda _: 2)
    tilt = np.array([[2, 1], [1, 1.5]], np.float32)
    chain = make_chain(np.array([[1, 1], [1, 2]]), 2)
    tokens = tokens_of(chain)
    assert tokens == [(0, 0), (0, 1), (1, 0), (1, 1), (1, 1)]
    rounds = [[[0], [3, 4]], [[1], [2]]]
    expected = naive.sharded_equilibrium(tokens, rounds, 2, ALPHA, BETA, tilt)
    assert distance(frequencies(chain, tilt), expected) < TOLERANCE
    assert distance(naive.posterior(tokens, 2, ALPHA, BETA, tilt), expected) > TOLERANCE


def test_log_likelihood_is_the_joint_probability():
    chain = make_chain(np.random.default_rng(0).poisson(0.7, (6, 9)), 5)
    chain.sweep()
    expected = naive.log_joint(tokens_of(chain), state_of(chain), 5, 9, ALPHA, BETA)
    assert chain.log_likelihood() == pytest.approx(expected)
