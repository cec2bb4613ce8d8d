"""Counts, seeds and errors of the chain."""

import numpy as np
import pytest
import scipy.sparse as sp

from lda_baseline import GibbsChain
from lda_baseline.shards import count_shards

SETTINGS = {"n_topics": 20, "alpha": 0.1, "beta": 0.01}


@pytest.fixture(scope="module")
def counts():
    """Enough tokens for four shards, with an empty document and an unused word."""
    dense = np.random.default_rng(0).poisson(1.5, (1500, 300))
    dense[7] = dense[:, 11] = 0
    assert count_shards(dense.sum(axis=1)) == 4
    return sp.csr_array(dense)


@pytest.fixture(scope="module")
def tilt():
    return np.exp(np.random.default_rng(1).uniform(-8, 8, (1500, 20))).astype(np.float32)


def assert_counts_add_up(chain, counts):
    docs, words = chain.doc_topic_counts, chain.word_topic_counts
    assert min(docs.min(), words.min()) >= 0
    np.testing.assert_array_equal(chain.doc_lengths, counts.sum(axis=1))
    np.testing.assert_array_equal(docs.sum(axis=1), counts.sum(axis=1))
    np.testing.assert_array_equal(words.sum(axis=1), counts.sum(axis=0))
    np.testing.assert_array_equal(docs.sum(axis=0), words.sum(axis=0))
    for rows in chain.doc_topic(), chain.topic_word():
        assert rows.dtype == np.float32
        np.testing.assert_allclose(rows.sum(axis=1), 1, rtol=1e-5)


def test_counts_add_up(counts, tilt):
    chain = GibbsChain(counts, **SETTINGS)
    chain.sweep()
    chain.sweep(tilt)
    assert_counts_add_up(chain, counts)
    np.testing.assert_allclose(chain.doc_topic()[7], 1 / 20, rtol=1e-6)
    assert not chain.doc_topic_counts.flags.writeable


@pytest.mark.parametrize("n_topics", [1, 17])
def test_one_document_or_word_can_leave_shards_empty(n_topics):
    counts = np.array([[700_000, 1], [0, 2]])
    chain = GibbsChain(counts, **SETTINGS | {"n_topics": n_topics})
    chain.sweep()
    assert_counts_add_up(chain, counts)


def test_the_seed_alone_decides_the_model(counts, tilt):
    def run(turns, **settings):
        chain = GibbsChain(counts, **SETTINGS, **settings)
        for n_sweeps in turns:
            chain.sweep(tilt, n_sweeps)
        return np.vstack([chain.doc_topic_counts, chain.word_topic_counts])

    expected = run([2], n_threads=1)
    np.testing.assert_array_equal(run([2], n_threads=3), expected)
    np.testing.assert_array_equal(run([1, 1], n_threads=2), expected)
    assert (run([2], random_state=1) != expected).any()


@pytest.mark.parametrize(
    ("counts", "settings", "message"),
    [
        ([[0.5, 1]], {}, "whole numbers.*got 0.5.*raw word counts"),
        ([[-1, 1]], {}, "negative"),
        ([[np.nan, 1]], {}, "NaN"),
        ([[0, 0]], {}, "no document has a word"),
        ([[3e9, 1]], {}, "limit.*fewer documents"),
        ([[1]], {"n_topics": 0}, "n_topics must be a positive integer; got 0"),
        ([[1]], {"n_topics": 70_000}, "n_topics must be at most 65535"),
        ([[1]], {"alpha": 0}, "alpha must be a positive number"),
        ([[1]], {"beta": 1e-60}, "beta must lie between"),
        ([[1]], {"n_threads": 0}, "n_threads must be"),
        ([[1]], {"random_state": -1}, "random_state must be.*got -1"),
    ],
)
def test_bad_settings_are_named(counts, settings, message):
    with pytest.raises(ValueError, match=message):
        GibbsChain(np.array(counts), **SETTINGS | settings)


@pytest.mark.parametrize("value", [0, -1, np.nan, np.inf, 1e300])
def test_a_tilt_must_be_positive_and_finite(value):
    with pytest.raises(ValueError, match=r"positive and finite.*Clip"):
        GibbsChain(np.eye(2), **SETTINGS).sweep(np.full((2, 20), value))


def test_a_tilt_has_a_row_for_each_document():
    with pytest.raises(ValueError, match=r"shape \(2, 20\).*got \(20, 2\)"):
        GibbsChain(np.eye(2), **SETTINGS).sweep(np.ones((20, 2)))
