"""Search, similar items and vectors."""

import numpy as np
import pandas as pd
import pytest

from svd_regularizer.serving.searching import _word_matches
from tests.worlds import N_GROUPS, catalogue, likes_in_group, small


def test_search_finds_a_title_that_one_text_has_and_then_the_subject(shop):
    model, items, _ = shop
    assert model.search(items["title"][37].upper())["item_id"][0] == 37
    found = model.search("group2x7", k=15)
    assert list(found) == ["item_id", "rank", "score"] and found["score"].is_monotonic_decreasing
    has_word = items["text"][found["item_id"]].str.contains(r"group2x7\b")
    assert has_word.iloc[0] and not has_word.all() and (found["item_id"] % N_GROUPS == 2).all()
    assert model.search("unheard of").empty and model.search("").empty
    with pytest.raises(TypeError, match="one string"):
        model.search(["a", "b"])


def test_search_leans_to_a_users_taste(shop):
    model, _, _ = shop
    text = "group1x3 group1x4 group2x3 group2x4"
    shares = [(model.search(text, 6, user)["item_id"] % N_GROUPS == 1).mean() for user in (1, 2)]
    assert shares[0] > 0.5 > shares[1]


def test_word_matches_equal_a_plain_bm25(shop):
    model, items, _ = shop
    model.add_items(items[:1].assign(text="group0x1 group0x1 group1x2"), replace=True)
    counts, wanted = model.corpus.counts.toarray(), model.corpus.counts[[0]]
    lengths = np.array([5] + [14] * 99)  # with the two words of each title
    expected, most = 0, 0
    for column in counts.T[wanted.indices]:
        weight = np.log(1 + (100 - (column > 0).sum() + 0.5) / ((column > 0).sum() + 0.5))
        expected += weight * column / (column + 1.2 * (0.25 + 0.75 * lengths / lengths.mean()))
        most += weight
    found = _word_matches(model.model_, {"counts": wanted.indices})
    np.testing.assert_allclose(found, expected / most, atol=1e-5)


def test_search_finds_an_attribute_and_a_title_of_stop_words(demo):
    items = demo.items.assign(author=["Ann Lee", "Bo Ray", "Ann Ray", "Cy Lee"] * 100)
    items.loc[5, "title"] = "Up (2009)"
    model = small().fit(items, demo.ratings)
    found = model.search("something by ann RAY")["item_id"]
    assert set(items.set_index("item_id")["author"][found]) == {"Ann Ray"}
    assert model.search("up")["item_id"].tolist() == [items["item_id"][5]]
    assert model.search("\ud800").empty


class ByLength:
    def encode(self, texts):
        return [[len(text) % 2, 1 - len(text) % 2, 0.1] for text in texts]


def test_search_uses_the_encoder_for_words_that_no_text_has(demo):
    model = small(encoder=ByLength()).fit(demo.items, demo.ratings)
    lengths = (demo.items["title"] + "\n" + demo.items["text"]).str.len().set_axis(model.item_ids)
    assert (lengths[model.search("qqq")["item_id"]] % 2 == 1).all()


@pytest.mark.parametrize("method", ["default", "paper"])
def test_similar_items_use_what_the_ratings_know(method):
    rng = np.random.default_rng(0)
    items = catalogue(100, rng, telling=False)
    model = small(method=method).fit(
        items[1:], likes_in_group(600, 100, 8, rng).query("item_id > 0")
    )
    assert (model.similar_items(6)["item_id"] % N_GROUPS == 1).mean() >= 0.9
    every = model.similar_items(6, k=200).set_index("item_id")["similarity"]
    some = model.similar_items(6, among=[6, 7, 11, 11])
    assert some["item_id"].tolist() == [11, 7] and every.max() <= 1 + 1e-5
    np.testing.assert_allclose(some["similarity"], every[[11, 7]], atol=1e-5)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_the_best_by_vectors_hold_the_best_by_scores(demo, method):
    model = small(method=method).fit(*demo).remove_items("article-3")
    users, items = model.user_vectors(model.user_ids), model.item_vectors()
    assert users.dtype == items.dtype == np.float32 and items.flags.c_contiguous
    assert np.array_equal(model.user_vectors("reader-5").round(3), users[5:6].round(3))
    lists = model.recommend(k=400)
    cells = (
        model.user_ids.get_indexer(lists["user_id"]),
        model.item_ids.get_indexer(lists["item_id"]),
    )
    products = pd.Series((users @ items.T)[cells])
    ranks = products.groupby(lists["user_id"]).rank(ascending=False)
    assert (ranks[lists["rank"] <= 10] <= 40).mean() > 0.97
    if method == "paper":  # it has no sparse term to leave out
        np.testing.assert_allclose(products, lists["score"], atol=1e-4)
