"""Splits, samples and the fitting of weights."""

import numpy as np
import pytest
from scipy.special import expit, softmax

from svd_regularizer import SVDARTM, Corpus
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.schema import Tables
from svd_regularizer.models.hybrid import scoring
from svd_regularizer.models.hybrid.samples import Sample, _draw
from svd_regularizer.models.hybrid.validation import validation_splits
from svd_regularizer.models.hybrid.weighting import Loss, fit_weights
from svd_regularizer.models.query import Formula
from svd_regularizer.models.terms import Term
from svd_regularizer.models.weights import N_SITUATIONS, Weights


def dataset(items, ratings):
    return Dataset.align(Corpus.from_texts(items), Tables.parse(items, ratings), 0)


@pytest.fixture(scope="module")
def timed(demo):
    return demo.ratings.assign(
        timestamp=np.random.default_rng(0).permutation(len(demo.ratings)) // 3
    )


def test_random_splits_hide_other_items_each(demo):
    data = dataset(demo.items, demo.ratings)
    splits = validation_splits(data, 4, np.random.default_rng(0))
    is_late = [data.interactions.keep(s.steps == 0).looks.sum(axis=0) == 0 for s in splits]
    assert len(splits) == 4
    assert np.mean(is_late) == pytest.approx(0.25 * 0.75, abs=0.03)  # a quarter of them keep some
    assert (np.sum(is_late, axis=0) > 1).mean() < 0.02


def test_a_replay_keeps_time_order_and_never_cuts_a_moment(demo, timed):
    data = dataset(demo.items, timed)
    (split,) = validation_splits(data, 4, np.random.default_rng(0))
    positions = data.interactions.positions.data
    assert (split.steps == 0).mean() == pytest.approx(0.5, abs=0.01)
    for step, clock in enumerate(split.clocks):
        assert np.array_equal(split.steps <= step, positions <= clock.now)


def test_a_trial_model_sees_nothing_of_the_future(demo, timed, monkeypatch):
    """Reversing the last ratings changes no row of any earlier moment."""
    rehearse, seen = scoring.rehearse, []

    def spy(*arguments):
        for moment in rehearse(*arguments):
            if moment.step == 80:
                rows = [part for name, part in moment.items.items() if name != "title"]
                rows += moment.history(np.arange(250)).interactions
                rows += [moment.users["implicit_factors"], moment.users["explicit_bias"]]
                seen.append([np.nan_to_num(abs(part).sum()) for part in rows])
            yield moment

    monkeypatch.setattr(scoring, "rehearse", spy)
    is_last = timed["timestamp"].rank(pct=True) > 0.92
    for ratings in timed, timed.assign(rating=timed["rating"] ^ is_last):
        SVDARTM(n_topics=4, n_factors=4, n_passes=2, tau=0).fit(demo.items, ratings)
    assert seen[0] == seen[1]


def test_drawn_candidates_estimate_any_sum_without_bias():
    rng = np.random.default_rng(0)
    sizes, values = np.r_[rng.normal(0, 2, 38), -np.inf, -np.inf], np.r_[rng.random(38), 9, 9]
    is_forced = np.arange(40) < 2
    drawn, offsets = _draw(np.tile(sizes, (40_000, 1)), is_forced[None], 12, rng)
    assert (np.isin(drawn, [0, 1]).sum(axis=1) == 2).all()
    weighted = values * np.exp(sizes / 2)
    assert (weighted[drawn] * np.exp(offsets)).sum(axis=1).mean() == pytest.approx(
        weighted.sum(), rel=0.01
    )
    drawn, offsets = _draw(sizes[None], is_forced[None], 40, rng)
    assert sorted(drawn[0]) == list(range(40))
    assert (values[drawn] * np.exp(offsets)).sum() == pytest.approx(values[:38].sum())


def planted(n_groups, n_candidates, truth, rng):
    values = rng.normal(size=(n_groups, n_candidates, len(truth))).astype("f")
    offsets = rng.normal(size=(n_groups, n_candidates)) * (n_candidates > 1)
    scores = values @ truth + offsets
    if n_candidates == 1:
        targets = rng.random(scores.shape) < expit(scores)
    else:
        targets = rng.multinomial(1, softmax(scores, axis=1))
    knots, situations = rng.integers(129, size=scores.shape), rng.random((n_groups, N_SITUATIONS))
    return Sample(values, knots, situations - 0.5, targets, offsets)


@pytest.mark.parametrize(("n_candidates", "for_the_head"), [(1, False), (9, False), (9, True)])
def test_the_weights_slopes_equal_finite_differences(n_candidates, for_the_head):
    rng = np.random.default_rng(0)
    loss = Loss([planted(200, n_candidates, rng.random(19), rng)])
    parts = [rng.random((4, 19)), rng.normal(0, 0.2, (N_SITUATIONS, 19))]
    if for_the_head:
        loss.favour_the_head(Weights(*parts))
    _, *slopes = loss.at(Weights(*parts))
    for side, slope in enumerate(slopes):
        nudges = [0.002 * np.sign(slope) if n == side else 0 for n in range(2)]
        up, down = (
            loss.at(
                Weights(*(part + sign * nudge for part, nudge in zip(parts, nudges, strict=True)))
            )[0]
            for sign in (1, -1)
        )
        assert (up - down) / 2 == pytest.approx(0.002 * np.abs(slope).sum(), rel=0.02)


TERMS = [
    Term("plain", "popularity", "", 0.5),
    Term("uniform", "popularity", "", 0.5, is_uniform=True),
    Term("signed", "popularity", "", 0.5, is_signed=True),
    Term("reversed", "popularity", "", 0.5),
    Term("unseen", "popularity", "", 0.7),
]


@pytest.mark.parametrize(("n_groups", "n_candidates"), [(40_000, 1), (6000, 300)])
def test_planted_weights_are_found_and_unseen_ones_keep_their_prior(n_groups, n_candidates):
    rng = np.random.default_rng(0)
    sample = planted(n_groups, n_candidates, np.array([1.2, 0.8, -0.6, -0.2, 0]), rng)
    sample.values[..., -1] = 0
    weights = fit_weights(Formula(TERMS, Weights.prior(TERMS)), [sample], n_candidates > 1)
    np.testing.assert_allclose(weights.by_item[2], [1.2, 0.8, -0.6, 0, 0.7], atol=0.1)
    assert np.ptp(weights.by_item[:, 1]) == 0
    assert weights.by_item[:, 3].min() > -1e-9
    assert (weights.by_item[:, 4] == 0.7).all()
