"""From disk and on a cluster, against the same training in memory."""

import os
import shutil
import tracemalloc

import numpy as np
import pytest

from svd_regularizer import ARTM, Corpus, append_batches, read_items
from tests.topic_model.common import (
    N_TOPICS,
    WEIGHTS,
    Favour,
    planted,
    usual_regularizers,
    words_only,
)

REGULARIZED = {
    "regularizers": [*usual_regularizers(), Favour(1, 2)],
    "modalities": WEIGHTS,
    "min_df": 30,
}


def model(**settings):
    return ARTM(**{"n_topics": N_TOPICS, "n_passes": 4, "n_threads": 1, **settings})


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder, corpus = tmp_path_factory.mktemp("streamed"), planted(600)
    for rows in np.split(np.arange(600), 2):
        append_batches(corpus.take(rows), folder, batch_size=50)
    return folder


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    settings = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("svd_regularizer.topic_model.folder._FEWEST_ENTRIES", 5000)


def assert_alike(streamed, in_memory):
    assert streamed.vocabulary_.tolist() == in_memory.vocabulary_.tolist()
    np.testing.assert_allclose(streamed.topic_word_, in_memory.topic_word_, atol=1e-5)
    np.testing.assert_allclose(streamed.history_, in_memory.history_, rtol=1e-4, atol=2e-3)


def test_a_folder_trains_as_its_documents_do_in_memory(folder, small_parts):
    corpus = read_items(folder)
    assert corpus.item_ids.tolist() == [f"d{n}" for n in range(600)]
    streamed, in_memory = (model(**REGULARIZED).fit(source) for source in (folder, corpus))
    assert_alike(streamed, in_memory)
    assert streamed.doc_topic_ is None
    np.testing.assert_allclose(streamed.transform(folder), in_memory.transform(corpus), atol=1e-4)


@pytest.mark.parametrize("update_every", [None, 1])
def test_shortcuts_and_online_updates_are_the_same_from_disk(tmp_path, update_every):
    append_batches(words_only(planted(2500)), tmp_path)
    sources = tmp_path, read_items(tmp_path)
    assert_alike(*(model(update_every=update_every).fit(source) for source in sources))


def test_threads_change_nothing_from_disk(folder, small_parts):
    one, three = (model(n_threads=n, **REGULARIZED).fit(folder) for n in (1, 3))
    assert np.array_equal(one.topic_word_, three.topic_word_)
    assert one.history_.equals(three.history_)


def test_one_batch_is_streamed_as_a_folder_is(folder):
    fitted = model().fit(folder)
    second = fitted.transform(folder / "00000001.batch")
    np.testing.assert_allclose(second, fitted.transform(folder)[50:100], atol=1e-6)


def test_a_word_that_a_document_repeats_counts_as_one_document(tmp_path):
    append_batches(Corpus([[1, 1, 1], [0, 0, 1]], ["cat", "dog", "eel"]), tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes().replace(b"\x20\x00\x20\x01", b"\x20\x00\x20\x00"))
    assert read_items(tmp_path).counts[0, 0] == 2
    assert model(min_df=2).fit(tmp_path).vocabulary_.tolist() == ["eel"]


def test_memory_does_not_grow_with_the_documents(tmp_path, small_parts):
    corpus, peaks = planted(1000), []
    for n_copies in 1, 1, 10:
        for _ in range(n_copies):
            append_batches(corpus, tmp_path, batch_size=100)
        tracemalloc.start()
        model(n_passes=1).fit(tmp_path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.5 * peaks[1]


@pytest.mark.parametrize(
    "damage",
    [lambda b: b[: len(b) // 2], lambda b: b[:-38], lambda b: b"", lambda b: b"a,b\n1,2"],
    ids=["cut", "cut after a document", "empty", "foreign"],
)
def test_a_damaged_batch_is_named(folder, tmp_path, client, damage):
    path = shutil.copytree(folder, tmp_path / "copy") / "00000007.batch"
    path.write_bytes(damage(path.read_bytes()))
    for where in None, client:
        with pytest.raises(ValueError, match=r"00000007\.batch is not a BigARTM batch"):
            model().fit(path.parent, client=where)


def test_what_cannot_be_streamed_is_refused(tmp_path, folder, client):
    with pytest.raises(ValueError, match=r"no \.batch file"):
        model().fit(tmp_path)
    with pytest.raises(ValueError, match="A cluster trains on a folder"):
        model().fit(planted(), client=client)
    with pytest.raises(TypeError, match="client must be"):
        model().fit(folder, client="tcp://127.0.0.1:8786")


@pytest.mark.parametrize("settings", [REGULARIZED, {"update_every": 6}])
def test_two_workers_give_the_model_of_one_process(folder, client, small_parts, settings):
    shared, alone = (model(**settings).fit(folder, client=where) for where in (client, None))
    np.testing.assert_allclose(shared.topic_word_, alone.topic_word_, atol=1e-7)
    np.testing.assert_allclose(shared.history_, alone.history_, rtol=1e-7)


class Crash(Favour):
    """Notes which processes call it, and ends the one that makes the eleventh call."""

    def __init__(self, notes):
        super().__init__(0, 2)
        self.notes, self.client_id = notes, os.getpid()

    def gradient(self, item_ids, theta):
        assert os.getpid() != self.client_id
        with (self.notes / "calls").open("a") as calls:
            print(os.getpid(), file=calls)
        if len((self.notes / "calls").read_text().split()) > 10:
            try:
                (self.notes / "crashed").touch(exist_ok=False)
                os._exit(1)
            except FileExistsError:
                pass
        return super().gradient(item_ids, theta)


def test_a_worker_that_dies_in_mid_pass_costs_only_time(folder, client, small_parts, tmp_path):
    survived = model(regularizers=[Crash(tmp_path)]).fit(folder, client=client)
    assert (tmp_path / "crashed").exists()
    assert len(set((tmp_path / "calls").read_text().split()[:10])) == 2
    alone = model(regularizers=[Favour(0, 2)]).fit(folder)
    np.testing.assert_allclose(survived.topic_word_, alone.topic_word_, atol=1e-7)
