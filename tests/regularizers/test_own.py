"""A user's own regularizer of θ, without BigARTM."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone

from svd_regularizer import ARTM, SmoothSparseTheta, ThetaRegularizer
from svd_regularizer.regularizers.gradient import own_shift
from tests import naive
from tests.own import Returning, TowardsFirstTopic, near_targets, small_corpus

IDS = ["a", "b"]
THETA = np.array([[0.5, 0.5, 0], [0.2, 0.3, 0.5]], np.float32)


def test_at_its_fixed_point_the_objective_is_stationary():
    """By finite differences of the likelihood plus τ R, which shares no formula with the step."""
    corpus, rng = small_corpus(), np.random.default_rng(0)
    counts, phi = corpus.counts.toarray(), rng.dirichlet([0.5] * 40, 3).T
    own = near_targets(corpus, tau=30), TowardsFirstTopic(tau=-4)
    targets = np.array(list(own[0].targets.values()))
    theta = np.full((30, 3), 1 / 3)
    for _ in range(1000):
        n_td = naive.expected_counts(counts, phi, theta).sum(axis=1)
        theta = naive.normalise((n_td + own_shift(own, corpus.item_ids, theta)).clip(0), axis=1)

    def objective(theta):
        penalty = 30 * ((theta - targets) ** 2).sum(axis=1) / 2 + 4 * theta[:, 0]
        return (counts * np.log(theta @ phi.T)).sum(axis=1) - penalty

    is_inside = theta.min(axis=1) > 0.02
    assert is_inside.sum() > 10
    for step in 1e-5 * np.array([[1, -1, 0], [0, 1, -1]]):
        slope = (objective(theta + step) - objective(theta - step)) / 2e-5
        assert np.abs(slope[is_inside]).max() < 1e-3


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda theta: theta.T, ValueError, r"shape \(3, 2\), but theta has \(2, 3\)"),
        (lambda theta: theta[0], ValueError, "broadcast_to"),
        (lambda theta: None, TypeError, "got NoneType"),
        (sp.csr_array, TypeError, "dense array"),
        (lambda theta: np.where(theta < 0.1, np.nan, 1), ValueError, r"NaN.* 1 of 2 .*\('a'\)"),
        (lambda theta: theta + np.inf, ValueError, "infinity for 2 of 2"),
    ],
)
def test_a_faulty_gradient_is_named(make, error, cause):
    with pytest.raises(error, match=f"Returning.gradient .*{cause}"):
        own_shift([Returning(make)], IDS, THETA)


def test_a_missing_gradient_and_a_bad_tau_are_named():
    with pytest.raises(NotImplementedError, match="needs a method gradient"):
        own_shift([ThetaRegularizer()], IDS, THETA)
    with pytest.raises(ValueError, match="finite number; got 'auto'"):
        TowardsFirstTopic(tau="auto")


def fit(regularizer, n_passes=40):
    return ARTM(n_topics=6, n_passes=n_passes, regularizers=[regularizer]).fit(small_corpus())


def test_the_gradient_of_the_log_is_the_stock_smoothing():
    own, stock = fit(Returning(lambda theta: 0.5 / theta)), fit(SmoothSparseTheta(tau=0.5))
    np.testing.assert_allclose(own.doc_topic_, stock.doc_topic_, atol=1e-4)


@pytest.mark.parametrize(
    "make",
    [
        lambda theta: -3 * np.log(theta),
        lambda theta: -0.3 / theta,
        lambda theta: -10 * theta,
        lambda theta: np.eye(6)[[0] * 30] * 5 - 30,
    ],
    ids=["entropy", "sparsing", "square", "all negative"],
)
def test_training_settles_and_does_not_swing(make):
    one, next_one = (fit(Returning(make), n_passes).doc_topic_ for n_passes in (150, 151))
    assert np.abs(one - next_one).max() < 0.02
    np.testing.assert_allclose(one.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("scale", [1e200, -1e200])
def test_a_huge_gradient_leaves_a_finite_model(scale):
    model = fit(Returning(lambda theta: theta.astype(float) * scale), 3)
    assert np.isfinite(model.topic_word_).all() and np.isfinite(model.doc_topic_).all()


def test_a_gradient_may_write_into_theta():
    negated = Returning(lambda given: np.negative(given, out=given))
    assert not own_shift([negated, Returning(np.copy)], IDS, THETA).any()


@pytest.mark.parametrize("duplicate", [clone, lambda one: pickle.loads(pickle.dumps(one))])
def test_copies_keep_a_subclasss_attributes(duplicate):
    own = near_targets(small_corpus(), name="mine", tau=3)
    twin = duplicate(own)
    assert (twin.name, twin.tau, list(twin.targets)) == ("mine", 3, list(own.targets))
    assert twin.targets is not own.targets


def test_it_needs_no_bigartm():
    program = """
import pickle, sys
sys.modules["artm"] = None
from svd_regularizer import SVDARTM, ThetaRegularizer, demo_data

class First(ThetaRegularizer):
    def gradient(self, item_ids, theta):
        return [1, 0] / theta

model = SVDARTM(n_topics=2, n_passes=2, method="paper", regularizers=[First(tau=5000)])
print(pickle.loads(pickle.dumps(model.fit(*demo_data(30, 9)))).doc_topic_[:, 0].min() > 0.9)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "True\n", run.stderr
