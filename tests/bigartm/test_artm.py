"""`ARTM` against real BigARTM, from the same φ."""

import numpy as np
import pytest

from svd_regularizer import ARTM, DecorrelatePhi, SmoothSparsePhi, SmoothSparseTheta, write_batches
from svd_regularizer.bigartm.native import artm
from tests.topic_model.common import N_TOPICS, WEIGHTS, planted, usual_regularizers

NAMES = [f"topic_{n}" for n in range(N_TOPICS)]
CASES = {
    "none": [],
    "smooth φ": [SmoothSparsePhi(0.5, topics=["topic_1", 4])],
    "sparse φ": [SmoothSparsePhi(-0.5, modalities="@word")],
    "a topic emptied": [SmoothSparsePhi(-1e5, topics=0)],
    "smooth θ": [SmoothSparseTheta(0.7, topics=[0, 1])],
    "sparse θ": [SmoothSparseTheta(-1)],
    "documents emptied": [SmoothSparseTheta(-9)],
    "decorrelated": [DecorrelatePhi(300)],
    "decorrelated apart": [
        DecorrelatePhi(500, topics=[0, 1, 2], modalities=["@word"]),
        DecorrelatePhi(50, topics=[2, 3, 4]),
    ],
    "together": usual_regularizers(),
}


@pytest.fixture(scope="module")
def corpus():
    return planted()


@pytest.fixture(scope="module")
def batches(corpus, tmp_path_factory):
    return write_batches(corpus, tmp_path_factory.mktemp("planted"), batch_size=100)


def in_bigartm(regularizer):
    settings = {"tau": regularizer.tau}
    if regularizer.topics is not None:
        topics = [regularizer.topics] if np.isscalar(regularizer.topics) else regularizer.topics
        settings["topic_names"] = [t if isinstance(t, str) else NAMES[t] for t in topics]
    if getattr(regularizer, "modalities", None):
        settings["class_ids"] = np.atleast_1d(regularizer.modalities).tolist()
    return {
        SmoothSparsePhi: artm.SmoothSparsePhiRegularizer,
        SmoothSparseTheta: artm.SmoothSparseThetaRegularizer,
        DecorrelatePhi: artm.DecorrelatorPhiRegularizer,
    }[type(regularizer)](**settings)


def start(batches, regularizers, weights):
    return artm.ARTM(
        num_topics=N_TOPICS,
        dictionary=batches.dictionary,
        class_ids=weights,
        regularizers=regularizers,
        cache_theta=True,
        theta_columns_naming="title",
        num_processors=1,
    )


@pytest.mark.parametrize("weights", [None, WEIGHTS, {"@word": 1}], ids=str)
@pytest.mark.parametrize("case", CASES)
def test_passes_equal_bigartms(corpus, batches, case, weights):
    with start(batches, [in_bigartm(r) for r in CASES[case]], weights) as theirs:
        settings = {"regularizers": CASES[case], "modalities": weights, "init": theirs.get_phi()}
        ours = ARTM(n_topics=N_TOPICS, n_passes=8, **settings).fit(corpus)
        theirs.fit_offline(batches, num_collection_passes=8)
        np.testing.assert_allclose(ours.topic_word_.T, theirs.get_phi(), atol=1e-4)
        np.testing.assert_allclose(
            ours.doc_topic_.T, theirs.get_theta()[corpus.item_ids], atol=1e-4
        )
        transformed = theirs.transform(batches)[corpus.item_ids]
        np.testing.assert_allclose(ours.transform(corpus).T, transformed, atol=1e-4)


@pytest.mark.parametrize("case", ["none", "together", "documents emptied"])
def test_a_streamed_history_equals_bigartms_scores(batches, case):
    with start(batches, [in_bigartm(r) for r in CASES[case]], {"@word": 1}) as theirs:
        theirs.scores.add(artm.PerplexityScore("perplexity", dictionary=batches.dictionary))
        theirs.scores.add(artm.SparsityPhiScore("phi_sparsity", class_id="@word"))
        theirs.scores.add(artm.SparsityThetaScore("theta_sparsity"))
        settings = {"regularizers": CASES[case], "init": theirs.get_phi()}
        ours = ARTM(n_topics=N_TOPICS, n_passes=6, modalities={"@word": 1}, **settings)
        ours.fit(batches.data_path)
        theirs.fit_offline(batches, num_collection_passes=6)
        for name, values in ours.history_.items():
            np.testing.assert_allclose(values, theirs.score_tracker[name].value, 1e-4, 2e-3)
