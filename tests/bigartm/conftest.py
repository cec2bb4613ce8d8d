import pytest

from svd_regularizer import SVDRegularizer, write_batches
from svd_regularizer.bigartm.native import artm, log_to_standard_error


@pytest.fixture(autouse=True, scope="session")
def _no_log_files():
    log_to_standard_error()


@pytest.fixture(scope="session")
def batches(demo, tmp_path_factory):
    return write_batches(demo.items, tmp_path_factory.mktemp("batches"), batch_size=50)


@pytest.fixture
def new_model(batches):
    """Makes models that start from the same φ, and disposes of them."""
    models = []

    def make(*regularizers, **settings):
        defaults = {"num_topics": 12, "num_processors": 1, "dictionary": batches.dictionary}
        settings = {"cache_theta": True, "theta_columns_naming": "title", **defaults, **settings}
        models.append(artm.ARTM(**settings))
        for regularizer in regularizers:
            models[-1].regularizers.add(regularizer)
        return models[-1]

    yield make
    for model in models:
        model.dispose()


@pytest.fixture(params=["default", "paper"])
def new_svd(request, demo):
    def make(ratings=demo.ratings, tau=5, **settings):
        return SVDRegularizer(ratings, name="svd", tau=tau, method=request.param, **settings)

    return make
