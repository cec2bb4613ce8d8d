import pytest


@pytest.fixture(autouse=True, scope="module", params=["dense", "sparse"])
def sampler(request):
    """Run every test on both samplers, whichever its number of topics would choose."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lda_baseline.chain.is_dense", lambda *_: request.param == "dense")
        yield
