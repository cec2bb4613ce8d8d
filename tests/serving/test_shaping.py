"""`among`, `exclude`, `at`, `diversity` and `reasons`."""

import numpy as np
import pandas as pd
import pytest

from svd_regularizer import Corpus
from tests.worlds import DAY, babble, catalogue, news, pairs, small, stranger


def test_among_may_differ_by_user(shop):
    model, _, _ = shop
    rng = np.random.default_rng(0)
    offered = pairs(rng.choice([9, 2, 30], 60), rng.integers(100, size=60))
    lists = model.recommend(k=4, among=offered)
    assert lists["user_id"].unique().tolist() == offered["user_id"].unique().tolist()
    for user, own in offered.groupby("user_id"):
        listed = lists[lists["user_id"] == user].reset_index(drop=True)
        pd.testing.assert_frame_equal(listed, model.recommend(user, 4, own["item_id"]), atol=1e-5)
    assert model.recommend([2, 77], among=offered)["user_id"].unique().tolist() == [2]
    assert model.recommend(2, among=offered[:0]).empty and model.recommend(2, among=[]).empty


def test_unknown_ids_in_exclude_are_harmless(shop):
    model, _, _ = shop
    best, second = model.recommend(1, k=2)["item_id"]
    tables = pairs([1, 1, 4000], [best, 4000, second]), pairs(["1"], [str(best)])
    for exclude in [best, 4000], [str(best), "never"], *tables:
        assert model.recommend(1, k=1, exclude=exclude)["item_id"][0] == second


@pytest.fixture(scope="module")
def newsroom():
    items, likes = news(np.random.default_rng(0), n_days=320)
    start = pd.Timestamp("2024-01-01").timestamp()
    items["published"] += start
    likes = likes[likes["timestamp"] < 300 * DAY]
    return small().fit(items, likes.assign(timestamp=likes["timestamp"] + start)), start, likes


def test_at_lists_what_is_out_and_fresh_by_then(newsroom):
    model, start, likes = newsroom
    user, before = stranger(model), model.model_
    for day in 100, 299.5, 310:
        listed = model.recommend(user, k=400, at=start + day * DAY)["item_id"]
        assert set(listed) == set(range(int(day) + 1))
    assert model.recommend(user, k=3, at=start + 310 * DAY)["item_id"].min() > 300
    as_date = model.recommend_for([], at="2024-11-06")
    pd.testing.assert_frame_equal(as_date, model.recommend_for([], at=start + 310 * DAY))
    now = model.recommend(user, at=start + likes["timestamp"].max())
    pd.testing.assert_frame_equal(now, model.recommend(user, among=range(300)), atol=1e-4)
    assert np.isfinite(model.recommend(user, at="2200-01-01")["score"]).all()
    assert model.recommend(user, at="1990-01-01").empty and model.model_ is before


@pytest.mark.parametrize("at", ["soon", [1, 2], float("nan"), True, ""])
def test_at_must_be_one_time(newsroom, at):
    with pytest.raises(ValueError, match=r"\bat\b"):
        newsroom[0].recommend(1, at=at)


def test_a_far_at_forgets_no_popularity():
    rng = np.random.default_rng(0)
    liked = (100 * rng.random(4000) ** 3).astype(int)
    likes = pairs(rng.integers(400, size=4000), liked, timestamp=np.arange(4000))
    model = small().fit(catalogue(200, rng), likes)
    assert model.recommend_for(at=10**6, k=5)["item_id"].max() < 15


def test_times_in_another_unit_are_refused(newsroom):
    model, start, _ = newsroom
    with pytest.raises(ValueError, match="another unit"):
        model.add_ratings(pairs([1], [1], timestamp=1000 * start))
    with pytest.raises(ValueError, match="another unit"):
        model.recommend(1, at=1000 * start)


def test_what_only_looks_like_ids_is_refused(shop):
    model, items, _ = shop
    for call in (
        lambda: model.recommend_for({3: 1, 4: 0}),
        lambda: model.recommend_for([{"item_id": 3}]),
        lambda: model.recommend(1, among={1: [3, 4]}),
        lambda: model.recommend(1, exclude=[(1, 3)]),
        lambda: model.similar_items([3]),
        lambda: model.remove_items(items),
    ):
        with pytest.raises(TypeError, match=r"one item id"):
            call()


def test_diversity_keeps_a_series_and_a_copy_from_the_top(demo):
    items, ratings, _ = demo
    model, rng = small().fit(items, ratings), np.random.default_rng(0)
    liked, best = items.iloc[:3], model.recommend_for(items["item_id"][:3], k=1)["item_id"][0]
    plot = items.set_index("item_id")["text"][best]
    parts = [f"{plot} {extra}" for extra in babble(3, rng)]
    titles = [f"The Moon Saga, part {n}" for n in (1, 2, 3)]
    added = {"item_id": ["s1", "s2", "s3", "copy"], "text": [*parts, liked["text"][0]]}
    model.add_items(pd.DataFrame({**added, "title": [*titles, liked["title"][0]]}))
    model.add_ratings(pairs(model.user_ids[:60].repeat(4), np.tile(added["item_id"], 60)))
    plain, varied = (model.recommend_for(liked["item_id"], k=5, diversity=d) for d in (0, 0.3))
    assert set(added["item_id"]) <= set(plain["item_id"])
    assert varied["item_id"].isin(["s1", "s2", "s3", best]).sum() == 1
    assert "copy" not in set(varied["item_id"]) and varied["rank"].tolist() == [1, 2, 3, 4, 5]
    many = model.recommend(model.user_ids[70:73], k=5, diversity=0.3)
    assert many["rank"].tolist() == [1, 2, 3, 4, 5] * 3
    for bad in -0.1, 2, "much":
        with pytest.raises(ValueError, match="diversity must be"):
            model.recommend_for([], diversity=bad)


def test_a_reason_names_titles_that_the_user_liked(shop):
    model, items, likes = shop
    lists = model.recommend(range(20), k=3, reasons=True)
    pd.testing.assert_frame_equal(lists.drop(columns="reason"), model.recommend(range(20), k=3))
    named = lists["reason"].str.findall("“(.*?)”")
    assert (named.str.len() > 0).mean() > 0.8
    for user, titles in zip(lists["user_id"], named, strict=True):
        assert set(titles) <= set(items["title"][likes["item_id"][likes["user_id"] == user]])
    assert not model.recommend_for([], reasons=True)["reason"].str.contains("you liked").any()
    assert list(model.recommend(1, among=[], reasons=True))[-1] == "reason"


def test_a_dislike_is_never_called_a_like(demo):
    model = small().fit(demo.items, demo.ratings)
    history = pd.DataFrame({"item_id": demo.items["item_id"][:8], "rating": 0})
    assert (
        not model.recommend_for(history, k=30, reasons=True)["reason"].str.contains("liked|“").any()
    )


def test_one_shared_name_is_no_reason(demo):
    model, texts = small().fit(demo.items, demo.ratings), demo.items["text"]
    added = {"item_id": ["toys", "prison"], "text": [text + " Andy" * 30 for text in texts[:2]]}
    model.add_items(pd.DataFrame({**added, "title": ["Toys", "Prison"]}))
    assert "andy" not in model.recommend_for(["toys"], among=["prison"], reasons=True)["reason"][0]


def test_items_that_came_as_counts_are_named_by_their_words(demo):
    model = small().fit(Corpus.from_texts(demo.items), demo.ratings)
    reasons = model.recommend(model.user_ids[:20], k=2, reasons=True)["reason"]
    assert reasons.str.contains("an item on ").any() and not reasons.str.contains("article-").any()


def test_no_unnamed_part_leads_an_explanation(demo):
    model = small(n_topics=16, n_factors=16).fit(demo.items, demo.ratings)
    n_unnamed = 0
    for user, item, score in model.recommend(model.user_ids[:60], k=1).drop(columns="rank").values:
        parts = model.explain(user, item)
        assert parts["contribution"].sum() == pytest.approx(score, abs=1e-4)
        kind, name, _ = parts.loc[parts.query("kind != 'constant'")["contribution"].idxmax()]
        n_unnamed += kind == "similar users" or name.endswith("others)")
    assert n_unnamed < 3
