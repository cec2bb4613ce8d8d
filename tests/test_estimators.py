"""One contract for every estimator."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

from svd_regularizer import SVDARTM, SVDLDA, Corpus
from svd_regularizer.comparison.splits import AtRandom
from svd_regularizer.data.ratings import parse_ratings

METHODS = ["default", "paper"]


@pytest.fixture(scope="module")
def split(demo):
    return AtRandom()(demo.items, parse_ratings(demo.ratings), demo.users, seed=0)


@pytest.fixture(
    scope="module",
    params=[(estimator, method) for estimator in (SVDARTM, SVDLDA) for method in METHODS],
    ids=lambda param: f"{param[0].__name__}-{param[1]}",
)
def model(request, split):
    estimator, method = request.param
    model = estimator(n_topics=16, n_passes=15, method=method, n_threads=2)
    return model.fit(split.items, split.ratings, split.users)


def probabilities(model, pairs):
    return model.predict_proba(pairs["user_id"], pairs["item_id"])


@pytest.mark.parametrize("task", ["warm items", "new items", "new users"])
def test_planted_tastes_are_found(model, split, task):
    pairs = split.by_name[task].pairs
    assert roc_auc_score(pairs["rating"], probabilities(model, pairs)) > 0.63


def test_planted_topics_are_found(model):
    topics = model.top_words(6).groupby("topic")["word"].agg(set)
    assert any({"telescope", "galaxy"} <= words for words in topics)
    np.testing.assert_allclose(model.doc_topic_.sum(axis=1), 1, atol=1e-4)


def test_lists_are_ordered_and_hold_nothing_rated(model, split):
    users = split.users["user_id"]
    lists = model.recommend(users, k=7)
    assert lists.columns.tolist() == ["user_id", "item_id", "rank", "score"]
    assert lists["user_id"].tolist() == users.repeat(7).tolist()
    assert lists["rank"].tolist() == list(range(1, 8)) * len(users)
    assert (lists.groupby("user_id")["score"].diff().dropna() <= 0).all()
    assert lists.merge(split.ratings).empty


def test_among_gives_the_full_list_filtered(model, split):
    user, among = split.ratings["user_id"].iloc[0], split.items["item_id"][::3]
    everything = model.recommend(user, k=10_000)
    assert len(everything) == len(split.items) - (split.ratings["user_id"] == user).sum()
    expected = everything[everything["item_id"].isin(among)]["item_id"][:5]
    assert model.recommend([user], k=5, among=among)["item_id"].tolist() == expected.tolist()
    assert model.recommend([user], among=[]).empty


def test_the_same_seed_gives_the_same_model_on_any_threads(model, split):
    pairs, data = split.by_name["warm items"].pairs, (split.items, split.ratings, split.users)
    again = clone(model).set_params(n_threads=1).fit(*data)
    assert np.array_equal(probabilities(again, pairs), probabilities(model, pairs))
    other = again.set_params(random_state=1).fit(*data)
    assert not np.array_equal(probabilities(other, pairs), probabilities(model, pairs))


def test_ratings_move_the_topics_unless_tau_is_zero(model, split):
    flipped = split.ratings.assign(rating=~split.ratings["rating"]).iloc[::2]

    def topics(tau, ratings):
        return clone(model).set_params(tau=tau, n_passes=9).fit(split.items, ratings).topic_word_

    assert np.array_equal(topics(0, split.ratings), topics(0, flipped))
    assert not np.allclose(topics(5, split.ratings), topics(0, split.ratings), atol=1e-4)


def test_likes_alone_with_integer_ids_and_counts(model, split):
    number = {item_id: n for n, item_id in enumerate(split.items["item_id"])}
    corpus = Corpus.from_texts(split.items.assign(item_id=number.values()))
    likes, task = split.ratings[split.ratings["rating"]], split.by_name["new items"]
    likes = likes[["user_id"]].assign(item_id=likes["item_id"].map(number))
    hidden = task.pairs[task.pairs["rating"] & task.pairs["user_id"].isin(likes["user_id"])]
    fitted = clone(model).fit(corpus, likes)
    lists = fitted.recommend(hidden["user_id"].unique(), k=10, among=task.among.map(number))
    assert lists["item_id"].dtype == np.int64
    found = lists.merge(hidden.assign(item_id=hidden["item_id"].map(number)))
    assert len(found) / len(hidden) > 1.7 * 10 / len(task.among)


def test_unknown_ids_are_named(model, split):
    with pytest.raises(ValueError, match=r"Unknown user id.*'nobody'"):
        model.recommend(["nobody"])
    with pytest.raises(ValueError, match=r"Unknown item id.*'nothing'"):
        model.predict_proba(split.users["user_id"][:1], ["nothing"])
    with pytest.raises(NotFittedError):
        clone(model).recommend(["nobody"])


ITEMS = pd.DataFrame({"item_id": [1, 2], "text": ["comet orbit", "garlic sauce"]})
RATINGS = pd.DataFrame({"user_id": ["u", "v"], "item_id": [1, 2], "rating": [1, 0]})


@pytest.mark.parametrize(
    ("items", "ratings", "settings", "cause"),
    [
        (ITEMS, RATINGS[:0], {}, "no ratings"),
        (ITEMS, RATINGS.assign(item_id=["1", "2"]), {}, "no item id in common"),
        (ITEMS, RATINGS.assign(rating=[1, np.nan]), {}, r"NaN.*rating column, first at row 1"),
        (ITEMS, RATINGS.assign(user_id=[None, "v"]), {}, r"NaN.*user_id"),
        (ITEMS, RATINGS.assign(rating=[5, 2]), {}, "from 2 to 5.*like_from"),
        (ITEMS, RATINGS.assign(rating=[5, 2]), {"like_from": 8}, "Every rating is a dislike"),
        (ITEMS.assign(text=["the", ""]), RATINGS, {}, "vocabulary is empty"),
        (ITEMS.assign(item_id=1), RATINGS, {}, "repeats the id"),
        (ITEMS.drop(columns="text"), RATINGS, {}, "no text column"),
        (ITEMS, RATINGS, {"tau": np.nan}, "tau must be"),
        (ITEMS, RATINGS, {"n_topics": 0}, "n_topics must be"),
        (ITEMS, RATINGS, {"taste": "cluster", "method": "paper"}, "needs a users table"),
        (ITEMS, RATINGS, {"taste": "shared"}, 'needs method="paper"'),
    ],
)
def test_bad_input_names_its_cause(items, ratings, settings, cause):
    with pytest.raises(ValueError, match=cause):
        SVDARTM(**settings).fit(items, ratings)


def test_a_rated_item_with_no_text_is_kept_and_reported():
    with pytest.warns(UserWarning, match=r"1 of 2 rated items are not in the corpus \(3\)"):
        model = SVDARTM(n_topics=2).fit(ITEMS, RATINGS.assign(item_id=[1, 3]))
    assert set(model.recommend("u")["item_id"]) == {2, 3}


def test_only_the_plugin_needs_bigartm():
    program = """
import sys
sys.modules["artm"] = None
from svd_regularizer import *
print(len(SVDARTM(n_topics=2, n_passes=1).fit(*demo_data(30, 9)).recommend("reader-0")))
from svd_regularizer import SVDRegularizer
"""
    run = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert run.stdout == "10\n"
    assert "ImportError: BigARTM cannot be imported" in run.stderr
