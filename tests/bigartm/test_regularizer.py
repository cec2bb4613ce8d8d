"""The plugin in real BigARTM."""

import copy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from svd_regularizer import Corpus, SVDRegularizer, load, write_batches
from svd_regularizer.bigartm.native import artm
from tests import naive
from tests.bigartm.models import differ, fitted, phi, read_messages


def test_it_reaches_the_fixed_point_of_the_papers_step(new_model, tmp_path):
    rng = np.random.default_rng(0)
    counts = rng.poisson(60 * rng.dirichlet([3] * 3, 30) @ rng.dirichlet([0.05] * 40, 3))
    corpus = Corpus(counts, [f"w{n}" for n in range(40)], modalities=["@a", "@b"] * 20)
    users, items = np.nonzero(rng.random((25, 30)) < 0.6)
    liked = rng.random(len(users)) < 0.5
    ratings = pd.DataFrame({"user_id": users, "item_id": items, "rating": liked})
    batches, svd = (
        write_batches(corpus, tmp_path, 7),
        SVDRegularizer(ratings, tau=4, method="paper"),
    )
    model = new_model(
        svd,
        num_topics=3,
        dictionary=batches.dictionary,
        reuse_theta=True,
        class_ids={"@a": 1, "@b": 2},
    )
    fitted(model, batches, 700)
    theta = model.get_theta()[[str(n) for n in range(30)]].to_numpy().T
    weighted, s = counts * np.tile([1, 2], 20), svd._coupling.method.svd.topic_gradient()
    assert np.abs(naive.paper_step(weighted, phi(model), theta, s, 4) - theta).max() < 1e-4
    assert np.abs(naive.paper_step(weighted, phi(model), theta, s, 0) - theta).max() > 5e-3


def stock_regularizers():
    return [
        artm.SmoothSparseThetaRegularizer(name="theta", tau=-0.05),
        artm.SmoothSparsePhiRegularizer(name="phi", tau=0.01),
        artm.DecorrelatorPhiRegularizer(name="apart", tau=10),
    ]


@pytest.mark.parametrize("reuse_theta", [False, True])
@pytest.mark.parametrize("online", [False, True])
def test_with_tau_zero_it_is_a_stock_model(new_model, new_svd, batches, reuse_theta, online):
    stock, zero, pulled = (
        new_model(*stock_regularizers(), *svd, reuse_theta=reuse_theta, cache_theta=False)
        for svd in ([], [new_svd(tau=0)], [new_svd()])
    )
    for model in (stock, zero, pulled):
        model.scores.add(artm.PerplexityScore(name="perplexity", dictionary=batches.dictionary))
        for _ in range(2):
            model.fit_online(batches, tau0=1) if online else fitted(model, batches, 5)
    assert np.array_equal(phi(stock), phi(zero))
    assert stock.score_tracker["perplexity"].value == zero.score_tracker["perplexity"].value
    assert differ(stock, pulled)


@pytest.mark.parametrize("how", ["offline", "online", "asynchronous"])
def test_its_recommender_scores_new_items(demo, new_model, new_svd, batches, how):
    is_new = demo.ratings["item_id"].isin(demo.items["item_id"][::5])
    svd, hidden = new_svd(demo.ratings[~is_new], tau="auto", users=demo.users), demo.ratings[is_new]
    model = new_model(svd, num_processors=2, cache_theta=False, theta_columns_naming="id")
    for _ in range(12):
        if how == "offline":
            model.fit_offline(batches)
        else:
            model.fit_online(batches, tau0=1, kappa=0.5, asynchronous=how == "asynchronous")
    model.dispose()
    predicted = svd.recommender().predict_proba(hidden["user_id"], hidden["item_id"])
    assert roc_auc_score(hidden["rating"], predicted) > 0.63


def test_documents_without_ratings_are_untouched(demo, new_model, new_svd, batches):
    rated = demo.items["item_id"][:200]
    svd = new_svd(demo.ratings[demo.ratings["item_id"].isin(rated)])
    model = fitted(new_model(svd), batches)
    plain = model.transform(batches)
    pulled = fitted(model, batches, 1).get_theta()
    change = (pulled - plain).abs().max()
    assert change.drop(rated).max() == 0
    assert change[rated].max() > 0.01


def test_tau_can_change_between_passes(new_model, new_svd, batches):
    svd, stock = new_svd(), fitted(new_model(), batches)
    svd.tau = 0
    model = fitted(new_model(svd), batches)
    assert not differ(model, stock)
    model.regularizers["svd"].tau = 20
    assert differ(fitted(model, batches, 2), fitted(stock, batches, 2))
    assert svd.tau == 20
    with pytest.raises(ValueError, match="tau must be"):
        svd.tau = float("nan")


def test_batch_order_and_processors_do_not_matter(new_model, new_svd, batches):
    names = [Path(name).name for name in batches.batches_ids[::-1]]
    backwards = artm.BatchVectorizer(batches=names, data_path=batches.data_path)
    one = fitted(new_model(new_svd()), batches)
    assert not differ(one, fitted(new_model(new_svd(), num_processors=3), backwards))


def test_stale_copies_in_the_theta_cache_are_not_used(demo, new_model, batches, tmp_path):
    svd = SVDRegularizer(demo.ratings, tau=0, method="paper")
    model = fitted(new_model(svd), batches, 1)
    fitted(model, write_batches(demo.items, tmp_path), 30)
    assert model.get_theta().shape[1] == 2 * len(demo.items)
    expected = model.transform(batches)[demo.items["item_id"]].to_numpy().T
    assert np.abs(svd._coupling.topics.theta - expected).max() < 1e-4


def test_transform_ignores_colliding_titles(demo, new_model, new_svd, batches, tmp_path):
    held_out = demo.items[:20].assign(text=demo.items["text"][20:40].tolist())
    colliding = write_batches(held_out, tmp_path / "same")
    renamed = write_batches(held_out.assign(item_id=range(20)), tmp_path / "other")
    model = fitted(new_model(new_svd(tau=50)), batches)
    assert np.array_equal(model.transform(colliding), model.transform(renamed))


def test_a_clone_trains_on_by_itself(new_model, new_svd, batches):
    model = fitted(new_model(new_svd(), *stock_regularizers()), batches)
    with model.clone() as twin:
        assert np.array_equal(twin.transform(batches), model.transform(batches))
        before = phi(model)
        fitted(twin, batches, 3)
        assert np.array_equal(phi(model), before)
        assert np.array_equal(phi(twin), phi(fitted(model, batches, 3)))
    assert copy.deepcopy(model.regularizers["svd"])._master is None


def test_a_dump_warns_and_holds_no_frozen_pull(new_model, new_svd, batches, tmp_path):
    model = fitted(new_model(new_svd()), batches)
    with pytest.warns(UserWarning, match="overwrite=True"):
        model.dump_artm_model(str(tmp_path / "dump"))
    stock = new_model()
    stock.load(str(tmp_path / "dump" / "p_wt.bin"))
    with artm.load_artm_model(str(tmp_path / "dump")) as loaded:
        assert not differ(fitted(loaded, batches, 1), fitted(stock, batches, 1))
        loaded.regularizers.add(new_svd(), overwrite=True)
        assert differ(fitted(loaded, batches), fitted(stock, batches))


def test_a_replaced_regularizer_stops(new_model, new_svd, batches):
    model = new_model(new_svd())
    model.regularizers["svd"] = artm.SmoothSparseThetaRegularizer(tau=0)
    assert not differ(fitted(model, batches), fitted(new_model(), batches))


def test_a_huge_tau_leaves_no_nan_or_empty_row(new_model, new_svd, batches):
    model = fitted(new_model(new_svd(tau=1e30), reuse_theta=True), batches)
    assert np.isfinite(phi(model)).all()
    np.testing.assert_allclose(model.get_theta().sum(), 1, atol=1e-4)


def test_rows_zeroed_by_sparsing_are_inferred_from_text(new_model, new_svd, batches):
    svd = new_svd()
    model = fitted(new_model(svd), batches)
    model.regularizers.add(artm.SmoothSparseThetaRegularizer(tau=-12))
    assert (fitted(model, batches, 1).get_theta().sum() == 0).any()
    np.testing.assert_allclose(svd.recommender().doc_topic_.sum(axis=1), 1, atol=1e-4)


def test_untitled_documents_match_integer_ids(demo, new_model, new_svd, tmp_path):
    corpus = Corpus.from_texts(demo.items)
    batches = artm.BatchVectorizer(
        data_format="bow_n_wd",
        n_wd=corpus.counts.toarray().T,
        vocabulary=dict(enumerate(corpus.vocabulary)),
        target_folder=str(tmp_path / "batches"),
    )
    ratings = demo.ratings.assign(item_id=corpus.item_ids.get_indexer(demo.ratings["item_id"]))
    svd = new_svd(ratings[ratings["item_id"] < 300])
    fitted(new_model(svd, dictionary=batches.dictionary, theta_name="ptd"), batches, 2)
    assert svd.recommender().item_ids.tolist() == list(range(400))
    with pytest.raises(ValueError, match="no item id in common with the documents' titles"):
        fitted(new_model(new_svd(), dictionary=batches.dictionary), batches)


def test_batches_in_memory_need_the_corpus(new_model, new_svd, batches):
    messages = read_messages(batches)

    def fit_in_memory(svd):
        model = new_model(svd)
        return fitted(model, artm.BatchVectorizer(batches=messages, process_in_memory_model=model))

    assert not differ(
        fit_in_memory(new_svd(corpus=messages)), fitted(new_model(new_svd()), batches)
    )
    with pytest.raises(ValueError, match="corpus=batches"):
        fit_in_memory(new_svd())


def test_a_stream_of_vectorizers_adds_up(demo, new_model, new_svd, tmp_path):
    svd = new_svd()
    model = new_model(svd)
    with pytest.warns(UserWarning, match="rated items are not in the corpus"):
        model.fit_online(write_batches(demo.items[:200], tmp_path / "first"))
    model.fit_online(write_batches(demo.items[200:], tmp_path / "second"))
    assert (svd.recommender().corpus.counts.sum(axis=1) > 0).sum() == 400


def test_misuse_is_refused(demo, new_model, new_svd, batches, tmp_path):
    svd = new_svd()
    with pytest.raises(RuntimeError, match="has not been trained"):
        svd.recommender()
    with pytest.raises(AttributeError, match="Only tau and topic_names can be set"):
        svd.doc_titles = ["article-0"]
    new_model(svd)
    with pytest.raises(ValueError, match="already belongs to another model"):
        new_model(svd)
    with pytest.raises(ValueError, match="class_ids"):
        fitted(new_model(new_svd(), class_ids={"@default_class": 0}), batches)
    write_batches(demo.items[:5], tmp_path)
    twice = artm.BatchVectorizer(data_path=[batches.data_path, str(tmp_path)], data_weight=[1, 1])
    with pytest.raises(ValueError, match="share the title"):
        fitted(new_model(new_svd()), twice)


def test_a_model_takes_one_svd_regularizer_at_a_time(demo, new_model, new_svd, batches):
    model = new_model(new_svd(tau=0))
    with pytest.raises(ValueError, match="takes only one"):
        model.regularizers.add(SVDRegularizer(demo.ratings, name="second"))
    model.regularizers.add(new_svd(), overwrite=True)
    assert not differ(fitted(model, batches), fitted(new_model(new_svd()), batches))


def test_initialize_starts_the_svd_again(new_model, new_svd, batches):
    model = fitted(new_model(new_svd()), batches, 3)
    model.initialize(batches.dictionary)
    assert np.array_equal(phi(fitted(model, batches)), phi(fitted(new_model(new_svd()), batches)))


def test_added_items_get_the_models_class_weights(demo, new_model, new_svd, tmp_path):
    plain = Corpus.from_texts(demo.items)
    modalities = np.resize(["@a", "@b"], len(plain.vocabulary))
    corpus = Corpus(plain.counts, plain.vocabulary, plain.item_ids, modalities)
    batches, svd = write_batches(corpus, tmp_path), new_svd()
    fitted(new_model(svd, dictionary=batches.dictionary, class_ids={"@a": 1, "@b": 20}), batches, 2)
    svd.recommender().save(tmp_path / "model.npz")
    model = load(tmp_path / "model.npz").add_items(demo.items[:1].assign(item_id="copy"))
    original, added = model.corpus.counts[
        model.item_ids.get_indexer(["article-0", "copy"])
    ].toarray()
    assert original.max() >= 20
    assert np.array_equal(original, added)


def test_it_works_on_a_level_of_a_hierarchy(demo, new_svd, batches, tmp_path):
    hierarchy, svd = artm.hARTM(tmp_files_path=str(tmp_path), num_processors=1), new_svd()
    for n_topics, regularizers in (3, []), (6, [svd]):
        level = hierarchy.add_level(num_topics=n_topics)
        level.initialize(batches.dictionary)
        for regularizer in regularizers:
            level.regularizers.add(regularizer)
        level.fit_offline(batches, 3)
    assert svd.recommender().doc_topic_.shape == (len(demo.items), 6)
