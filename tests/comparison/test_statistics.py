"""Verdicts on simulated scores, whose truth is known."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from svd_regularizer.comparison.cells import Cell, Outcome
from svd_regularizer.comparison.outcome import Comparison
from svd_regularizer.comparison.splits import AtRandom
from svd_regularizer.comparison.statistics import estimate, with_interval

N_USERS, LEVEL, METRIC = 600, 0.3, "NDCG@50"


def simulate(rng, shifts, n_seeds=3, training_noise=0.002, n_users=N_USERS):
    """Users and splits move every model alike. A training run moves all of one model's users."""
    users, found = rng.normal(LEVEL, 0.15, n_users), []
    for seed in range(n_seeds):
        split = users + rng.normal(0, 0.01) + rng.normal(0, 0.1, n_users)
        for model, shift in enumerate(shifts):
            values = split + shift + rng.normal(0, training_noise) + rng.normal(0, 0.04, n_users)
            scores = pd.DataFrame({METRIC: values, "user": range(n_users)})
            scores = scores.assign(split="new items", period=0, task=0)
            outcome = Outcome(scores, {"new items": 1.0}, {}, {}, [])
            found.append((str(model), Cell(None, [], AtRandom(), seed, 50), outcome))
    return Comparison.gather(found, "simulated", pd.DataFrame({"rating": [True]}), 1)


def verdict(result, model="1", baseline="0"):
    return result.difference(model, baseline)["verdict"].item()


@pytest.mark.parametrize("training_noise", [0, 0.002, 0.02])
def test_copies_of_one_model_are_seldom_called_different(training_noise):
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(30):
        result = simulate(rng, [0] * 5, training_noise=training_noise)
        verdicts += [verdict(result, *pair) for pair in combinations(result.models, 2)]
    assert np.isin(verdicts, ["better", "worse"]).mean() <= 0.05


def test_a_difference_as_large_as_the_margin_is_found():
    rng = np.random.default_rng(1)
    verdicts = [verdict(simulate(rng, [0, 0.05 * LEVEL])) for _ in range(50)]
    assert verdicts.count("better") >= 40
    assert "worse" not in verdicts


def test_no_difference_is_told_from_no_evidence():
    rng = np.random.default_rng(2)
    assert verdict(simulate(rng, [0, 0], n_seeds=8)) == "same"
    assert verdict(simulate(rng, [0, 0], training_noise=0.05)) == "unclear"


def test_intervals_hold_the_truth_about_as_often_as_they_claim():
    rng = np.random.default_rng(3)
    rows = [simulate(rng, [0], n_seeds=4, n_users=200).summary().iloc[0] for _ in range(100)]
    assert 88 <= sum(row["low"] < LEVEL < row["high"] for row in rows) <= 99


@pytest.mark.parametrize("varying", ["seed", "user", "period"])
def test_where_one_thing_alone_varies_the_interval_is_students(varying):
    sizes = {"seed": 4, "user": 12, "period": 5}
    index = pd.MultiIndex.from_product(map(range, sizes.values()), names=list(sizes))
    values = np.random.default_rng(4).normal(size=sizes[varying])
    scores = pd.DataFrame({"model": values[index.get_level_values(varying)]}, index)
    found = with_interval(estimate(scores, np.eye(1))).iloc[0]
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert (found["low"], found["high"]) == pytest.approx(expected)
