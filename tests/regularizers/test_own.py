"""A user's own regularizer of θ, without BigARTM."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone

from svd_regularizer import ThetaRegularizer
from svd_regularizer.regularizers.gradient import combine_multipliers
from tests import naive
from tests.own import Returning, TowardsFirstTopic, near_targets, small_corpus

IDS, LENGTHS = ["a", "b"], np.array([10.0, 20.0])
THETA = np.array([[0.5, 0.5, 0], [0.2, 0.3, 0.5]], np.float32)


def test_at_its_fixed_point_the_objective_is_stationary():
    """By finite differences of the likelihood plus τ R, which shares no formula with the step."""
    corpus, rng = small_corpus(), np.random.default_rng(0)
    counts, phi = corpus.counts.toarray(), rng.dirichlet([0.5] * 40, 3).T
    own = near_targets(corpus, tau=30), TowardsFirstTopic(tau=-4)
    targets = np.array(list(own[0].targets.values()))
    theta = np.full((30, 3), 1 / 3)
    for _ in range(1000):
        parts = [one.multiplier(corpus.item_ids, theta, counts.sum(axis=1)) for one in own]
        n_td = naive.expected_counts(counts, phi, theta).sum(axis=1)
        theta = naive.normalise(n_td * combine_multipliers(parts), axis=1)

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
        (lambda theta: np.where(theta == 0, np.nan, 1), ValueError, r"NaN.* 1 of 2 .*\('a'\)"),
        (lambda theta: theta + np.inf, ValueError, "infinity for 2 of 2"),
    ],
)
def test_a_faulty_gradient_is_named(make, error, cause):
    with pytest.raises(error, match=f"Returning.gradient .*{cause}"):
        Returning(make).multiplier(IDS, THETA, LENGTHS)


def test_a_missing_gradient_and_a_bad_tau_are_named():
    with pytest.raises(NotImplementedError, match="needs a method gradient"):
        ThetaRegularizer().multiplier(IDS, THETA, LENGTHS)
    with pytest.raises(ValueError, match="finite number; got 'auto'"):
        TowardsFirstTopic(tau="auto")


@pytest.mark.filterwarnings("ignore:divide by zero")
@pytest.mark.parametrize("make", [np.log, np.reciprocal, lambda theta: theta.astype(float) * 1e300])
def test_extreme_gradients_give_positive_finite_multipliers(make):
    multiplier = Returning(make).multiplier(IDS, THETA, np.array([10.0, 0.0]))
    assert np.isfinite(multiplier).all() and (multiplier > 0).all()
    assert (multiplier[1] == 1).all()


def test_the_gradient_may_write_into_theta():
    theta = THETA.copy()
    Returning(lambda given: np.negative(given, out=given)).multiplier(IDS, theta, LENGTHS)
    assert np.array_equal(theta, THETA)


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
        return theta * 0 + [1, 0]

model = SVDARTM(n_topics=2, n_passes=2, method="paper", regularizers=[First(tau=50)])
print(pickle.loads(pickle.dumps(model.fit(*demo_data(30, 9)))).doc_topic_[:, 0].min() > 0.9)
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "True\n", run.stderr
