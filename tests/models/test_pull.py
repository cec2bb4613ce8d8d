import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from svd_regularizer import SVDARTM, demo_data
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.engines.em import EMEngine, random_phi
from svd_regularizer.models.hybrid.word_topics import WordTopics, mixes_of_texts
from svd_regularizer.models.settings import Settings
from svd_regularizer.models.training import start_method

N_TOPICS = 8


@pytest.fixture(scope="module")
def data():
    return Dataset.align(*SVDARTM()._read(*demo_data(600, 300, random_state=1)), 0)


def start(data, pulled_topics=None, **settings):
    counts = data.corpus.counts
    engine = EMEngine(counts, random_phi(counts.shape[1], N_TOPICS, 0))
    settings = Settings(n_factors=8, **settings)
    return engine, start_method(data, N_TOPICS, settings, engine, pulled_topics)


@pytest.mark.parametrize("name", ["default", "paper"])
def test_only_the_chosen_topics_are_pulled(data, name):
    engine, method = start(data, (0, 1, 2, 3, 4, 6), method=name, tau=1)
    for _ in range(6):
        engine.run_pass(multiplier := method.step(engine.topics))
    assert (multiplier[:, [5, 7]] == 1).all()
    assert (multiplier[:, [0, 1, 2, 3, 4, 6]].std(axis=0) > 0).all()


def test_a_pulled_topic_must_exist(data):
    with pytest.raises(ValueError, match="pulled_topics must be from 0 to 7"):
        start(data, (0, 8))


def taus(data, is_regularized):
    engine, method = start(data)
    for _ in range(30):
        engine.run_pass(method.step(engine.topics, is_regularized=is_regularized))
    return np.array([found["tau"] for found in method.history])


def test_the_pull_starts_hard_and_fades(data):
    found = taus(data, False)
    assert found.max() > 1 and 0 < found[-1] < found.max() / 5


def test_the_pull_waits_for_a_users_regularizers_and_is_gentle(data):
    found = taus(data, True)
    assert not found[:7].any() and 0 < found[-1] == found.max() < 0.2


def test_popularity_is_no_evidence_that_texts_tell():
    """Long-tailed ratings, on synthetic texts that have nothing to do with them."""
    rng, items = np.random.default_rng(0), demo_data(3000, 2).items
    chances = np.outer(rng.lognormal(size=400), rng.lognormal(0, 1.8, len(items))) / 400
    users, rated = np.nonzero(rng.random(chances.shape) < chances)
    ratings = pd.DataFrame({"user_id": users, "item_id": items["item_id"].to_numpy()[rated]})
    engine, method = start(Dataset.align(*SVDARTM()._read(items, ratings, None), 0))
    for _ in range(2):
        engine.run_pass(method.step(engine.topics))
    assert abs(method.history[-1]["evidence"]) < 2.5


def test_a_training_text_is_described_as_if_it_were_new():
    """But for its small part in the mean of all words, which every word is shrunk to."""
    rng = np.random.default_rng(0)
    counts = sp.csr_array(rng.poisson(0.03, (400, 300)).astype("f"))
    mixes = rng.dirichlet(np.full(4, 0.2), 400).astype("f")
    fitted, without = WordTopics.fit(counts, mixes), WordTopics.fit(counts[1:], mixes[1:])
    as_new = mixes_of_texts(counts[:1], without.words)[0]
    np.testing.assert_allclose(fitted.items[0], as_new, atol=2e-3)
    assert np.abs(mixes_of_texts(counts[:1], fitted.words)[0] - as_new).max() > 0.02
