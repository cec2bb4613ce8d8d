import pickle

import numpy as np
import pandas as pd
import pytest

from svd_regularizer import load
from tests.worlds import babble, news, pairs, small


def reopened(model, folder):
    model.save(folder / "model.npz")
    return load(folder / "model.npz")


def test_a_removed_item_is_gone_from_every_answer(shop, tmp_path):
    model, items, likes = shop
    gone = [0, 7]
    kept = items["item_id"][~items["item_id"].isin(gone)].tolist()
    theta = model.doc_topic_[kept]
    model.remove_items(gone)
    for one in model, reopened(model, tmp_path), pickle.loads(pickle.dumps(model)):
        assert one.item_ids.tolist() == one.corpus.item_ids.tolist() == kept
        assert np.array_equal(one.doc_topic_, theta) and len(one.item_vectors()) == 98
        answers = one.recommend(k=100), one.similar_items(5, 100), one.search(items["text"][0], 100)
        assert not any(answer["item_id"].isin(gone).any() for answer in answers)
        rater = likes.query("item_id == 0")["user_id"].iloc[0]
        assert not one.explain(rater, 5, n=50)["name"].isin(gone).any()
        pd.testing.assert_frame_equal(one.recommend(k=3), model.recommend(k=3), atol=1e-4)
        assert one.recommend_for(among=[5, 7])["item_id"].tolist() == [5]
        with pytest.raises(ValueError, match="Unknown item id"):
            one.predict_proba(1, 7)


def test_a_late_rating_brings_no_item_back_but_adding_it_does(shop, tmp_path):
    model, items, _ = shop
    model.remove_items(7)
    for one in reopened(model, tmp_path), model:
        with pytest.warns(UserWarning, match="7 were removed"):
            one.add_ratings(pairs([1, 900], [7, 8]))
        assert 7 not in one.item_ids and 900 in one.user_ids
        one.add_items(items[7:8]).add_ratings(pairs([900], [7]))
        assert 7 in one.item_ids and 7 not in one.recommend(900, k=100)["item_id"].tolist()
        assert len(one.recommend(among=[7])) == 150  # its old ratings stay forgotten


def test_removing_a_user_takes_their_ratings_back():
    items, likes = news(np.random.default_rng(0))
    model = small().fit(items, likes)
    before = model.model_
    late = pairs(777, [297, 298, 299], timestamp=likes["timestamp"].max())
    model.add_ratings(late).remove_users([777, 3])
    after, rest = model.model_, likes[likes["user_id"] != 3]
    assert np.array_equal(after.items.plain["n_ratings"], np.bincount(rest["item_id"], None, 300))
    np.testing.assert_allclose(
        after.items.plain["recent_likes"][:, -1], np.bincount(rest["item_id"], None, 300), atol=1e-3
    )
    assert after.raters.take(np.arange(300), 201).weights.nnz == len(rest)
    assert len(model.user_ids) == len(before.user_ids) - 1 == model.recommend()["user_id"].nunique()
    model.add_ratings(pairs([3], [5]))  # they come back as a stranger
    assert len(model.recommend(3, k=1000)) == 299


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_saved_file_holds_nothing_of_a_removed_user(demo, method, tmp_path):
    items, ratings, users = demo
    gone = ["reader-123", "reader-177"]
    users = users.assign(town=np.where(users["user_id"].isin(gone), "Smallhaven", "Bigport"))
    model = small(method=method).fit(items, ratings, users).remove_users(gone)
    loaded = reopened(model, tmp_path)
    for content in (tmp_path / "model.npz").read_bytes(), pickle.dumps(model.model_):
        assert b"bigport" in content and b"reader-124" in content
        assert not any(
            secret in content for secret in (b"smallhaven", b"reader-123", b"reader-177")
        )
    assert loaded.model_.users["weights"].nnz == (~ratings["user_id"].isin(gone)).sum()
    pd.testing.assert_frame_equal(loaded.recommend(k=3), model.recommend(k=3), atol=1e-4)


def test_a_catalogue_that_turns_over_keeps_its_size(shop, tmp_path):
    model, _, _ = shop
    rng, sizes = np.random.default_rng(0), []
    for turn in range(60):
        new = np.arange(10) + 100 + 10 * turn
        names = babble(10, rng, f"name{turn:03}x", length=3)
        texts = [
            f"{text} {name}" for text, name in zip(babble(10, rng, "group0x"), names, strict=True)
        ]
        model.add_items(pd.DataFrame({"item_id": new, "text": texts}))
        model.add_ratings(pairs(rng.integers(150, size=30), rng.choice(new, 30)))
        model.remove_items(new - 100)
        model.save(tmp_path / "model.npz")
        live = model.model_
        sizes.append(
            ((tmp_path / "model.npz").stat().st_size, live.items.n_rows, len(live.rare_words))
        )
    early, late = np.max(sizes[15:30], axis=0), np.max(sizes[45:], axis=0)
    assert (late < 1.05 * early).all()


def test_removal_refuses_what_it_cannot_do_and_changes_nothing(shop, tmp_path):
    model, _, _ = shop
    before = model.model_
    with pytest.raises(ValueError, match=r"Unknown item id.*555"):
        model.remove_items([1, 555])
    with pytest.raises(ValueError, match=r"Unknown user id.*555"):
        model.remove_users([1, 555])
    with pytest.raises(ValueError, match="every item"):
        model.remove_items(model.item_ids)
    assert model.model_ is before
    assert len(model.remove_items([]).remove_users([]).item_ids) == 100
    empty = reopened(model.remove_users(model.user_ids), tmp_path)
    assert empty.recommend().empty and len(empty.recommend_for([1])) == 10
    assert len(empty.add_ratings(pairs([1], [1])).recommend(1)) == 10


def test_a_replaced_text_keeps_its_ratings(shop):
    model, items, likes = shop
    edited = items[:1].assign(text=items["text"][1], title="Corrected")
    with pytest.raises(ValueError, match="replace=True"):
        model.add_items(edited)
    with pytest.raises(ValueError, match="no text column"):
        model.add_items(edited.drop(columns="text"), replace=True)
    model.add_items(edited, replace=True)
    assert len(model.item_ids) == 100 and model.search("corrected")["item_id"][0] == 0
    assert model.doc_topic_[0].argmax() == model.doc_topic_[1].argmax()
    assert len(model.recommend(among=[0])) == 150 - (likes["item_id"] == 0).sum()


def test_replacing_a_text_with_itself_changes_little():
    items, likes = news(np.random.default_rng(0))
    model = small().fit(items, likes)
    before = model.recommend(range(20), among=[290, 295])
    model.add_items(items.iloc[[290, 295]].drop(columns="published"), replace=True)
    pd.testing.assert_frame_equal(model.recommend(range(20), among=[290, 295]), before, atol=0.2)
    assert np.array_equal(model.model_.items.plain["published"], items["published"])


def test_a_name_first_seen_after_the_fit_links_texts(demo, tmp_path):
    model = small().fit(demo.items, demo.ratings)
    base = demo.items["text"].tolist()
    texts = [f"{base[0]} Zyxlor Zyxlor", f"{base[1]} Zyxlor Zyxlor", f"{base[1]} Quomby Quomby"]
    model.add_items(pd.DataFrame({"item_id": ["first", "same", "other"], "text": texts}))
    for one in model, reopened(model, tmp_path):
        both = ["same", "other"]
        assert one.recommend_for(["first"], among=both)["score"].diff()[1] < -0.01
        assert one.recommend_for(["first"], among=both)["item_id"][0] == "same"
        assert one.similar_items("first", among=both)["item_id"][0] == "same"
        assert set(one.search("zyxlor")["item_id"]) == {"first", "same"}
    model.add_ratings(pairs(["fan"], ["first"]))
    assert "zyxlor" in model.explain("fan", "same")["name"].tolist()
    assert model.search("the").empty
