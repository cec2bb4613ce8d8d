import copy
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from svd_regularizer import SVDARTM
from svd_regularizer.data.rows import Selection
from svd_regularizer.serving.top_k import best_columns


@given(st.lists(st.sampled_from([-np.inf, 0, 1, 2]), min_size=1, max_size=9), st.integers(1, 10))
def test_best_columns_equal_a_stable_sort(row, k):
    expected = sorted((c for c, score in enumerate(row) if score > -np.inf), key=lambda c: -row[c])
    assert best_columns(np.array([row], "f"), k)[1].tolist() == expected[:k]


@pytest.fixture(scope="module")
def model(demo):
    """Some of its rows are from the fit, some have changed since, and some are new."""
    items, ratings, users = demo
    is_early = ratings["item_id"].isin(items["item_id"][:390])
    model = SVDARTM(n_topics=6, n_factors=6, n_passes=3).fit(items[:390], ratings[is_early], users)
    return model.add_items(items[390:]).add_ratings(pd.concat([ratings[~is_early], ratings[:20]]))


def every_score(model, formula, users):
    live = model.model_
    return live.query(formula, users).scores(Selection(live.items_now, np.arange(400))).T


@given(st.integers(0, 999), st.integers(1, 70), st.sampled_from([20, 2**22]))
def test_lists_equal_a_sort_of_all_scores_however_the_work_is_shared(model, seed, k, share):
    rng, users = np.random.default_rng(seed), np.array([4, 0, 2][: 1 + seed % 3])
    among = np.flatnonzero(rng.random(400) < rng.random())
    with patch("svd_regularizer.serving.listing._SCORES_PER_THREAD", share):
        lists = model.recommend(model.user_ids[users], k, among=model.item_ids[among])
    scores = every_score(model, model.model_.shared.scorer.lists, users)
    for user, own in zip(users, scores, strict=True):
        open_items = np.setdiff1d(among, model.model_.users.plain["weights"][[user]].indices)
        listed = lists[lists["user_id"] == model.user_ids[user]]
        np.testing.assert_allclose(listed["score"], np.sort(own[open_items])[::-1][:k], atol=1e-4)
        rows = model.item_ids.get_indexer(listed["item_id"])
        np.testing.assert_allclose(listed["score"], own[rows], atol=1e-4)


@given(st.integers(0, 999))
def test_scores_of_pairs_equal_those_of_whole_rows(model, seed):
    rng, live = np.random.default_rng(seed), model.model_
    users, items = rng.integers(250, size=60), rng.integers(400, size=60)
    for formula in live.shared.scorer.lists, live.shared.scorer.likes:
        expected = every_score(model, formula, users)[np.arange(60), items]
        found = live.query(formula, users).scores_at(np.arange(60), items, live.items_now)
        np.testing.assert_allclose(found, expected, atol=1e-4)
    with patch("svd_regularizer.serving.listing._USERS_PER_PAIR_BLOCK", 7):
        odds = model.predict_proba(model.user_ids[users], model.item_ids[items])
    np.testing.assert_allclose(np.log(odds / (1 - odds)), expected, atol=1e-4)


@pytest.mark.parametrize("k", [1, 10, 400])
def test_the_pruned_scan_equals_scoring_every_item(model, k):
    live, in_full = model.model_, copy.copy(model)
    in_full._is_one_off = True
    together = model.recommend(k=k)
    for user in model.user_ids[::10]:
        listed = together[together["user_id"] == user].reset_index(drop=True)
        np.testing.assert_allclose(listed["score"], in_full.recommend(user, k)["score"], atol=1e-4)
    assert live.layout.dense and live.layout.sparse


def test_tied_items_are_listed_in_their_order(model):
    twins = pd.DataFrame({"item_id": [f"twin-{n}" for n in range(40)], "text": "comet orbit"})
    model = copy.copy(model)
    for row in range(40):
        model.add_items(twins[row : row + 1])
    listed = model.recommend("reader-1", k=7, among=twins["item_id"])
    assert listed["item_id"].tolist() == twins["item_id"][:7].tolist()
