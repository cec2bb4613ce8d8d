"""What a recommender shows of its topics: θ, names and modalities."""

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone

from svd_regularizer import SVDARTM, Corpus, SmoothSparseTheta, load
from tests import naive
from tests.own import with_two_modalities

NAMES = [f"subject {n}" for n in range(8)]


@pytest.fixture(scope="module")
def corpus(demo):
    return with_two_modalities(demo.items)


@pytest.fixture(scope="module")
def model(demo, corpus, tmp_path_factory):
    """It has been saved and loaded."""
    path = tmp_path_factory.mktemp("topics") / "model.npz"
    model = SVDARTM(n_topics=8, n_passes=8, regularizers=[SmoothSparseTheta(tau=-2)])
    model.set_params(topic_names=NAMES, modalities={"@word": 1, "@tag": 2})
    clone(model).fit(corpus, demo.ratings).save(path)
    return load(path)


def quick(**settings):
    return SVDARTM(n_topics=3, n_passes=2, method="paper", **settings)


def test_transform_is_the_sparsed_e_step_on_weighted_words(model, corpus):
    some = corpus.take(np.arange(30))
    counts = some.counts.toarray() * np.where(corpus.modalities == "@tag", 2, 1)
    theta = np.full((30, 8), 1 / 8)
    for _ in range(10):
        n_td = naive.expected_counts(counts, model.topic_word_.T, theta).sum(axis=1)
        theta = naive.normalise((n_td - 2).clip(0), axis=1)
    is_kept = theta.any(axis=1)
    found = model.transform(some)
    np.testing.assert_allclose(found[is_kept], theta[is_kept], atol=1e-4)
    np.testing.assert_allclose(found.sum(axis=1), 1, atol=1e-5)
    assert np.array_equal(model.transform(some.counts), found)
    assert (model.doc_topic_ == 0).mean() > 0.5


def test_an_added_item_gets_its_transform_and_a_short_one_keeps_some_topics(demo, model, tmp_path):
    model.save(tmp_path / "model.npz")
    new = demo.items[:2].assign(item_id=["long", "short"])
    new.loc[1, "text"] = model.top_words(1)["word"][0]
    theta = load(tmp_path / "model.npz").add_items(new).doc_topic_[-2:]
    assert np.array_equal(theta, model.transform(new))
    assert (theta[0] == 0).any() and theta[1].sum() == pytest.approx(1)
    assert model.transform(new[:0]).shape == (0, 8)


def test_each_modality_has_its_own_top_words(model):
    table = model.top_words(10_000)
    assert list(table) == ["topic", "topic_name", "modality", "rank", "word", "probability"]
    totals = table.groupby(["topic_name", "modality"], sort=False)["probability"].sum()
    assert totals.index.tolist() == [(name, m) for name in NAMES for m in ("@word", "@tag")]
    np.testing.assert_allclose(totals, 1, atol=1e-4)


def test_names_and_modalities_reach_tastes_and_explanations(model, corpus):
    tastes = model.topic_tastes("reader-0")
    assert tastes["topic_name"].tolist() == [NAMES[topic] for topic in tastes["topic"]]
    parts = model.explain("reader-0", "article-0", n=1000).groupby("kind")["name"].agg(list)
    assert parts["topic"][0].split(": ")[0] in NAMES
    tags = set(corpus.vocabulary[corpus.modalities == "@tag"])
    marked = {name.removesuffix(" (@tag)") for name in parts["word"] if "(@" in name}
    assert marked and marked <= tags and not tags & set(parts["word"])


def test_a_plain_model_keeps_its_columns(demo):
    model = quick().fit(*demo)
    assert list(model.top_words()) == ["topic", "rank", "word", "probability"]
    assert list(model.topic_tastes("reader-0")) == ["topic", "words", "taste"]


def test_rare_words_can_still_be_found_and_common_ones_cannot(demo):
    items = demo.items.assign(text=demo.items["text"] + " everywhere")
    items.loc[:2, "text"] += " seldom"
    model = quick(min_df=4, max_df=0.9).fit(items, demo.ratings)
    assert not {"everywhere", "seldom"} & set(model.corpus.vocabulary)
    model.add_items(items[:1].assign(item_id="new"))
    assert set(model.search("seldom")["item_id"]) == {"new", *items["item_id"][:3]}
    assert model.search("everywhere").empty


def test_a_modality_that_is_left_out_counts_for_nothing(demo, corpus):
    model = quick(modalities={"@word": 1}).fit(corpus, demo.ratings)
    model.add_items(Corpus(corpus.counts[:1], corpus.vocabulary, ["new"], corpus.modalities))
    tags = corpus.vocabulary[corpus.modalities == "@tag"]
    assert model.search(" ".join(tags)).empty


def test_a_matrix_keeps_its_columns_when_words_are_dropped(demo, corpus):
    ratings = demo.ratings.assign(item_id=corpus.item_ids.get_indexer(demo.ratings["item_id"]))
    model = quick(max_df=0.1).fit(corpus.counts, ratings)
    assert len(model.corpus.vocabulary) < len(corpus.vocabulary)
    assert np.array_equal(model.transform(corpus.counts), model.transform(model.corpus))
    with pytest.raises(ValueError, match="has 5 columns"):
        model.transform(sp.csr_array((1, 5)))
