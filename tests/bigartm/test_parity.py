"""Our EM and our bytes against real BigARTM and its protobuf."""

import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from svd_regularizer import SVDARTM, Corpus, write_batches
from svd_regularizer.bigartm.native import artm
from svd_regularizer.io import wire
from svd_regularizer.io.batch_format import encode_batches, read_batches
from tests.strategies import cells, corpora


@pytest.mark.parametrize("tau", [0, 3])
def test_the_numba_engine_equals_bigartm(demo, tau):
    ours, theirs = (
        SVDARTM(n_topics=8, n_passes=8, tau=tau, method="paper", engine=engine).fit(*demo)
        for engine in ("numba", "bigartm")
    )
    np.testing.assert_allclose(ours.topic_word_, theirs.topic_word_, atol=1e-4)
    np.testing.assert_allclose(ours.doc_topic_, theirs.doc_topic_, atol=1e-4)
    pairs = demo.ratings["user_id"], demo.ratings["item_id"]
    np.testing.assert_allclose(ours.predict_proba(*pairs), theirs.predict_proba(*pairs), atol=1e-3)


def test_the_default_method_trains_alike_on_both_engines(demo):
    ours, theirs = (
        SVDARTM(n_topics=8, n_passes=6, tau=2, engine=engine).fit(*demo)
        for engine in ("numba", "bigartm")
    )
    np.testing.assert_allclose(ours.topic_word_, theirs.topic_word_, atol=1e-4)
    np.testing.assert_allclose(ours.doc_topic_, theirs.doc_topic_, atol=1e-3)


@given(arrays("f", array_shapes(min_dims=2, max_dims=2, max_side=40), elements=st.integers(-9, 9)))
def test_matrix_bytes_equal_protobufs(matrix):
    config = artm.messages.SmoothSparseThetaConfig()
    for row in matrix.tolist():
        config.item_topic_multiplier.add().value.extend(row)
    outer = artm.messages.RegularizerConfig(name="svd")
    message = wire.FloatRows([(outer.SerializeToString(), 3), (b"", 5)], matrix.shape)
    message.matrix[:] = matrix
    outer.config = config.SerializeToString()
    assert message.encoded.tobytes() == outer.SerializeToString()


@given(corpora())
def test_protobuf_reads_our_batches(corpus):
    (_, encoded), batch = next(encode_batches(corpus, 100)), artm.messages.Batch()
    batch.ParseFromString(encoded)
    assert batch.SerializeToString() == encoded
    assert cells(corpus) == {
        (item.title, batch.class_id[token], batch.token[token]): weight
        for item in batch.item
        for token, weight in zip(item.token_id, item.token_weight, strict=True)
    }


def test_we_read_bigartms_batches(tmp_path):
    (tmp_path / "vw.txt").write_text("d1 |text кот:2 dog |tag pet\nd2 |text dog dog:0.5\n")
    vectorizer = artm.BatchVectorizer(
        data_path=str(tmp_path / "vw.txt"),
        data_format="vowpal_wabbit",
        target_folder=str(tmp_path / "batches"),
    )
    assert cells(read_batches(vectorizer.batches_ids)) == {
        ("d1", "text", "кот"): 2,
        ("d1", "text", "dog"): 1,
        ("d1", "tag", "pet"): 1,
        ("d2", "text", "dog"): 1.5,
    }


def test_written_batches_keep_their_order_and_refuse_a_used_folder(demo, batches, new_model):
    model = new_model()
    model.fit_offline(batches)
    assert model.get_theta().columns.tolist() == demo.items["item_id"].tolist()
    with pytest.raises(FileExistsError, match="already holds batches"):
        write_batches(Corpus([[1]], ["word"]), batches.data_path)


def test_the_engine_leaves_no_files(tmp_path):
    program = (
        "import svd_regularizer as s; "
        "s.SVDARTM(n_topics=2, n_passes=2, engine='bigartm').fit(*s.demo_data(30, 9))"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())
