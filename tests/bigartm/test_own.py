"""A user's own regularizer of θ in real BigARTM."""

import pickle

import numpy as np
import pytest

from svd_regularizer import ARTM, SmoothSparseTheta, write_batches
from svd_regularizer.bigartm.native import artm
from tests import naive
from tests.bigartm.models import differ, fitted, phi, read_messages
from tests.own import Returning, TowardsFirstTopic, near_targets, small_corpus


@pytest.mark.parametrize("shift", [0, -0.5, 2])
def test_two_of_them_reach_the_fixed_point_of_their_sum(new_model, tmp_path, shift):
    corpus = small_corpus()
    batches = write_batches(corpus, tmp_path, 7)
    own = near_targets(corpus, tau=20), TowardsFirstTopic(tau=-6)
    model = new_model(
        *own,
        artm.SmoothSparseThetaRegularizer(tau=shift),
        num_topics=3,
        dictionary=batches.dictionary,
        reuse_theta=True,
        class_ids={"@a": 1, "@b": 2},
    )
    theta = fitted(model, batches, 300).get_theta()[corpus.item_ids].to_numpy().T
    weighted = corpus.counts.toarray() * np.tile([1, 2], 20)
    n_td = naive.expected_counts(weighted, phi(model), theta).sum(axis=1) + shift
    pull = sum(one.tau * theta * one.gradient(corpus.item_ids, theta) for one in own)
    assert np.abs(naive.normalise((n_td + pull).clip(0), axis=1) - theta).max() < 1e-5
    assert np.abs(naive.normalise(n_td.clip(0), axis=1) - theta).max() > 3e-2


def test_the_same_objects_give_the_same_model_in_numba(new_model, tmp_path):
    corpus, weights = small_corpus(), {"@a": 1, "@b": 2}
    batches = write_batches(corpus, tmp_path, 7)
    own = near_targets(corpus, tau=20), TowardsFirstTopic(tau=-6)
    sparsing = artm.SmoothSparseThetaRegularizer(tau=-0.5)
    theirs = new_model(
        *own, sparsing, num_topics=3, dictionary=batches.dictionary, class_ids=weights
    )
    ours = ARTM(n_topics=3, n_passes=15, modalities=weights, init=theirs.get_phi())
    ours.set_params(regularizers=[*own, SmoothSparseTheta(tau=-0.5)]).fit(corpus)
    theta = fitted(theirs, batches, 15).get_theta()[corpus.item_ids]
    np.testing.assert_allclose(ours.topic_word_.T, phi(theirs), atol=1e-5)
    np.testing.assert_allclose(ours.doc_topic_.T, theta, atol=1e-5)


@pytest.mark.parametrize("online", [False, True])
def test_with_tau_zero_it_changes_nothing(new_model, new_svd, batches, online):
    own = TowardsFirstTopic(name="mine", tau=0)
    without, beside = new_model(new_svd()), new_model(own, new_svd())

    def fit_both():
        for model in without, beside:
            model.fit_online(batches, tau0=1) if online else fitted(model, batches, 3)

    fit_both()
    assert not differ(without, beside)
    beside.regularizers["mine"].tau = 30
    fit_both()
    assert beside.get_theta().iloc[0].mean() > without.get_theta().iloc[0].mean() + 0.005


def test_one_object_serves_several_models_and_pickles(new_model, batches):
    own = TowardsFirstTopic(name="mine", tau=5)
    one, other = new_model(own), new_model(own)
    restored = new_model(pickle.loads(pickle.dumps(own)))
    for model in one, other, restored:
        fitted(model, batches, 2)
    assert np.array_equal(phi(one), phi(other)) and np.array_equal(phi(one), phi(restored))
    assert differ(one, fitted(new_model(), batches, 2))


def test_a_clone_has_its_own_copies(new_model, new_svd, batches):
    model = fitted(new_model(TowardsFirstTopic(name="mine", tau=5), new_svd()), batches, 3)
    with model.clone() as twin:
        assert np.array_equal(phi(fitted(twin, batches, 2)), phi(fitted(model, batches, 2)))
        twin.regularizers["mine"].tau = 0
        assert model.regularizers["mine"].tau == 5
        assert differ(fitted(twin, batches, 1), fitted(model, batches, 1))


def test_replacing_one_leaves_the_other(new_model, batches):
    model = new_model(TowardsFirstTopic(name="first", tau=9), TowardsFirstTopic(tau=2))
    model.regularizers["first"] = artm.SmoothSparseThetaRegularizer(tau=0)
    alone = new_model(TowardsFirstTopic(tau=2))
    assert np.array_equal(phi(fitted(model, batches, 2)), phi(fitted(alone, batches, 2)))


def test_transform_and_dumps_go_without_it(new_model, batches, tmp_path):
    model = fitted(new_model(TowardsFirstTopic(name="mine", tau=20)), batches, 2)
    with pytest.warns(UserWarning, match=r"TowardsFirstTopic\(\.\.\., name='mine'\)"):
        model.dump_artm_model(str(tmp_path / "dump"))
    stock = new_model()
    stock.load(str(tmp_path / "dump" / "p_wt.bin"))
    assert np.array_equal(model.transform(batches), stock.transform(batches))
    with artm.load_artm_model(str(tmp_path / "dump")) as loaded:
        assert not differ(fitted(loaded, batches, 1), fitted(stock, batches, 1))


def test_batches_in_memory(new_model, batches):
    messages = read_messages(batches)
    model = new_model(TowardsFirstTopic(tau=5, corpus=messages))
    fitted(model, artm.BatchVectorizer(batches=messages, process_in_memory_model=model), 2)
    assert not differ(model, fitted(new_model(TowardsFirstTopic(tau=5)), batches, 2))


def test_a_faulty_gradient_leaves_the_model_as_it_was(new_model, batches):
    own = Returning(lambda theta: theta * np.nan)
    model = new_model(own)
    with pytest.raises(ValueError, match=r"Returning.gradient returned NaN.*'article-0'"):
        fitted(model, batches, 1)
    own.make = np.zeros_like
    assert np.array_equal(phi(fitted(model, batches, 2)), phi(fitted(new_model(), batches, 2)))
