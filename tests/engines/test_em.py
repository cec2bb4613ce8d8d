import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from svd_regularizer import PLSA, Corpus
from svd_regularizer.engines.em import EMEngine, random_phi
from svd_regularizer.svd.pull import em_multiplier, gibbs_multiplier, pull_per_token
from tests import naive


@given(st.integers(0, 999), st.integers(1, 37), st.integers(1, 5), st.booleans())
def test_a_pass_equals_its_naive_twin(seed, n_topics, n_iterations, pulled):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(rng.random((9, 1)) ** 2, (9, 14)) * rng.random((9, 14))
    counts[0], counts[1, 1], counts[:, -1] = 0, 1, 0
    phi = random_phi(14, n_topics, seed)
    multiplier = rng.lognormal(size=(9, n_topics)).astype("f") if pulled else None
    engine = EMEngine(sp.csr_array(counts, dtype="f"), phi, n_iterations)
    engine.run_pass(multiplier)
    expected = naive.em_pass(counts, phi, n_iterations, multiplier if pulled else 1)
    for got, wanted in zip(engine.topics(), expected, strict=True):
        np.testing.assert_allclose(got, wanted, atol=1e-5)


def test_plsa_fits_better_with_more_passes_and_transforms_alike(demo):
    counts = Corpus.from_texts(demo.items).counts
    models = [PLSA(n_topics=12, n_passes=n).fit(counts) for n in (2, 8, 60)]
    fits = [(counts * np.log(m.doc_topic_ @ m.topic_word_ + 1e-30)).sum() for m in models]
    assert fits == sorted(fits)
    np.testing.assert_allclose(models[-1].transform(counts), models[-1].doc_topic_, atol=0.05)
    np.testing.assert_allclose(models[-1].topic_word_.sum(axis=1), 1, atol=1e-5)


def test_threads_do_not_change_the_model():
    counts = sp.random_array((3000, 2500), density=0.01, rng=0)
    one, three = (PLSA(n_topics=9, n_passes=3, n_threads=n).fit(counts) for n in (1, 3))
    assert np.array_equal(one.topic_word_, three.topic_word_)


@pytest.mark.parametrize(
    ("counts", "cause"),
    [([[1, np.nan]], "NaN"), ([[1, -1]], "negative"), ([[0, 0]], "vocabulary is empty")],
)
def test_bad_counts_are_refused(counts, cause):
    with pytest.raises(ValueError, match=cause):
        PLSA().fit(np.array(counts))


@pytest.mark.parametrize("to_multiplier", [em_multiplier, gibbs_multiplier])
def test_no_pull_can_zero_a_topic_or_overflow(to_multiplier):
    gradient = np.array([[1e30, -1e30, 0], [5, 5, 5], [1, 2, 3]], np.float32)
    pull = pull_per_token(gradient, np.full((3, 3), 1 / 3, "f"), np.array([1e-3, 7, 0]), 1e20)
    multiplier = to_multiplier(pull)
    assert np.isfinite(multiplier).all()
    assert (multiplier - 1 > -1).all()  # as BigARTM receives it
    assert (multiplier[2] == 1).all()


def test_long_documents_and_several_shards_equal_the_naive_twin(monkeypatch):
    monkeypatch.setattr("svd_regularizer.engines.em._FLOATS_PER_SHARD", 7 * 64)
    rng = np.random.default_rng(0)
    counts, phi = rng.poisson(rng.random((20, 1)) ** 3 * 5, (20, 1100)), random_phi(1100, 40, 0)
    engine = EMEngine(sp.csr_array(counts, dtype="f"), phi, 3)
    for _ in range(2):
        engine.run_pass(None)
        theta, phi = naive.em_pass(counts, phi, 3, 1)
    np.testing.assert_allclose(engine.topics().theta, theta, atol=1e-5)
    np.testing.assert_allclose(engine.topics().phi, phi, atol=1e-6)
