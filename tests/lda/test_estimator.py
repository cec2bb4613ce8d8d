"""LDA as its users call it."""

import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import lda_baseline
from lda_baseline import LDA
from tests.lda import naive

TOPICS = np.kron(np.eye(4), np.full(10, 0.1))


def planted(n_docs, seed=0):
    rng = np.random.default_rng(seed)
    theta = rng.dirichlet(np.full(4, 0.2), n_docs)
    return sp.csr_array(rng.multinomial(100, theta @ TOPICS)), theta


@pytest.fixture(scope="module")
def model(sampler):
    return LDA(n_topics=4, n_sweeps=60).fit(planted(300)[0])


@pytest.mark.parametrize("n_docs", [300, 1700], ids=["exact", "sharded"])
def test_planted_topics_are_recovered(n_docs):
    counts, theta = planted(n_docs)
    model = LDA(n_topics=4, n_sweeps=60).fit(counts)
    order = (TOPICS @ model.topic_word_.T).argmax(axis=1)
    assert np.abs(model.topic_word_[order] - TOPICS).sum(axis=1).max() < 0.1
    assert np.abs(model.doc_topic_[:, order] - theta).mean() < 0.03
    new_counts, new_theta = planted(50, seed=1)
    assert np.abs(model.transform(new_counts)[:, order] - new_theta).mean() < 0.03


def test_transform_matches_its_twin():
    model = LDA(n_topics=3, alpha=0.5)
    model.topic_word_ = np.random.default_rng(0).dirichlet(np.ones(4), 3).astype(np.float32)
    theta = model.transform(np.array([[3, 0, 1, 2], [0, 0, 0, 0]]))
    expected = naive.fold_in([0, 0, 0, 2, 3, 3], model.topic_word_, 0.5)
    np.testing.assert_allclose(theta, [expected, np.full(3, 1 / 3)], atol=1e-4)


def test_transform_treats_each_document_alone(model):
    counts = planted(600, seed=2)[0]
    np.testing.assert_array_equal(model.transform(counts)[500:], model.transform(counts[500:]))


def test_fit_starts_afresh(model):
    again = clone(model).fit(planted(20)[0]).fit(planted(300)[0])
    np.testing.assert_array_equal(again.topic_word_, model.topic_word_)


def test_misuse_is_named(model):
    with pytest.raises(NotFittedError):
        LDA().transform(np.eye(2))
    with pytest.raises(ValueError, match="fitted on 40"):
        model.transform(np.eye(2))
    with pytest.raises(ValueError, match="n_sweeps must be a positive integer"):
        LDA(n_sweeps=0).fit(np.eye(2))


def test_the_package_stands_alone():
    for path in Path(lda_baseline.__file__).parent.rglob("*.py"):
        source = path.read_text(encoding="utf-8")
        assert not re.search(r"^\s*(from|import) (artm|svd_regularizer)", source, re.M), path


def test_the_helpers_do_not_import_scikit_learn():
    script = (
        "import sys, lda_baseline.runtime.checks, lda_baseline.runtime.compiled\n"
        "assert not {'sklearn', 'artm', 'svd_regularizer'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
