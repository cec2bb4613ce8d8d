"""Explaining and updating a trained model."""

import copy
import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.base import clone

from svd_regularizer import SVDARTM, SVDLDA, Corpus, load, plot_history, plot_tastes
from svd_regularizer.comparison.metrics import probability_metrics

SETTINGS = [{}, {"word_term": False}, {"method": "paper"}]


def is_late(ids):
    return ids.str.endswith(("0", "5"))


@pytest.fixture(scope="module", params=SETTINGS, ids=str)
def trained(request, demo):
    """A model that has seen neither the late items nor the late users."""
    items, ratings, users = demo
    early = ratings[~is_late(ratings["item_id"]) & ~is_late(ratings["user_id"])]
    return SVDARTM(n_topics=16, n_factors=16, **request.param).fit(
        items[~is_late(items["item_id"])], early, users[~is_late(users["user_id"])]
    )


@pytest.fixture
def model(trained):
    return copy.copy(trained)


def auc(model, ratings):
    predicted = model.predict_proba(ratings["user_id"], ratings["item_id"])
    return probability_metrics(ratings, predicted)["AUC"].mean()


def late_users_ratings(demo):
    return demo.ratings[is_late(demo.ratings["user_id"]) & ~is_late(demo.ratings["item_id"])]


def test_explanations_add_up_to_the_score_for_old_and_new(model, demo):
    model.add_items(demo.items[is_late(demo.items["item_id"])]).add_ratings(
        late_users_ratings(demo)
    )
    lists = model.recommend(["reader-1", "reader-5"], k=400).iloc[::37]
    assert is_late(lists["item_id"]).nunique() == 2
    for user, item, _, score in lists.itertuples(index=False):
        assert model.explain(user, item, n=2)["contribution"].sum() == pytest.approx(
            score, abs=1e-4
        )


def test_an_explanation_names_the_items_words_and_the_users_likes(model, demo):
    item = model.recommend("reader-1", k=1)["item_id"][0]
    parts = model.explain("reader-1", item)
    named = parts[~parts["name"].str.startswith("(")].groupby("kind")["name"].agg(set)
    likes = demo.ratings.query("user_id == 'reader-1' and rating == 1")["item_id"]
    text = " ".join(demo.items.set_index("item_id").loc[item])
    assert named["past like"] <= set(likes)
    assert any(name.split(", ")[0] in text for name in named["topic"])
    assert ("word" in named) == (model.method == "default" and model.word_term)
    assert all(word in text for word in named.get("word", ()))


def test_added_items_are_ranked_as_well_as_if_present_at_fit(model, demo):
    items, ratings, users = demo
    ratings = ratings[~is_late(ratings["user_id"])]
    hidden = ratings[is_late(ratings["item_id"])]
    before = model.recommend("reader-1", k=50)
    refit = clone(model).fit(items, ratings.drop(hidden.index), users)
    model.add_items(items[is_late(items["item_id"])])
    assert auc(model, hidden) > max(0.6, auc(refit, hidden) - 0.03)
    pd.testing.assert_frame_equal(
        model.recommend("reader-1", 50, before["item_id"]), before, atol=1e-5
    )


def test_added_users_are_served_by_attributes_or_by_ratings(model, demo):
    late = late_users_ratings(demo)
    hidden, users = late.iloc[::3], demo.users[is_late(demo.users["user_id"])]
    with pytest.raises(ValueError, match="Unknown user"):
        auc(model, hidden)
    anonymous = model.add_ratings(None, users[["user_id"]])
    described = copy.copy(anonymous).add_ratings(None, users)
    rated = copy.copy(anonymous).add_ratings(late.drop(hidden.index))
    assert auc(described, hidden) > auc(anonymous, hidden) + 0.02
    losses = [
        probability_metrics(hidden, m.predict_proba(hidden["user_id"], hidden["item_id"]))
        for m in (anonymous, rated)
    ]
    assert losses[1]["log loss"].mean() < losses[0]["log loss"].mean()
    assert rated.recommend(users["user_id"], k=50).merge(late.drop(hidden.index)).empty


def test_a_few_likes_steer_a_new_users_topics(model, demo):
    items = demo.items[~is_late(demo.items["item_id"])]
    for user, word in ("stargazer", "telescope"), ("cook", "recipe"):
        liked = items["item_id"][items["text"].str.count(word).nlargest(6).index]
        model.add_ratings(pd.DataFrame({"user_id": user, "item_id": liked}))
    tastes = [
        model.topic_tastes(user).set_index("words")["taste"] for user in ("stargazer", "cook")
    ]
    difference = tastes[0] - tastes[1]
    assert {"telescope", "galaxy"} & set(difference.idxmax().split(", "))
    assert {"recipe", "oven"} & set(difference.idxmin().split(", "))


def test_a_later_rating_replaces_an_earlier_one_and_moves_the_item(model):
    users = model.user_ids[:60]
    odds = []
    for liked in (True, False):
        model.add_ratings(pd.DataFrame({"user_id": users, "item_id": "article-1", "rating": liked}))
        odds.append(model.predict_proba(model.user_ids[60:], "article-1").mean())
    assert odds[0] > odds[1] + 0.3


def test_a_text_can_follow_its_ratings_but_not_replace_another(model, demo):
    with pytest.warns(UserWarning, match="not in the corpus"):
        model.add_ratings(pd.DataFrame({"user_id": ["reader-1"], "item_id": ["article-0"]}))
    model.add_items(demo.items[:1])
    assert model.doc_topic_[model.item_ids.get_loc("article-0")].max() > 0.2
    before = model.model_
    with pytest.raises(ValueError, match="already has a text"):
        model.add_items(demo.items.iloc[[5, 1]])
    with pytest.raises(ValueError, match="learned from 'occupation'"):
        model.add_ratings(None, pd.DataFrame({"user_id": ["x"], "job": ["artist"]}))
    assert model.model_ is before


def test_a_copied_text_is_the_most_similar(model, demo):
    model.add_items(demo.items[1:2].assign(item_id="copy"))
    similar = model.similar_items("copy", k=5)
    assert "article-1" in similar["item_id"].tolist()
    assert "copy" not in similar["item_id"].tolist()


def test_everyone_can_be_served_with_exclusions(model):
    lists = model.recommend(k=2)
    assert lists["user_id"].unique().tolist() == model.user_ids.tolist()
    best, second = (lists[lists["rank"] == rank] for rank in (1, 2))
    assert model.recommend(k=1, exclude=best)["item_id"].tolist() == second["item_id"].tolist()
    assert not model.recommend(exclude=best["item_id"])["item_id"].isin(best["item_id"]).any()


def test_a_pickle_gives_the_same_lists(model):
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).recommend(), model.recommend())


def test_plots_draw_the_models_figures(model):
    bars = plot_tastes(model, "reader-1", n=3).axes[0].patches
    assert bars[-1].get_width() == model.topic_tastes("reader-1")["taste"].max()
    figure = plot_history(model)
    assert figure.axes[0].lines[0].get_ydata().tolist() == model.history_["tau"].tolist()
    assert figure._repr_png_().startswith(b"\x89PNG")


def table(*rows):
    return pd.DataFrame(rows, columns=["user_id", "item_id", "rating"])


TEXTS = ["comet orbit", "garlic sauce", ""]
DEGENERATE = {
    "one user": (TEXTS, table((0, 0, 1), (0, 1, 0))),
    "one rating": (TEXTS, table((0, 0, 1))),
    "one item": (TEXTS[:1], table((0, 0, 1), (1, 0, 0))),
    "only the empty text is rated": (TEXTS, table((0, 2, 1), (1, 2, 1))),
    "all like all": (TEXTS, table(*((u, a, 1) for u in range(200) for a in range(3)))),
    "one word": (
        ["comet"] * 150,
        table(*((u, (u * a) % 150, a % 2) for u in range(60) for a in range(9))),
    ),
    "one giant text": (["comet orbit dust " * 20_000, *TEXTS], table((0, 0, 1), (1, 1, 1))),
}


@pytest.mark.parametrize("name", DEGENERATE)
@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("estimator", [SVDARTM, SVDLDA])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_degenerate_data_gives_sound_results(name, method, estimator):
    texts, ratings = DEGENERATE[name]
    items = pd.DataFrame({"item_id": range(len(texts)), "text": texts})
    model = estimator(n_topics=9, n_factors=5, n_passes=4, method=method).fit(items, ratings)
    model.add_items(pd.DataFrame({"item_id": [999], "text": ["comet"]}))
    model.add_ratings(table((777, 0, 1)))
    probabilities = model.predict_proba(777, model.item_ids)
    assert ((probabilities > 0) & (probabilities < 1)).all()
    assert 999 in model.recommend(777, k=500)["item_id"].tolist()
    assert np.isfinite(model.explain(777, 999)["contribution"]).all()


def test_scipy_matrices_stand_for_both_tables(demo):
    corpus = Corpus.from_texts(demo.items)
    users, items = (
        demo.ratings["user_id"].factorize()[0],
        corpus.item_ids.get_indexer(demo.ratings["item_id"]),
    )
    stars = sp.coo_matrix((demo.ratings["rating"] * 3 + 2, (users, items)), (250, 400))
    model = SVDARTM(n_topics=4, n_factors=4, n_passes=3, like_from=4)
    from_matrices = clone(model).fit(corpus.counts, stars).predict_proba(users, items)
    rows = pd.DataFrame(
        {"user_id": users, "item_id": demo.ratings["item_id"], "rating": stars.data}
    )
    assert np.array_equal(
        from_matrices, model.fit(corpus, rows).predict_proba(users, rows["item_id"])
    )


def test_any_script_and_own_tokenizers_and_stop_words():
    items = pd.DataFrame({"item_id": [0, 1, 2], "text": ["Кот и ПЁС", "हिन्दी भाषा", "東京都 a-b"]})
    ratings = table((0, 0, 1))
    words = set(SVDARTM(n_topics=2, stop_words=["Кот"]).fit(items, ratings).corpus.vocabulary)
    assert words == {"пёс", "हिन्दी", "भाषा", "東京", "京都"}
    model = SVDARTM(n_topics=2, tokenizer=str.split).fit(items, ratings)
    model.add_items(pd.DataFrame({"item_id": [3], "text": ["a-b"]}))
    assert model.similar_items(3, k=1)["item_id"].tolist() == [2]


def test_a_job_too_large_for_memory_is_refused():
    counts = sp.csr_array(([1], ([0], [0])), shape=(2_000_000, 3))
    with pytest.raises(MemoryError, match="Use fewer topics"):
        SVDARTM(n_topics=4096, n_factors=4096).fit(counts, table((0, 0, 1)))


def test_an_update_keeps_attributes_that_it_leaves_out(model):
    model.add_ratings(None, pd.DataFrame({"user_id": ["x"], "occupation": ["artist"]}))
    before = model.recommend("x")
    model.add_ratings(None, pd.DataFrame({"user_id": ["x"]}))
    pd.testing.assert_frame_equal(model.recommend("x"), before)
    model.add_ratings(None, pd.DataFrame({"user_id": ["x"], "occupation": ["student"]}))
    assert model.model_.users.plain["levels"][[-1]].nnz == 1
    assert not model.recommend("x").equals(before)


def test_an_update_never_turns_integer_ids_into_floats():
    huge = 2**63 + 12345
    items = pd.DataFrame({"item_id": [0, 1], "text": TEXTS[:2]})
    model = SVDARTM(n_topics=2, n_factors=2).fit(items, table((huge, 0, 1)))
    model.add_ratings(table((7, 1, 1))).add_ratings(table((-1, 1, 1)))
    model.add_items(pd.DataFrame({"item_id": [5.0], "text": ["comet"]}))
    assert list(map(str, [*model.user_ids, *model.item_ids])) == f"{huge} 7 -1 0 1 5".split()


def add_one_of_each(model, n):
    model.add_items(pd.DataFrame({"item_id": [f"new-{n}"], "text": ["comet garlic"]}))
    model.add_ratings(table((f"fan-{n}", f"new-{n}", 1), ("reader-1", f"new-{n}", n % 2)))


def test_many_small_updates_equal_the_same_with_a_save_after_each(model, tmp_path):
    saved, before = copy.copy(model), model.recommend(k=3)
    untouched = copy.copy(model)
    for n in range(6):
        add_one_of_each(model, n)
        add_one_of_each(saved, n)
        saved.save(tmp_path / "model.npz")
        saved = load(tmp_path / "model.npz")
    for ask in (
        lambda m: m.recommend(["reader-1", "reader-2", "fan-0", "fan-5"], k=20),
        lambda m: m.explain("reader-1", "new-4"),
        lambda m: m.similar_items("article-1"),
        lambda m: m.topic_tastes("fan-5"),
        lambda m: pd.DataFrame(m.predict_proba("fan-3", m.item_ids)),
        lambda m: pd.DataFrame(m.corpus.counts.toarray(), m.item_ids),
    ):
        pd.testing.assert_frame_equal(ask(model), ask(saved), atol=1e-3)
    pd.testing.assert_frame_equal(untouched.recommend(k=3), before)


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_small_update_needs_no_more_memory_in_a_larger_model(method):
    def peak_bytes(n):
        rows, rng = np.arange(4 * n), np.random.default_rng(0)
        counts = sp.csr_array((np.ones(4 * n), (rows // 4, rng.integers(3, size=4 * n))))
        corpus = Corpus(counts, ["comet", "garlic", "violin"], [f"a{a}" for a in range(n)])
        rated = corpus.item_ids[rng.integers(n, size=4 * n)]
        ratings = pd.DataFrame({"user_id": [f"reader-{i}" for i in rows // 4], "item_id": rated})
        model = SVDARTM(n_topics=4, n_factors=4, n_passes=1, max_splits=1, method=method)
        add_one_of_each(model.fit(corpus, ratings), 0)
        tracemalloc.start()
        add_one_of_each(model, 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(120_000) < peak_bytes(40_000) + 80_000  # under a byte for each more item
