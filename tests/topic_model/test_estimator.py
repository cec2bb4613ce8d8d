import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.base import clone

from svd_regularizer import ARTM, PLSA, Corpus, DecorrelatePhi, SmoothSparsePhi, SmoothSparseTheta
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents, random_phi
from svd_regularizer.regularizers.problem import pose_problem
from tests import naive
from tests.topic_model.common import (
    N_TOPICS,
    WEIGHTS,
    Favour,
    planted,
    usual_regularizers,
    words_only,
)

CORPUS = planted()
WORDS = words_only(CORPUS)


def model(**settings):
    return ARTM(**{"n_topics": N_TOPICS, "n_passes": 5, **settings})


def perplexity(fitted, corpus):
    counts = corpus.counts.tocoo()
    chances = (fitted.transform(corpus) @ fitted.topic_word_)[counts.row, counts.col]
    return np.exp(-np.average(np.log(chances), weights=counts.data))


def test_plsa_is_artm_with_its_settings_and_equals_the_naive_twin():
    plsa = PLSA(n_topics=N_TOPICS, n_passes=3).fit(WORDS.counts)
    assert np.array_equal(ARTM(**plsa.get_params()).fit(WORDS).topic_word_, plsa.topic_word_)
    phi = random_phi(len(WORDS.words), N_TOPICS, 0)
    for _ in range(3):
        theta, phi = naive.em_pass(WORDS.counts.toarray(), phi, 10)
    np.testing.assert_allclose(plsa.topic_word_.T, phi, atol=1e-5)
    np.testing.assert_allclose(plsa.doc_topic_, theta, atol=1e-5)


def test_an_idle_regularizer_turns_the_shortcuts_off():
    idle = model(regularizers=[SmoothSparseTheta(0)]).fit(WORDS)
    assert np.array_equal(idle.topic_word_, model(n_document_passes=10).fit(WORDS).topic_word_)


@pytest.fixture(scope="module")
def corpus():
    """Twelve topics of equal size, with no word in common."""
    rng = np.random.default_rng(0)
    phi = np.kron(np.eye(12), 1 / np.arange(2, 18))
    return Corpus(
        rng.poisson(10 * rng.dirichlet([0.08] * 12, 400) @ phi), [f"w{n}" for n in range(192)]
    )


def mean_perplexity(estimator, corpus):
    """One start may end in a poor optimum."""
    fits = [clone(estimator).set_params(random_state=seed).fit(corpus) for seed in range(8)]
    return np.mean([perplexity(fitted, corpus) for fitted in fits])


def test_smoothing_alone_starts_from_documents_and_keeps_plain_steps(corpus):
    settings = {"n_topics": 12, "regularizers": [SmoothSparseTheta(0.1), SmoothSparsePhi(0.01)]}
    seeded, at_random = (model(n_document_passes=n, **settings) for n in (None, 10))
    assert mean_perplexity(seeded, corpus) < 0.98 * mean_perplexity(at_random, corpus)
    seeded.fit(corpus)
    shorter = model(n_passes=3, **settings).fit(corpus)
    resumed = model(n_passes=2, init=shorter.topic_word_, **settings).fit(corpus)
    assert np.array_equal(resumed.topic_word_, seeded.topic_word_)


def test_shortcuts_fit_as_well_in_a_third_of_the_passes(corpus):
    quick, plain = ARTM(n_topics=12, n_passes=10), PLSA(n_topics=12)
    assert mean_perplexity(quick, corpus) < 1.01 * mean_perplexity(plain, corpus)
    quick.fit(corpus)
    np.testing.assert_allclose(quick.topic_word_.sum(axis=1), 1, atol=1e-5)
    np.testing.assert_allclose(quick.doc_topic_.sum(axis=1), 1, atol=1e-5)


def test_doubled_iterations_equal_their_formula():
    counts, phi = WORDS.counts[1:20], random_phi(len(WORDS.words), 32, 0)
    expected = np.full((19, 32), 1 / 32)
    for power in 2, 2, 1:
        factors = (counts.toarray() / (expected @ phi.T)) @ phi
        expected = naive.normalise(expected * factors**power, axis=1)
    theta = np.empty((19, 32), "f")
    Documents(counts).infer(phi, None, 3, theta, n_doubled=2)
    np.testing.assert_allclose(theta, expected, atol=1e-5)


@pytest.mark.parametrize(
    "counts", [[[3]], [[1, 2], [1, 2]], np.eye(3), [[0, 0, 0], [1e-3, 0, 1e9]]]
)
@pytest.mark.parametrize("n_topics", [1, 5])
def test_tiny_corpora_give_distributions(counts, n_topics):
    fitted = ARTM(n_topics=n_topics).fit(counts)
    np.testing.assert_allclose(fitted.doc_topic_.sum(axis=1), 1, atol=1e-5)
    assert np.isfinite(fitted.topic_word_).all()
    assert np.isfinite(fitted.history_).all(axis=None)


@pytest.mark.parametrize(
    "settings", [{}, {"regularizers": usual_regularizers()}, {"update_every": 1}]
)
def test_threads_change_nothing(settings):
    counts = sp.random_array((3000, 2500), density=0.01, rng=0) * 9
    one, three = (model(n_threads=n, **settings).fit(counts) for n in (1, 3))
    assert np.array_equal(one.topic_word_, three.topic_word_)
    assert one.history_.equals(three.history_)


def test_training_goes_on_from_a_given_phi():
    settings = {"regularizers": usual_regularizers(), "modalities": WEIGHTS, "min_df": 9}
    first = model(n_passes=2, **settings).fit(CORPUS)
    start = first.topic_word_.copy()
    second = model(n_passes=3, init=first.topic_word_, **settings).fit(CORPUS)
    assert np.array_equal(second.topic_word_, model(**settings).fit(CORPUS).topic_word_)
    assert np.array_equal(first.topic_word_, start)


def test_online_updates_fit_sooner():
    corpus = words_only(planted(8000))
    online, offline = (
        model(n_passes=2, n_document_passes=10, update_every=n).fit(corpus) for n in (1, None)
    )
    assert perplexity(online, corpus) < 0.9 * perplexity(offline, corpus)


def test_online_updates_keep_taus_meaning():
    corpus = words_only(planted(4000))
    settings = {"n_topics": 1, "n_passes": 4, "regularizers": [SmoothSparsePhi(1000)]}
    totals = corpus.counts.sum(axis=0) + 1000
    online = model(update_every=1, **settings).fit(corpus)
    np.testing.assert_allclose(online.topic_word_[0], totals / totals.sum(), rtol=0.05)


def test_a_word_that_comes_late_survives_online_sparsing():
    counts = np.zeros((3000, 3))
    counts[:, :2], counts[2000:, 2] = 1, 1
    fitted = model(n_topics=2, update_every=1, regularizers=[SmoothSparsePhi(-30)]).fit(counts)
    assert fitted.topic_word_[:, 2].max() > 0.05


def test_every_kind_of_input_gives_the_same_model(demo, tmp_path):
    corpus = Corpus.from_texts(demo.items)
    demo.items.to_csv(tmp_path / "items.csv", index=False)
    dense, expected = corpus.counts.toarray(), model().fit(corpus)
    texts = pl.DataFrame(demo.items.to_dict("list"))
    for source in demo.items, texts, tmp_path / "items.csv", dense, pd.DataFrame(dense):
        fitted = model().fit(source)
        assert np.array_equal(fitted.topic_word_, expected.topic_word_)
        np.testing.assert_allclose(fitted.transform(source), expected.transform(corpus), atol=1e-5)


def test_words_are_kept_by_their_number_of_documents():
    fitted = model(min_df=20, max_df=0.4, modalities=WEIGHTS).fit(CORPUS)
    frequency = (CORPUS.counts.toarray() > 0).sum(axis=0)
    is_kept = (frequency >= 20) & (frequency <= 120)
    assert fitted.vocabulary_.tolist() == CORPUS.vocabulary[is_kept].tolist()
    for counts in CORPUS.counts, CORPUS.counts[:, is_kept]:
        np.testing.assert_allclose(fitted.transform(counts), fitted.transform(CORPUS), atol=1e-6)


def test_top_words_are_ranked_within_each_modality():
    names = list("abcdef")
    fitted = model(topic_names=names).fit(CORPUS)
    words = fitted.top_words(3)
    assert words.groupby(["topic_name", "modality"]).size().tolist() == [3] * 12
    tags = fitted.top_words(1, "@tag")
    best = (fitted.topic_word_ * (CORPUS.modalities == "@tag")).argmax(axis=1)
    assert tags["word"].tolist() == CORPUS.vocabulary[best].tolist()
    assert tags["topic_name"].tolist() == names


def test_own_regularizers_see_the_last_theta_and_add_up():
    class Recording(Favour):
        def gradient(self, item_ids, theta):
            self.seen = theta
            return super().gradient(item_ids, theta)

    own = Recording(0, 2)
    both = model(regularizers=[own, Favour(0, 3)], modalities=WEIGHTS).fit(CORPUS)
    total, before = (
        model(n_passes=n, regularizers=[Favour(0, 5)], modalities=WEIGHTS).fit(CORPUS)
        for n in (5, 4)
    )
    np.testing.assert_allclose(both.doc_topic_, total.doc_topic_, atol=1e-5)
    np.testing.assert_allclose(own.seen, before.doc_topic_, atol=1e-5)


def test_left_out_topics_are_normalised_within_each_modality():
    problem, fitted = pose_problem(CORPUS, N_TOPICS), model().fit(CORPUS)
    topics = fitted.doc_topic_, fitted.topic_word_.T
    documents = Documents(CORPUS.counts, problem.regularization)
    theta, phi = documents.infer_left_out(Topics(*topics), 0.1, 3)
    expected = naive.expected_counts(CORPUS.counts.toarray(), topics[1], topics[0])
    smoothed, is_tag = expected.sum(axis=0) + 0.1, (CORPUS.modalities == "@tag")[:, None]
    totals = np.where(is_tag, (smoothed * is_tag).sum(axis=0), (smoothed * ~is_tag).sum(axis=0))
    np.testing.assert_allclose(phi, smoothed / totals, atol=1e-5)
    own_phi = (smoothed - expected[5]) / totals
    np.testing.assert_allclose(
        theta[[5]], naive.em_pass(CORPUS.counts[[5]].toarray(), own_phi, 3)[0], atol=1e-5
    )


def test_models_and_regularizers_can_be_cloned_and_pickled():
    fitted = model(regularizers=usual_regularizers(), modalities=WEIGHTS).fit(CORPUS)
    assert np.array_equal(clone(fitted).fit(CORPUS).topic_word_, fitted.topic_word_)
    assert np.array_equal(
        pickle.loads(pickle.dumps(fitted)).transform(CORPUS), fitted.transform(CORPUS)
    )
    assert clone(PLSA(n_topics=3)).get_params() == PLSA(n_topics=3).get_params()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"regularizers": [SmoothSparsePhi(topics=[6])]}, "numbers 0 to 5"),
        ({"regularizers": [SmoothSparseTheta(topics=["news"])]}, "'news'"),
        ({"regularizers": [DecorrelatePhi(topics=[])]}, "is empty"),
        ({"regularizers": [DecorrelatePhi(modalities=["@author"])]}, "'@author'"),
        ({"regularizers": [SmoothSparsePhi(np.nan)]}, "tau must be"),
        ({"regularizers": [SmoothSparsePhi(-1e9)]}, "Every topic is empty"),
        ({"regularizers": [Favour(0, np.inf)]}, "Favour.gradient returned NaN or infinity"),
        ({"regularizers": [SmoothSparsePhi]}, "Pass instances"),
        ({"regularizers": SmoothSparsePhi()}, "must be a list"),
        ({"modalities": {"word": 1}}, "only .*@word"),
        ({"modalities": {"@word": -1}}, "from 0 up"),
        ({"modalities": {"@word": 0}}, "no modality"),
        ({"topic_names": ["a"]}, "n_topics=1"),
        ({"topic_names": list("abcdea")}, "repeats 'a'"),
        ({"min_df": 301}, "No word is left"),
        ({"max_df": 1.5}, "max_df must be"),
        ({"init": np.ones((135, 6))}, "topics × words"),
        ({"init": -np.ones((6, 135))}, "not negative"),
        ({"init": pd.DataFrame(np.ones((1, 6)), ["w0"])}, "no row for"),
        ({"regularizers": [SmoothSparsePhi(topics=slice(3))]}, "topics has slice"),
        ({"topic_names": 6}, "list of strings"),
        ({"random_state": -1}, "random_state must be"),
        ({"update_every": 0}, "update_every must be"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        model(**settings).fit(CORPUS)


@pytest.mark.parametrize("source", [["a cat", "a dog"], pd.Series(["a cat"]), None, object()])
def test_what_is_not_a_collection_is_told_what_is(source):
    for call in model().fit, model().fit(WORDS).transform:
        with pytest.raises(TypeError, match="a table with item_id and text"):
            call(source)
