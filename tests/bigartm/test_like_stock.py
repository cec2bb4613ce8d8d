"""What can be done to a stock model can be done to one with the plugin, to the same effect."""

import copy

import numpy as np
import pytest

from svd_regularizer import Corpus, SVDRegularizer, write_batches
from svd_regularizer.bigartm.native import artm
from tests.bigartm.models import differ, fitted, phi, read_messages

NAMES = list("abcdefghijkl")
CHANGES_OF_TOPICS = {
    "rename": lambda model: setattr(model, "topic_names", NAMES),
    "drop": lambda model: model.reshape_topics(model.topic_names[2:]),
    "add": lambda model: model.reshape_topics([*model.topic_names, "new"]),
    "reorder": lambda model: model.reshape_topics(model.topic_names[::-1]),
}
ONLINE_CALLS = {
    "plain": {},
    "every third batch": {"update_every": 3},
    "own weights": {"update_after": [1, 8], "apply_weight": [1, 0.5], "decay_weight": [0, 0.5]},
    "asynchronous": {"asynchronous": True},
}


@pytest.fixture
def three_models(new_model, new_svd):
    """Makes a stock model, one with τ = 0 and one that is pulled."""

    def make(**settings):
        regularizers = [], [new_svd(tau=0)], [new_svd()]
        return [new_model(*svd, **settings) for svd in regularizers]

    return make


@pytest.fixture(scope="module")
def half(demo, tmp_path_factory):
    first_half = Corpus.from_texts(demo.items).take(np.arange(200))  # with every word of the whole
    return write_batches(first_half, tmp_path_factory.mktemp("half"), batch_size=50)


def assert_like_stock(stock, zero, pulled):
    assert zero.get_phi().equals(stock.get_phi())
    assert pulled.get_phi().columns.equals(stock.get_phi().columns)
    assert differ(pulled, stock)
    assert pulled.regularizers["svd"].recommender().doc_topic_.shape[1] == phi(stock).shape[1]


def save_and_load(saved, models, folder):
    for matrix in "p_wt", "n_wt":
        saved.save(str(folder / matrix), matrix)
        for model in models:
            model.load(str(folder / matrix), matrix)


@pytest.mark.parametrize(
    ("n_topics", "theta_name"), [(5, None), (5, "ptd"), (12, None), (20, None)]
)
def test_loading_other_topics(new_model, three_models, batches, tmp_path, n_topics, theta_name):
    saved = fitted(new_model(topic_names=[f"saved {n}" for n in range(n_topics)]), batches, 2)
    models = [fitted(model, batches, 2) for model in three_models(theta_name=theta_name)]
    save_and_load(saved, models, tmp_path)
    assert_like_stock(*(fitted(model, batches, 3) for model in models))
    assert phi(models[-1]).shape[1] == n_topics


def test_loading_phi_alone_into_a_new_model(new_model, three_models, batches, tmp_path):
    fitted(new_model(num_topics=5), batches, 2).save(str(tmp_path / "phi"))
    models = three_models(dictionary=None)
    for model in models:
        model.load(str(tmp_path / "phi"))
    assert_like_stock(*(fitted(model, batches, 3) for model in models))


@pytest.mark.parametrize("n_topics", [5, 20])
def test_fit_online_after_loading(new_model, three_models, batches, tmp_path, capfd, n_topics):
    """BigARTM goes back to the model's own number of topics in the middle of this call."""
    models = three_models()
    save_and_load(fitted(new_model(num_topics=n_topics), batches, 2), models, tmp_path)
    for _ in range(2):
        for model in models:
            model.fit_online(batches, tau0=1)
    assert_like_stock(*models)
    assert "topic_size" not in capfd.readouterr().err


def test_fit_online_that_drops_every_topic_is_reported(new_model, new_svd, batches, tmp_path):
    model = new_model(new_svd())
    save_and_load(new_model(topic_names=NAMES), [model], tmp_path)
    with pytest.raises(ValueError, match="the names that were saved"):
        model.fit_online(batches)


def test_theta_cached_before_initialize_is_not_used(demo, new_model, batches, half):
    svd = SVDRegularizer(demo.ratings, tau=0, method="paper")
    model = fitted(new_model(svd), batches)
    model.initialize(batches.dictionary)
    from_text = model.transform(batches)
    fitted(model, half, 1)
    expected = from_text[svd.recommender().item_ids].to_numpy().T
    np.testing.assert_allclose(svd._coupling.topics.theta, expected, atol=1e-4)


@pytest.mark.parametrize("change", CHANGES_OF_TOPICS)
@pytest.mark.parametrize("leftovers", ["none", "of the plugin's passes", "of earlier passes"])
def test_changing_cached_topics(new_model, new_svd, batches, half, change, leftovers):
    """Batches that are not fitted again stay in the cache of θ, under their old topics."""
    models = []
    for svd in None, new_svd(tau=0), new_svd():
        models.append(model := new_model())
        if leftovers == "of earlier passes":
            fitted(model, half, 1)
        if svd is not None:
            model.regularizers.add(svd)
        fitted(model, batches, 2)
        CHANGES_OF_TOPICS[change](model)
        fitted(model, half if leftovers == "of the plugin's passes" else batches, 3)
    assert_like_stock(*models)


def test_renaming_topics_does_not_disturb_training(new_model, new_svd, batches):
    plain, renamed = (fitted(new_model(new_svd()), batches, 3) for _ in range(2))
    renamed.topic_names = NAMES
    assert np.array_equal(phi(fitted(renamed, batches, 3)), phi(fitted(plain, batches, 3)))


@pytest.mark.parametrize("call", ONLINE_CALLS)
def test_scores_after_fit_online_cover_every_batch(demo, three_models, batches, call):
    stock, zero, pulled = models = three_models()
    for model in models:
        model.scores.add(artm.PerplexityScore(name="perplexity", dictionary=batches.dictionary))
        model.scores.add(artm.SparsityThetaScore(name="sparsity", eps=0.01))
        model.scores.add(artm.ThetaSnippetScore(name="snippet", num_items=300))
        model.scores.add(artm.ItemsProcessedScore(name="items"))
        model.scores.add(artm.TopTokensScore(name="words"))
    for _ in range(2):
        for model in models:
            model.fit_online(batches, **ONLINE_CALLS[call])
        for name in stock.scores.data:
            assert zero.get_score(name) == stock.get_score(name)
            assert zero.master.get_score_array(name) == stock.master.get_score_array(name)
        assert pulled.get_score("items").value == len(demo.items)
        assert pulled.get_score("perplexity").normalizer == stock.get_score("perplexity").normalizer
        assert pulled.score_tracker["items"].value == stock.score_tracker["items"].value
        assert_like_stock(*models)


def test_fit_online_pulls_batches_in_memory(new_model, new_svd, batches):
    messages = read_messages(batches)
    in_memory, in_files = new_model(new_svd(corpus=messages)), new_model(new_svd())
    in_memory.fit_online(artm.BatchVectorizer(batches=messages, process_in_memory_model=in_memory))
    in_files.fit_online(batches)
    assert not differ(in_memory, in_files)


@pytest.mark.filterwarnings("ignore:.*rated items are not in the corpus")
def test_each_vectorizer_of_a_stream_is_pulled(three_models, batches, half):
    models = three_models()
    for vectorizer in half, batches:
        for model in models:
            model.fit_online(vectorizer)
        assert_like_stock(*models)


def add_copy_with_tau(model, regularizer, tau):
    """Do what TopicNet does for each point of a grid."""
    regularizer = copy.deepcopy(regularizer)
    regularizer._tau = tau
    model.regularizers.add(regularizer, overwrite=True)


@pytest.mark.parametrize("tau", [0, np.float64(20)])
def test_a_grid_over_a_new_regularizer(new_model, new_svd, batches, tau):
    model = new_model()
    add_copy_with_tau(model, new_svd(), tau)
    assert model.regularizers["svd"].tau == model.regularizers["svd"]._tau == tau
    expected = new_model(new_svd(tau=tau)) if tau else new_model()
    assert np.array_equal(phi(fitted(model, batches, 3)), phi(fitted(expected, batches, 3)))


@pytest.mark.parametrize("tau", [0, 20])
def test_a_grid_over_a_trained_models_regularizer(new_model, new_svd, batches, tau):
    model = fitted(new_model(new_svd()), batches, 3)
    with model.clone() as twin:
        add_copy_with_tau(twin, twin.regularizers["svd"], tau)
        assert model.regularizers["svd"].tau == 5
        model.regularizers["svd"].tau = tau
        assert np.array_equal(phi(fitted(twin, batches, 3)), phi(fitted(model, batches, 3)))


def test_a_trained_copy_starts_again_in_another_model(new_model, new_svd, batches):
    trained = fitted(new_model(new_svd(), seed=7), batches, 3).regularizers["svd"]
    copied, new = (
        fitted(new_model(svd), batches, 3) for svd in (copy.deepcopy(trained), new_svd())
    )
    assert np.array_equal(phi(copied), phi(new))


def test_tau_can_be_set_through_the_master_component(new_model, new_svd, batches):
    model = new_model(new_svd())
    model.master.reconfigure_regularizer("svd", tau=0)
    assert np.array_equal(phi(fitted(model, batches, 3)), phi(fitted(new_model(), batches, 3)))


def test_minus_one_processors_means_all_of_them(three_models, batches):
    stock, zero, pulled = (fitted(model, batches, 3) for model in three_models(num_processors=-1))
    assert not differ(zero, stock)
    assert differ(pulled, stock)
