import numpy as np
import pandas as pd
import pytest

from svd_regularizer.comparison.baselines import EASE, Popularity, TfidfCosine, Trending


def texts(n):
    return pd.DataFrame({"item_id": range(n), "text": "comet"})


@pytest.mark.parametrize("baseline", [Popularity, TfidfCosine])
def test_baselines_list_the_obvious_item_and_no_rated_one(baseline):
    items = pd.DataFrame({"item_id": [*"abc"], "text": ["comet moon", "oven pie", "comet star"]})
    ratings = pd.DataFrame({"user_id": [1, 2, 3], "item_id": [*"acc"]})
    listed = baseline().fit(items, ratings).recommend([1], k=3, among=[*"abc"])
    assert listed["item_id"].tolist() == ["c", "b"]


def test_an_added_text_is_listed_for_an_added_user():
    items = pd.DataFrame({"item_id": [*"abc"], "text": ["comet moon", "oven pie", "comet pie"]})
    model = TfidfCosine().fit(items, pd.DataFrame({"user_id": [1], "item_id": ["a"]}))
    model.add_items(pd.DataFrame({"item_id": ["d"], "text": ["pie in the oven"]}))
    model.add_ratings(pd.DataFrame({"user_id": [2], "item_id": ["b"]}))
    assert model.recommend([2], 3, [*"abcd"])["item_id"].tolist() == [*"dca"]


def test_trending_follows_a_change_that_popularity_misses():
    liked = np.repeat(range(6), [300, 60, 60, 60, 60, 60])
    ratings = pd.DataFrame({"user_id": range(600), "item_id": liked, "timestamp": range(600)})
    ratings = ratings.sample(frac=1, random_state=0)
    firsts = [
        model.fit(texts(6), ratings).recommend(["visitor"], 1, range(6))["item_id"].item()
        for model in (Popularity(), Trending())
    ]
    assert firsts == [0, 5]


def test_ease_is_a_ridge_regression_of_each_item_on_the_others():
    likes = np.random.default_rng(0).random((40, 8)) < 0.5
    users, items = likes.nonzero()
    model = EASE(ridge=3).fit(texts(8), pd.DataFrame({"user_id": users, "item_id": items}))
    others = likes[:, 1:].astype(float)
    weights = np.linalg.solve(others.T @ others + 3 * np.eye(7), others.T @ likes[:, 0])
    asked = np.unique(users)
    found = model.predict_proba(asked, np.zeros_like(asked))
    np.testing.assert_allclose(found, (others @ weights)[asked], atol=1e-4)
