import numpy as np
import pandas as pd
import pytest

from tests.worlds import N_GROUPS, news, small, stranger


def overlap(model, ratings, users):
    shares = []
    for user in users:
        visit = model.recommend_for(ratings[ratings["user_id"] == user])
        shares.append(visit["item_id"].isin(model.recommend(user)["item_id"]).mean())
    return np.mean(shares)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_visitor_with_a_members_history_gets_the_members_list(demo, method):
    model = small(method=method).fit(demo.items, demo.ratings)
    assert overlap(model, demo.ratings, model.user_ids[:40]) > 0.9


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_visitor_may_have_attributes(demo, method):
    model, row = small(method=method).fit(*demo), demo.users.iloc[:1].assign(user_id="twin")
    visit = model.recommend_for(attributes=row.drop(columns="user_id").iloc[0].to_dict())
    expected = model.add_ratings(None, row).recommend("twin").drop(columns="user_id")
    pd.testing.assert_frame_equal(visit, expected, atol=1e-5)
    assert not np.allclose(visit["score"], model.recommend_for()["score"])


def test_a_visitors_events_keep_their_times():
    items, likes = news(np.random.default_rng(0))
    model = small().fit(items, likes)
    assert overlap(model, likes, range(30)) > 0.95


def test_a_visit_stores_nothing_and_equals_joining(shop):
    model, _, _ = shop
    before = model.model_
    visit = model.recommend_for([3, 8, 13], k=5)
    assert model.model_ is before
    assert list(visit) == ["item_id", "rank", "score"]
    assert (visit["item_id"] % N_GROUPS == 3).all() and not visit["item_id"].isin([3, 8, 13]).any()
    model.add_ratings(pd.DataFrame({"user_id": 999, "item_id": [3, 8, 13]}))
    assert visit["item_id"].isin(model.recommend(999, k=7)["item_id"]).all()


@pytest.mark.parametrize("nothing", [[], (), None, pd.DataFrame(), pd.Series([], dtype=object)])
def test_no_events_give_a_new_users_list(shop, nothing):
    model, _, _ = shop
    first_visit = model.recommend_for(nothing)
    expected = model.recommend(stranger(model)).drop(columns="user_id")
    pd.testing.assert_frame_equal(first_visit, expected, atol=1e-5)


def test_the_latest_click_counts_most_where_there_are_times():
    rng = np.random.default_rng(0)
    items, likes = news(rng)
    model, first, second = small().fit(items, likes), [250, 255, 260], [251, 256, 261]

    def lead_of_group_one(history):
        scores = model.recommend_for(history, among=[295, 296]).set_index("item_id")["score"]
        return scores[296] - scores[295]

    assert lead_of_group_one(first + second) > lead_of_group_one(second + first)


def test_odd_histories(shop):
    model, _, likes = shop
    plain = model.recommend_for([3, 8])
    pd.testing.assert_frame_equal(model.recommend_for(["3", "8"]), plain)
    with pytest.warns(UserWarning, match=r"does not know the item.*4000"):
        pd.testing.assert_frame_equal(model.recommend_for([3, 4000, 8]), plain)
    assert model.recommend_for([3, 3, 8])["item_id"].is_unique
    with pytest.raises(ValueError, match="several users"):
        model.recommend_for(likes)
    with pytest.raises(ValueError, match="no item_id column"):
        model.recommend_for(pd.DataFrame({"thing": [3]}))
    with pytest.raises(TypeError, match="must be item ids"):
        model.recommend_for([3], exclude=likes)
