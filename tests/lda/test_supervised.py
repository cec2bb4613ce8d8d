"""SupervisedLDA as its users call it."""

import pickle

import numpy as np
import pytest
from scipy.special import expit
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score

from lda_baseline import LDA, SupervisedLDA
from lda_baseline.regressions import LinearRegression
from tests.lda.test_estimator import planted

EFFECTS = np.array([3.0, -3.0, 1.0, 0.0])
SETTINGS = {"n_topics": 4, "n_sweeps": 60}


def test_a_linear_response_is_predicted_in_its_own_units():
    (counts, theta), (new_counts, new_theta) = planted(300), planted(100, seed=1)
    model = SupervisedLDA(**SETTINGS).fit(counts, 500 + 40 * theta @ EFFECTS)
    assert r2_score(500 + 40 * new_theta @ EFFECTS, model.predict(new_counts)) > 0.95
    assert (model.doc_topic_.shape, model.topic_word_.shape) == ((300, 4), (4, 40))


@pytest.mark.parametrize("counted", [True, False])
def test_the_chance_of_a_like_is_predicted(counted):
    (counts, theta), (new_counts, new_theta) = planted(300), planted(100, seed=1)
    rng = np.random.default_rng(0)
    n_votes = rng.integers(8, size=300) if counted else 1
    likes = rng.binomial(n_votes, expit(theta @ EFFECTS))
    y = np.column_stack([likes, n_votes - likes]) if counted else likes == 1
    model = SupervisedLDA(response="logistic", **SETTINGS).fit(counts, y)
    assert np.abs(model.predict(new_counts) - expit(new_theta @ EFFECTS)).mean() < 0.06
    copies = pickle.loads(pickle.dumps(model)), clone(model).fit(counts, y)
    for copy in copies:
        np.testing.assert_array_equal(copy.predict(new_counts), model.predict(new_counts))


def test_the_response_finds_topics_that_lda_overlooks():
    # Two topics can tell either the subject, in 30 words a text, or the tone, in 10.
    rng = np.random.default_rng(0)
    subject, tone = rng.integers(2, size=(2, 400))
    halves = np.array([[0.16] * 5 + [0.04] * 5, [0.04] * 5 + [0.16] * 5])
    counts = np.hstack([rng.multinomial(30, halves[subject]), rng.multinomial(10, halves[tone])])
    settings = {"n_topics": 2, "n_sweeps": 60}
    theta = LDA(**settings).fit(counts[:300]).transform(counts)
    assert Ridge().fit(theta[:300], tone[:300]).score(theta[300:], tone[300:]) < 0.1
    model = SupervisedLDA(noise=0.01, **settings).fit(counts[:300], tone[:300])
    assert r2_score(tone[300:], model.predict(counts[300:])) > 0.5


def test_a_constant_response_and_an_empty_document_are_fine():
    counts = np.array([[2, 1], [0, 0], [0, 3]])
    model = SupervisedLDA(n_topics=2, n_sweeps=2).fit(counts, [7, 7, 7])
    np.testing.assert_allclose(model.predict(counts), 7)


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        ({}, None, "y is missing"),
        ({}, [1, 2, 3], r"shape \(2,\).*got \(3,\)"),
        ({}, ["good", "bad"], "y must hold numbers"),
        ({}, [1, np.nan], "NaN"),
        ({"noise": 0}, [1, 2], "noise must be a positive number"),
        ({"response": "probit"}, [0, 1], "response must be.*probit"),
        ({"response": "logistic"}, [-1, 1], "0 or 1; got -1"),
        ({"response": "logistic"}, [1, 1], "one like and one dislike"),
        ({"response": "logistic"}, [[1, -2], [0, 1]], "0 or more; got -2"),
        ({"response": "logistic"}, np.ones((2, 3)), r"\(2,\) or \(2, 2\)"),
    ],
)
def test_a_bad_response_is_named(settings, y, message):
    with pytest.raises(ValueError, match=message):
        SupervisedLDA(**settings).fit(np.eye(2), y)


def test_predict_needs_a_fit():
    with pytest.raises(NotFittedError):
        SupervisedLDA().predict(np.eye(2))


def test_the_linear_regression_is_scikit_learns_ridge():
    rng = np.random.default_rng(0)
    theta, y = rng.dirichlet(np.ones(6), 5000), rng.normal(3, 2, 5000)
    regression = LinearRegression(y, len(y), 0.1, n_threads=2)
    regression.fit(theta)
    expected = Ridge(0.1).fit(theta, y)
    np.testing.assert_allclose(
        np.r_[regression.coefficients()], [*expected.coef_, expected.intercept_], atol=1e-6
    )
