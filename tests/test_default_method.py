from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from svd_regularizer import SVDARTM, Corpus, demo_data
from svd_regularizer.comparison.metrics import probability_metrics
from svd_regularizer.comparison.splits import split_at_random
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.data.users import parse_users
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents, random_phi
from svd_regularizer.models.default.factor_training import fit_factors
from svd_regularizer.models.default.features import FeatureScales
from svd_regularizer.models.default.neighbours import RareWords
from svd_regularizer.models.default.objectives import draw_samples
from svd_regularizer.models.default.pooling import attribute_effects, fit_pool
from svd_regularizer.models.default.ridge import fit_ridge
from svd_regularizer.models.default.terms import Weights, prior_weights
from svd_regularizer.models.default.validation import validation_splits
from svd_regularizer.models.default.vectors import VectorMaker
from svd_regularizer.models.scores import Scores, WordScores
from svd_regularizer.models.settings import Settings
from svd_regularizer.serving.listing import best_columns, best_items
from tests import naive


@given(st.integers(0, 999), st.integers(1, 40))
def test_left_out_topics_equal_their_naive_twin(seed, n_topics):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.random((7, 1)), (7, 11)).astype("f")
    topics = Topics(rng.dirichlet(np.ones(n_topics), 7).astype("f"), random_phi(11, n_topics, seed))
    got = Documents(sp.csr_array(counts)).infer_left_out(topics, 0.1, 3).theta
    expected = naive.left_out_theta(counts, topics.phi, topics.theta, 0.1, 3)
    np.testing.assert_allclose(got, expected, atol=1e-4)


def test_ridge_equals_scikit_learns():
    rng = np.random.default_rng(0)
    sparse = sp.random_array((40, 25), density=0.2, format="csr", dtype="f", rng=rng)
    dense, targets = rng.normal(size=(40, 3)).astype("f"), rng.normal(size=(40, 2)).astype("f")
    noise = 0.5 + rng.random(40)
    oracle = Ridge(1, fit_intercept=False).fit(np.c_[sparse.toarray(), dense], targets, 1 / noise)
    weights = np.vstack(fit_ridge(sparse, dense, targets, noise, 25))
    np.testing.assert_allclose(weights, oracle.coef_.T, atol=1e-3)


def test_pooling_keeps_real_groups_and_drops_noise():
    rng = np.random.default_rng(0)
    levels = sp.csr_array(np.eye(4, dtype="f")[rng.integers(4, size=2000)])
    noise, effects = rng.normal(size=(2000, 8)), rng.normal(size=(4, 8))
    pool = fit_pool(levels, levels @ effects + noise)
    found = pool[0] + attribute_effects(levels, pool)
    np.testing.assert_allclose(found, levels @ effects, atol=0.15)
    assert attribute_effects(levels, fit_pool(levels, noise)).std(axis=0).max() < 0.02


@given(st.integers(0, 999))
def test_scores_of_pairs_and_of_users_equal_dense_products(seed):
    rng = np.random.default_rng(seed)
    shapes, weights = ((150, 9), (9, 200)), rng.random(9, "f")
    parts = [
        sp.random_array(s, density=rng.random() / 3, format="csr", dtype="f", rng=rng)
        for s in shapes
    ]
    scores = Scores(rng.random((150, 3), "f"), rng.random((9, 3), "f"), WordScores(*parts, weights))
    dense = scores.users @ scores.items.T + (parts[0] @ parts[1] @ parts[1].T).toarray() * weights
    users, items = rng.integers(150, size=400), rng.integers(9, size=400)
    np.testing.assert_allclose(scores.of_pairs(users, items), dense[users, items], rtol=1e-5)
    np.testing.assert_allclose(
        scores.among(items).of_users(users), dense[users][:, items], rtol=1e-5
    )


@given(st.lists(st.sampled_from([-np.inf, 0, 1, 2]), min_size=1, max_size=9), st.integers(1, 10))
def test_best_columns_equal_a_stable_sort(row, k):
    expected = sorted((c for c, score in enumerate(row) if score > -np.inf), key=lambda c: -row[c])
    assert best_columns(np.array([row], "f"), k)[1].tolist() == expected[:k]


@given(st.integers(0, 999), st.integers(1, 70), st.sampled_from([600, 2**22]))
def test_best_items_equal_a_stable_sort_however_the_items_are_tiled(seed, k, tile_size):
    rng = np.random.default_rng(seed)
    scores = Scores(*(rng.integers(-9, 9, (n, 2)).astype("f") for n in (5, 1500)))
    closed = sp.random_array((5, 1500), density=rng.random(), format="csr", rng=rng)
    with patch("svd_regularizer.models.scores._SCORES_PER_TILE", tile_size):
        users, items, *_ = best_items(scores, np.array([4, 0, 2]), k, [closed], None)
    for user, shut in zip([4, 0, 2], closed.toarray()[[4, 0, 2]], strict=True):
        order = np.argsort(-scores.items @ scores.users[user], kind="stable")
        assert items[users == user].tolist() == order[shut[order] == 0][:k].tolist()


@given(st.integers(0, 999))
def test_rare_words_added_later_find_the_same_neighbours(seed):
    rng = np.random.default_rng(seed)
    dense = (rng.random((220, 30)) < np.linspace(0, 0.7, 30)) * rng.random((220, 30), "f")
    words, late = sp.csr_array(dense), np.arange(190, 220)
    grown = RareWords.of(words[:190]).with_texts(words[late], late, 220)
    rare = dense * (np.count_nonzero(dense, axis=0) <= 100)
    expected = rare @ rare.T * (1 - np.eye(220))
    is_clear = np.abs(expected - 0.03) > 1e-5
    found = grown.neighbours(words, np.arange(220)).toarray()
    np.testing.assert_allclose(found[is_clear], (expected**2 * (expected > 0.03))[is_clear], 1e-4)


@pytest.fixture(scope="module")
def data(demo):
    corpus = Corpus.from_texts(demo.items)
    return Dataset.align(corpus, parse_ratings(demo.ratings), parse_users(demo.users), 0)


def test_validation_splits_part_the_ratings_and_hide_whole_items(data):
    splits = validation_splits(data.ratings, 4, np.random.default_rng(0))
    assert len(splits) == 4
    for shown, hidden in splits:
        assert (shown + hidden != data.ratings).nnz == 0
        assert shown.multiply(hidden).nnz == 0
        assert 0.1 < (abs(shown).sum(axis=0) == 0).mean() < 0.22


@pytest.mark.parametrize("for_lists", [False, True])
def test_the_weights_slopes_equal_finite_differences(data, for_lists):
    rng, counts = np.random.default_rng(0), data.corpus.counts
    split = validation_splits(data.ratings, 4, rng)[0]
    theta = rng.dirichlet(np.ones(4), counts.shape[0]).astype("f")
    features = FeatureScales.learn(counts, theta, True).apply(counts, theta)
    factors = fit_factors(split.shown, Settings(n_factors=4), rng)
    maker = VectorMaker.fit(factors, features, RareWords.of(features.words), data.user_levels)
    priors = prior_weights(True, True)
    weights, sample = priors[for_lists], draw_samples(split, *priors, maker, 1, rng)[for_lists]
    _, *slopes = sample.evaluate(weights)
    for side, slope in enumerate(slopes):
        nudge = np.zeros((2, *slope.shape))
        nudge[side] = 0.01 * np.sign(slope)
        up, down = (
            sample.evaluate(Weights(weights.terms, weights.by_item + d[0], weights.by_user + d[1]))[
                0
            ]
            for d in (nudge, -nudge)
        )
        assert (up - down) / 2 == pytest.approx(0.01 * np.abs(slope).sum(), rel=0.02)


@pytest.fixture(scope="module")
def split():
    items, ratings, users = demo_data(n_items=3000, n_users=1200, random_state=2)
    return split_at_random(items, parse_ratings(ratings), users, seed=0)


def fit(split, users, **settings):
    return SVDARTM(n_topics=16, n_factors=16, **settings).fit(split.items, split.ratings, users)


def predict(model, split, task):
    pairs = split.tasks[task].pairs
    return pairs, model.predict_proba(pairs["user_id"], pairs["item_id"])


@pytest.fixture(scope="module")
def model(split):
    return fit(split, split.users)


@pytest.mark.parametrize("task", ["warm items", "new items"])
def test_probabilities_are_calibrated(model, split, task):
    pairs, predicted = predict(model, split, task)
    gaps = (pairs["rating"] - predicted).groupby((predicted * 10).astype(int)).sum()
    assert gaps.abs().sum() / len(pairs) < 0.03


def test_attributes_help_new_users_and_noise_does_no_harm(model, split):
    rng, bare = np.random.default_rng(0), split.users[["user_id"]]
    noise = bare.assign(age=rng.normal(size=len(bare)), town=rng.integers(20, size=len(bare)))
    real, none, noisy = (
        probability_metrics(*predict(fitted, split, "new users"))["AUC"].mean()
        for fitted in (model, fit(split, bare), fit(split, noise))
    )
    assert real > none + 0.03
    assert noisy > none - 0.005


def test_old_and_new_items_share_one_list(model, split):
    lists = model.recommend(split.ratings["user_id"].unique(), k=20)
    assert 0.1 < lists["item_id"].isin(split.tasks["new items"].among).mean() < 0.9


def test_tau_falls_to_zero_when_texts_say_nothing_about_ratings(split):
    shuffled = split.items.assign(
        item_id=split.items["item_id"].sample(frac=1, random_state=0).array
    )
    history = SVDARTM(n_topics=16, n_factors=16).fit(shuffled, split.ratings).history_
    assert history["tau"].iloc[-10:].mean() < 0.5


def test_ratings_teach_the_topics_what_the_text_alone_hides():
    """Each text has a loud subject that no one minds, and two quiet words that decide the likes."""
    rng = np.random.default_rng(0)
    loud, quiet = rng.integers(12, size=900), rng.integers(2, size=900)
    texts = [
        " ".join(
            [f"loud{s}x{w}" for w in rng.integers(15, size=20)]
            + [f"quiet{q}x{w}" for w in rng.integers(30, size=3)]
        )
        for s, q in zip(loud, quiet, strict=True)
    ]
    users, items = np.nonzero(rng.random((200, 700)) < 0.1)
    liked = rng.random(len(users)) < np.where(quiet[items], 0.8, 0.2)
    data = (
        pd.DataFrame({"item_id": range(900), "text": texts}),
        pd.DataFrame({"user_id": users, "item_id": items, "rating": liked}),
    )
    apart, together = (
        SVDARTM(n_topics=8, n_factors=4, tau=tau, word_term=False).fit(*data) for tau in (0, "auto")
    )
    aucs = [
        roc_auc_score(quiet[700:], m.predict_proba(0, range(700, 900))) for m in (apart, together)
    ]
    assert together.history_["tau"].iloc[-1] > 1
    assert aucs[1] > max(0.9, aucs[0] + 0.15)
