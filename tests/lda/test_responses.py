"""The exact samplers: supervised LDA and SVD-LDA."""

from collections import Counter
from math import exp, prod

import numpy as np
import pytest

from lda_baseline import GibbsChain, Responses
from lda_baseline.regressions import LinearRegression, LogisticRegression
from lda_baseline.shards import count_shards
from tests.lda import naive
from tests.lda.test_distribution import (
    ALPHA,
    BETA,
    COUNTS,
    TOLERANCE,
    distance,
    make_chain,
    state_of,
    tokens_of,
)

RATINGS = {
    "starts": [0, 3, 4, 6],
    "signs": [1, -1, 1, 1, -1, 1],
    "offsets": [0.3, -0.5, 0.0, 1.0, 0.4, -1.0],
    "taste_rows": [0, 1, 2, 0, 2, 1],
    "tastes": [[3.0, -2.0, 0.0], [2.5, 0.5, -2.0], [-1.0, 2.0, 0.5]],
    "tau": 1.5,
}


def sigmoid(logit):
    return 1 / (1 + exp(-logit))


def mean_of(values, mix):
    return sum(values[topic] for topic in mix) / len(mix)


def svd_lda(tau=RATINGS["tau"]):
    def likelihood(doc, mix):
        return prod(
            sigmoid(
                RATINGS["signs"][i]
                * (
                    RATINGS["offsets"][i]
                    + mean_of(RATINGS["tastes"][RATINGS["taste_rows"][i]], mix)
                )
            )
            ** tau
            for i in range(*RATINGS["starts"][doc : doc + 2])
        )

    return Responses.from_ratings(**RATINGS), likelihood


def linear(noise=0.25):
    y = np.array([3.0, 9.0, 5.0])
    regression = LinearRegression(y, 3, 0.25)
    regression.fit(np.eye(3))
    b, c = regression.coefficients()

    def likelihood(doc, mix):
        return exp(-((y[doc] - mean_of(b, mix) - c) ** 2) / (2 * noise * y.var()))

    return regression.responses(), likelihood


def logistic(power=1):
    y = np.array([[4, 2], [0, 5], [3, 0]])
    regression = LogisticRegression(y, 3)
    regression.fit(np.eye(3))
    b, c = regression.coefficients()

    def likelihood(doc, mix):
        like = sigmoid(mean_of(b, mix) + c)
        return (like ** y[doc, 0] * (1 - like) ** y[doc, 1]) ** power

    return regression.responses(), likelihood


@pytest.mark.parametrize(("case", "wrong"), [(svd_lda, 0.9), (linear, 0.5), (logistic, 0.5)])
def test_frequencies_match_the_posterior_and_not_a_wrong_one(case, wrong):
    chain, (responses, likelihood) = make_chain(COUNTS, 3), case()
    visits, n_sweeps = Counter(), 8000
    for _ in range(n_sweeps):
        chain.sweep_exact(responses)
        visits[state_of(chain)] += 1 / n_sweeps
    tokens = tokens_of(chain)
    prior = naive.posterior(tokens, 3, ALPHA, BETA, np.ones((3, 3)))
    assert distance(visits, naive.given_responses(prior, tokens, likelihood)) < TOLERANCE
    assert distance(visits, naive.given_responses(prior, tokens, case(wrong)[1])) > 2 * TOLERANCE


def test_the_seed_alone_decides_the_sample():
    rng = np.random.default_rng(0)
    counts = rng.poisson(1.0, (1700, 100))
    assert count_shards(counts.sum(axis=1)) == 2
    starts = np.append(0, np.cumsum(rng.integers(4, size=len(counts))))
    responses = Responses.from_ratings(
        starts=starts,
        signs=rng.choice([-1, 1], starts[-1]),
        offsets=rng.normal(size=starts[-1]),
        taste_rows=rng.integers(7, size=starts[-1]),
        tastes=rng.normal(0, 5, (7, 20)),
        tau=10,
    )

    def run(n_threads):
        chain = GibbsChain(counts, n_topics=20, alpha=0.1, beta=0.01, n_threads=n_threads)
        chain.sweep_exact(responses, 2)
        np.testing.assert_array_equal(chain.doc_topic_counts.sum(axis=1), counts.sum(axis=1))
        np.testing.assert_array_equal(chain.word_topic_counts.sum(axis=1), counts.sum(axis=0))
        return chain.doc_topic_counts

    np.testing.assert_array_equal(run(1), run(3))


def test_no_ratings_or_overwhelming_ones_are_sampled():
    chain = make_chain(COUNTS, 3)
    none = {"starts": [0] * 4, "signs": [], "offsets": [], "taste_rows": []}
    chain.sweep_exact(Responses.from_ratings(**RATINGS | none))
    like = {"starts": [0, 1, 1, 1], "signs": [1], "offsets": [0], "taste_rows": [2], "tau": 1e20}
    chain.sweep_exact(Responses.from_ratings(**RATINGS | like), 3)
    np.testing.assert_array_equal(chain.doc_topic_counts[0], [0, 3, 0])


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"starts": [0, 3, 6]}, r"starts must have shape \(4,\)"),
        ({"starts": [0, 4, 3, 6]}, "starts must rise from 0 to 6"),
        ({"starts": [0, 3, 4, 5]}, "starts must rise from 0 to 6"),
        ({"starts": [0, 3, 4, 7]}, "starts must hold integers from 0 to 6"),
        ({"taste_rows": [0, 1, 3, 0, 2, 1]}, "taste_rows must hold integers from 0 to 2"),
        ({"taste_rows": [0, 1, -1, 0, 2, 1]}, "taste_rows must hold integers"),
        ({"taste_rows": [0.5] * 6}, "taste_rows must hold integers"),
        ({"tastes": np.ones((3, 2))}, r"tastes must have shape \(3, 3\)"),
        ({"tastes": np.full((3, 3), np.inf)}, "tastes must be finite"),
        ({"offsets": [0.0] * 5}, r"offsets must have shape \(6,\)"),
        ({"offsets": [np.nan] * 6}, "offsets must be finite"),
        ({"signs": [0, 1] * 3}, "signs must hold"),
        ({"tau": -1}, "tau must be"),
    ],
)
def test_bad_ratings_are_named(change, message):
    with pytest.raises(ValueError, match=message):
        make_chain(COUNTS, 3).sweep_exact(Responses.from_ratings(**RATINGS | change))
