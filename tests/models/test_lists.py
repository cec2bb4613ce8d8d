"""Lists that any user would call wrong, and the rules that keep them right."""

import copy

import numpy as np
import pandas as pd
import pytest

from svd_regularizer import SVDARTM, SVDLDA
from tests.worlds import (
    DAY,
    catalogue,
    likes_in_group,
    news,
    pairs,
    share_in_group,
    small,
    stranger,
)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def scores_of(model, users, items):
    lists = model.recommend(users, len(items), items)
    return lists.set_index(["user_id", "item_id"])["score"].sort_index()


@pytest.mark.parametrize(("n_users", "n_each"), [(5, 1), (20, 2), (250, 1), (250, 2)])
@pytest.mark.parametrize("is_timed", [False, True])
def test_a_few_likes_give_lists_on_their_subject(rng, n_users, n_each, is_timed):
    likes = likes_in_group(n_users, 400, n_each, rng)
    likes = likes.assign(timestamp=rng.permutation(len(likes))) if is_timed else likes
    assert share_in_group(SVDARTM().fit(catalogue(400, rng), likes).recommend()) > 0.9


@pytest.mark.parametrize("is_timed", [False, True])
def test_no_like_lowers_an_items_score(rng, is_timed):
    items, likes = catalogue(420, rng), likes_in_group(300, 380, 15, rng)
    likes = likes.assign(timestamp=rng.permutation(len(likes))) if is_timed else likes
    model = small().fit(items[:400], likes).add_items(items[400:])
    for item in 0, 390, 410:  # rated, unwanted so far, and new
        for fan in range(0, 25, 5):
            before = scores_of(model, range(100, 300), [item])
            model.add_ratings(pairs([fan], [item]))
            change = scores_of(model, range(100, 300), [item]) - before
            among_its_group = change[change.index.get_level_values(0) % 5 == 0]
            # A like also says whose item it is, which may move it a little either way for one user.
            assert among_its_group.mean() > -0.01
            assert among_its_group.min() > (0 if item and not fan else -0.1)


@pytest.mark.parametrize("estimator", [SVDARTM, SVDLDA])
def test_unwanted_items_stay_out_unless_a_date_says_that_they_are_new(rng, estimator, caplog):
    items, likes = catalogue(500, rng), likes_in_group(400, 400, 12, rng)
    undated = small(estimator).fit(items, likes)
    assert "100 of 500 items have no rating and no date" in caplog.text
    assert (undated.recommend()["item_id"] >= 400).mean() < 0.02
    years = np.where(items["item_id"] < 450, 2020, 2026)
    dated = small(estimator).fit(items.assign(published=years), likes)
    copies = small(estimator).fit(items[:450], likes).add_items(items[450:])
    for model in dated, copies:
        scores = scores_of(model, range(50), range(400, 500)).groupby("item_id").mean()
        assert scores.loc[450:].mean() > scores.loc[:449].mean() + 0.5


@pytest.mark.parametrize("estimator", [SVDARTM, SVDLDA])
def test_this_weeks_news_comes_first_and_updates_keep_it_so(rng, estimator):
    items, likes = news(rng)
    is_early = likes["timestamp"] < 240 * DAY
    model = small(estimator).fit(items[:240], likes[is_early])
    assert (model.recommend(k=1)["item_id"] >= 225).mean() > 0.9
    model.add_items(items[240:]).add_ratings(likes[~is_early])
    lists = model.recommend(k=1)
    assert (lists["item_id"] >= 285).mean() > 0.9
    assert share_in_group(lists) > 0.8


def test_old_events_that_arrive_late_make_no_trend(rng):
    items, likes = news(rng)
    model = small().fit(items, likes)
    first, fans = model.recommend(stranger(model), k=5)["item_id"], np.arange(1000, 1040)
    backfilled = copy.copy(model).add_ratings(pairs(fans, 100, timestamp=101 * DAY))
    assert backfilled.recommend(-1, k=5)["item_id"].equals(first)
    revived = model.add_ratings(pairs(fans, 100, timestamp=300 * DAY))
    assert scores_of(revived, -1, [100]).item() > scores_of(backfilled, -1, [100]).item() + 2


def test_a_date_far_ahead_ages_nothing_else(rng):
    items, likes = news(rng)
    model = small().fit(items, likes)
    before = model.recommend(range(20))
    model.add_items(items[:1].assign(item_id=999, published=9000 * DAY))
    pd.testing.assert_frame_equal(model.recommend(range(20), exclude=[999]), before, atol=1e-4)


def test_a_users_side_follows_from_their_history_alone(rng):
    items, likes = news(rng)
    model = small().fit(items, likes)
    model.add_ratings(likes[likes["user_id"] < 10].assign(user_id=lambda own: own["user_id"] + 500))
    members, twins = (model.recommend(range(first, first + 10)) for first in (0, 500))
    assert (
        len(members.merge(twins.assign(user_id=twins["user_id"] - 500), on=["user_id", "item_id"]))
        >= 90
    )


def test_counts_after_updates_equal_those_of_one_fit(rng):
    items, likes = news(rng)
    likes = likes.sort_values("timestamp")
    model = small().fit(items, likes[:2000])
    for start in range(2000, len(likes), 700):
        model.add_ratings(likes[start : start + 700])
    live = model.model_
    (signal,) = [s for s in live.shared.scorer.signals if s.name == "recent counts"]
    decays = np.exp(-np.arange(len(likes))[::-1, None] * signal.decay_rates.astype(float))
    expected = pd.DataFrame(decays).groupby(likes["item_id"].to_numpy()).sum().reindex(range(300))
    found = np.expm1(live.items_now["log_counts"][:, : decays.shape[1]]) * 0.2
    np.testing.assert_allclose(found, expected.fillna(0), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("n_ratings", [60, 600, 6000])
@pytest.mark.parametrize("rate", [0.02, 0.5, 0.95])
def test_probabilities_follow_the_base_rate(rng, n_ratings, rate):
    users, items = np.divmod(rng.permutation(100 * 200)[:n_ratings], 200)
    ratings = pairs(users, items, rating=np.arange(n_ratings) < rate * n_ratings)
    model = SVDARTM(n_topics=8).fit(catalogue(200, rng), ratings)
    odds = model.predict_proba(users, rng.permutation(items))
    assert odds.mean() == pytest.approx(ratings["rating"].mean(), abs=0.04)


def test_a_dislike_shows_what_a_user_looks_at_but_less_than_a_like(rng):
    items, likes = catalogue(300, rng), likes_in_group(300, 300, 15, rng)
    model = small().fit(items, likes.assign(rating=rng.random(len(likes)) < 0.7))
    model.add_ratings(pairs(1000, [0, 5, 10], rating=0))
    model.add_ratings(pairs(1001, [0, 5, 10, 1, 6, 11], rating=[0, 0, 0, 1, 1, 1]))
    assert share_in_group(model.recommend([1000, 1001])) > 0.9
