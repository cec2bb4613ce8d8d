import numpy as np
import pandas as pd
import pytest

from svd_regularizer import compare
from svd_regularizer.comparison.baselines import Popularity
from svd_regularizer.comparison.splits import AtRandom, ByTime, share_before
from svd_regularizer.data.ratings import parse_ratings

PAIR = ["user_id", "item_id"]


def test_hidden_ratings_items_and_users_are_not_in_training(dated_demo):
    items, ratings, users = dated_demo
    split = AtRandom()(items, parse_ratings(ratings), users, seed=3)
    for task in split.tasks:
        assert len(task.pairs) > 100
        assert task.pairs.merge(split.ratings, on=PAIR).empty
    assert not split.ratings["item_id"].isin(split.by_name["new items"].among).any()
    assert not split.ratings["user_id"].isin(split.by_name["new users"].pairs["user_id"]).any()
    assert not split.unread["item_id"].isin(split.items["item_id"]).any()
    assert "timestamp" not in split.ratings


@pytest.mark.parametrize("unit", ["s", "D"])
def test_a_replay_shows_nothing_before_its_time(dated_demo, unit):
    items, ratings, _ = dated_demo
    items = items.assign(published=items["published"].dt.floor(unit))
    ratings = parse_ratings(ratings.assign(timestamp=ratings["timestamp"].dt.floor(unit)))
    split = ByTime(0.7)(items, ratings, None, seed=0)
    published = items.set_index("item_id")["published"].astype(ratings["timestamp"].dtype)
    shown, known = split.ratings, set(split.items["item_id"])
    assert len(shown) / len(ratings) == pytest.approx(0.7, abs=0.01)
    assert len(known) < len(items)
    for task in split.tasks:
        assert shown["timestamp"].max() < task.pairs["timestamp"].min()
        is_returning = task.pairs["user_id"].isin(shown["user_id"])
        assert ((task.pairs["split"] == "by time") == is_returning).all()
        if task.items_before is not None:
            known |= set(task.items_before["item_id"])
        assert set(task.pairs["item_id"]) <= set(task.among) == known
        assert published[task.among].max() <= task.pairs["timestamp"].max()
        shown = pd.concat([shown, task.ratings_after])
    assert len(shown) == len(ratings)


class Seer(Popularity):
    """Lists each user's latest like, which is a hit only if it is told a window too early."""

    def add_ratings(self, ratings):
        self.latest = ratings
        return super().add_ratings(ratings)

    def recommend(self, user_ids, k, among):
        return self.latest[self.latest["user_id"].isin(user_ids)]


def test_a_model_hears_of_a_window_only_after_it_has_answered(dated_demo):
    result = compare(*dated_demo, models={"seer": Seer()}, n_seeds=1)
    assert result.table["split"][0] == "by time"
    assert result.scores["NDCG@50"].max() == 0


def test_a_cut_is_a_share_or_a_time():
    dated = pd.DataFrame({"timestamp": pd.date_range("2024-01-01", periods=10)})
    numbered = pd.DataFrame({"timestamp": np.arange(100, 110)})
    assert share_before(0.25, dated) == 0.25
    assert share_before("2024-01-08", parse(dated)) == 0.7
    assert share_before(104, parse(numbered)) == 0.4
    for cut, ratings in (("2030-01-01", dated), ("soon", dated), (80, numbered), (1.0, numbered)):
        with pytest.raises(ValueError, match="cut must be"):
            share_before(cut, parse(ratings))


def parse(times):
    return parse_ratings(times.assign(user_id=1, item_id=range(len(times))))
