import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

from svd_regularizer import SVDARTM, demo_data
from svd_regularizer.comparison.metrics import probability_metrics
from svd_regularizer.comparison.splits import AtRandom
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents, random_phi
from svd_regularizer.models.hybrid.pooling import attribute_effects, fit_pool
from svd_regularizer.models.hybrid.ridge import fit_ridge
from svd_regularizer.models.hybrid.signals.ease import ease_weights
from svd_regularizer.models.hybrid.signals.neighbours import Neighbours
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


def test_ease_equals_one_ridge_regression_for_each_item():
    ratings = sp.random_array((50, 8), density=0.4, format="csr", dtype="f", rng=0)
    weights, dense = ease_weights(ratings, 3.0), ratings.toarray()
    for item in range(8):
        oracle = Ridge(3, fit_intercept=False).fit(np.delete(dense, item, 1), dense[:, item])
        np.testing.assert_allclose(weights[:, item], np.insert(oracle.coef_, item, 0), atol=1e-5)


@given(st.integers(0, 999), st.integers(1, 200))
def test_neighbours_equal_their_naive_twin(seed, n_anchors):
    rng = np.random.default_rng(seed)
    anchors, embeddings, factors = (
        rng.normal(size=(n, 4)).astype("f") for n in (n_anchors, 150, n_anchors)
    )
    index, words = (
        sp.random_array(shape, density=0.2, format="csr", dtype="f", rng=rng)
        for shape in ((12, n_anchors), (150, 12))
    )
    found = Neighbours(anchors, index, factors, svd=None).describe(
        {"content_embedding": embeddings, "words": words, "anchor": np.zeros(150, int)}
    )
    similarities = (embeddings @ anchors.T + (words @ index).toarray()).clip(0).astype(float)
    weights = similarities**6 * ((-similarities).argsort(axis=1).argsort(axis=1) < 30)
    expected = weights @ factors / (weights.sum(axis=1, keepdims=True) + 1e-12)
    np.testing.assert_allclose(found["neighbour_factors"], expected, atol=1e-3)


@pytest.fixture(scope="module")
def split():
    items, ratings, users = demo_data(n_items=3000, n_users=1200, random_state=2)
    return AtRandom()(items.drop(columns="published"), parse_ratings(ratings), users, seed=0)


def fit(split, users, **settings):
    return SVDARTM(n_topics=16, n_factors=16, **settings).fit(split.items, split.ratings, users)


def predict(model, split, task):
    pairs = split.by_name[task].pairs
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


def test_added_items_get_their_share_of_the_rate_and_unwanted_old_ones_do_not(model, split):
    unrated, users = split.by_name["new items"].among, split.ratings["user_id"].unique()[:100]
    is_unrated = split.items["item_id"].isin(unrated)
    added = SVDARTM(n_topics=16, n_factors=16).fit(split.items[~is_unrated], split.ratings)
    added.add_items(split.items[is_unrated])

    def share_of_rate(fitted):
        lists = fitted.recommend(users, k=len(split.items))
        rates = np.exp(lists["score"]).groupby(lists["user_id"]).transform(lambda r: r / r.sum())
        return rates[lists["item_id"].isin(unrated)].sum() / len(users)

    # They are a fifth of the items, and drawn like the rest.
    assert share_of_rate(added) == pytest.approx(0.2, abs=0.07)
    assert share_of_rate(model) < 0.08


def test_tau_stays_near_zero_when_texts_say_nothing_about_ratings(split):
    shuffled = split.items.assign(
        item_id=split.items["item_id"].sample(frac=1, random_state=0).array
    )
    history = SVDARTM(n_topics=16, n_factors=16).fit(shuffled, split.ratings).history_
    assert history["evidence"].max() < 2.5 and history["tau"].max() < 0.1


def auc_of_quiet_words(seed, tau):
    """Each text has a loud subject that no one minds, and two quiet words that decide the likes."""
    rng = np.random.default_rng(seed)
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
    model = SVDARTM(n_topics=8, n_factors=4, tau=tau, word_term=False, max_splits=1).fit(*data)
    return roc_auc_score(quiet[700:], model.predict_proba(0, range(700, 900)))


def test_ratings_teach_the_topics_what_the_text_alone_hides():
    apart, together = (
        np.mean([auc_of_quiet_words(s, tau) for s in range(8)]) for tau in (0, "auto")
    )
    assert together > max(0.9, apart + 0.15)
