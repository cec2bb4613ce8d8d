import pytest

from svd_regularizer import SVDARTM, demo_data
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.engines.em import EMEngine, random_phi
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
