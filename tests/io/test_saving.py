import io
import json
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from svd_regularizer import SVDARTM, demo_data, load
from svd_regularizer.io.model_file import VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAVED = FIXTURES / "format-3-default.npz"
NEW_ITEM = pd.DataFrame({"item_id": ["new"], "text": ["telescope comet garlic"]})
NEW_LIKES = pd.DataFrame({"user_id": "newcomer", "item_id": ["article-1", "new"]})


def later_columns(model):
    columns = model.columns_.query("table == 'items'")["column"].tolist()
    return {"section": "science", "embedding": None} if "embedding" in columns else {}


def everything(model):
    """What a model answers, before and after an update."""
    before = model.recommend(k=3), model.top_words(), model.history_
    model.add_items(NEW_ITEM.assign(**later_columns(model))).add_ratings(NEW_LIKES)
    odds = pd.DataFrame(model.predict_proba("newcomer", model.item_ids))
    return *before, odds, model.explain("newcomer", "article-2"), model.similar_items("new")


@pytest.mark.parametrize("method", ["default", "paper"])
@pytest.mark.parametrize("likes_only", [False, True])
def test_a_loaded_model_answers_identically(demo, tmp_path, method, likes_only):
    ratings = demo.ratings[demo.ratings["rating"] >= likes_only]
    users = demo.users.assign(age=np.arange(250.0))
    model = SVDARTM(n_topics=5, n_factors=6, n_passes=4, method=method).fit(
        demo.items, ratings, users
    )
    model.save(tmp_path / "model")
    assert {path.name for path in tmp_path.iterdir()} <= {"model", ".model.lock"}
    for ours, theirs in zip(everything(model), everything(load(tmp_path / "model")), strict=True):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)


@pytest.mark.parametrize(
    "name", ["1-paper", "2-paper", *(f"{VERSION}-{method}" for method in ("paper", "default"))]
)
def test_saved_models_keep_their_scores(name):
    """The files were fitted on `demo_data(60, 40)`. Never regenerate them."""
    model = load(FIXTURES / f"format-{name}.npz")
    expected = pd.read_csv(FIXTURES / f"format-{name}.csv")
    lists = model.recommend(expected["user_id"].unique(), k=3)
    odds = model.predict_proba(lists["user_id"], lists["item_id"])
    pd.testing.assert_frame_equal(lists.assign(probability=odds), expected, atol=1e-4)
    assert all(len(answer) for answer in everything(model))


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("method", ["default", "paper"])
def test_earlier_formats_open_whole(method, version, tmp_path, caplog):
    path = FIXTURES / f"format-{version}-{method}.npz"
    arrays = np.load(path)
    tree = json.loads(arrays["model.json"].tobytes())["model"]
    load(path).save(tmp_path / "again.npz")
    assert ("trained again" in caplog.text) == (method == "default")
    caplog.clear()
    model, data = load(tmp_path / "again.npz"), tree["data"]
    assert not caplog.text
    assert model.item_ids.tolist() == data["corpus"]["item_ids"]
    assert model.user_ids.tolist() == data["user_ids"]
    assert model.corpus.vocabulary.tolist() == data["corpus"]["vocabulary"]
    assert np.array_equal(model.doc_topic_, arrays[tree["topics"]["theta"]])
    assert np.array_equal(model.topic_word_.T, arrays[tree["topics"]["phi"]])
    assert len(model.history_) == len(tree["history"])
    for found, entry in (
        (model.corpus.counts, data["corpus"]["counts"]),
        (model.model_.users["weights"], data["ratings"]),
        (model.model_.users["levels"], data["user_levels"]),
    ):
        saved = sp.csr_array(tuple(arrays[name] for name in entry["csr"]), entry["shape"])
        assert (found != saved).nnz == 0
    before = pd.read_csv(path.with_suffix(".csv"))
    odds = model.predict_proba(before["user_id"], before["item_id"])
    assert np.abs(odds - before["probability"]).mean() < 0.1
    assert all(len(answer) for answer in everything(model))


@settings(max_examples=15)
@given(st.lists(st.text(max_size=3) | st.integers(), min_size=2, max_size=2, unique=True))
def test_ids_keep_their_form(tmp_path_factory, ids):
    path, ids = tmp_path_factory.mktemp("ids") / "model.npz", pd.Series(ids, dtype=object)
    items = pd.DataFrame({"item_id": ids, "text": ["comet", "garlic"]})
    model = SVDARTM(n_topics=2, n_factors=2, n_passes=1, method="paper")
    model.fit(items, pd.DataFrame({"user_id": ids, "item_id": ids})).save(path)
    assert load(path).item_ids.tolist() == load(path).user_ids.tolist() == ids.tolist()


def test_the_scale_and_the_need_for_a_tokenizer_are_kept(tmp_path):
    items, ratings, _ = demo_data(30, 9)
    model = SVDARTM(n_topics=2, like_from=4, tokenizer=str.split)
    model.fit(items, ratings.assign(rating=ratings["rating"] * 3 + 2)).save(tmp_path / "m.npz")
    with pytest.raises(ValueError, match=r"load\(path, tokenizer"):
        load(tmp_path / "m.npz").add_items(NEW_ITEM)
    loaded = load(tmp_path / "m.npz", tokenizer=str.split).add_items(NEW_ITEM)
    loaded.add_ratings(NEW_LIKES.assign(rating=[5, 1]))
    assert loaded.model_.users.plain["weights"][[-1]].data.tolist() == [1, -1]


@given(st.data())
def test_a_cut_or_damaged_file_is_refused_or_unharmed(tmp_path_factory, data):
    damaged = bytearray(SAVED.read_bytes())
    position = data.draw(st.integers(0, len(damaged) - 1))
    damaged[position:] = (
        b""
        if data.draw(st.booleans())
        else bytes([damaged[position] ^ 64]) + damaged[position + 1 :]
    )
    path = tmp_path_factory.getbasetemp() / "damaged.npz"
    path.write_bytes(damaged)
    try:
        model = load(path)
    except ValueError as error:
        assert "cut short or damaged" in str(error)
    else:
        pd.testing.assert_frame_equal(model.recommend(), load(SAVED).recommend())


def rewritten(path, change):
    arrays = dict(np.load(SAVED))
    tree = json.loads(arrays["model.json"].tobytes())
    change(tree, arrays)
    np.savez(path, **{**arrays, "model.json": np.frombuffer(json.dumps(tree).encode(), "u1")})
    return path


def stray_index(tree, arrays):
    arrays[tree["model"]["users"]["weights"]["csr"][1]][0] = 10**6


def narrow_factors(tree, arrays):
    name = tree["model"]["items"]["implicit_factors"]
    arrays[name] = arrays[name][:, :-1]


def short_phi(tree, arrays):
    name = tree["model"]["inference_phi"]
    arrays[name] = arrays[name][:-1]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda tree, _: tree.update(version=99), "format version 99.*Upgrade"),
        (lambda tree, _: tree.update(format="other"), "not an svd-regularizer model"),
        (lambda _, arrays: arrays.update({"0": np.array([print])}), "damaged"),
        (lambda tree, _: tree["model"]["users"]["weights"].update(shape=[40, 10**12]), "disagree"),
        (narrow_factors, "damaged"),
        (stray_index, "damaged"),
        (short_phi, "disagree on the number of words"),
    ],
)
def test_a_newer_foreign_or_inconsistent_file_is_refused(tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        load(rewritten(tmp_path / "model.npz", change))


def test_an_absurd_array_header_is_refused_before_memory_is_taken(tmp_path):
    header = io.BytesIO()
    claim = {"descr": "|u1", "fortran_order": False, "shape": (10**15,)}
    np.lib.format.write_array_header_1_0(header, claim)
    with zipfile.ZipFile(tmp_path / "model.npz", "w") as archive:
        archive.writestr("model.json.npy", header.getvalue())
    with pytest.raises(ValueError, match="claims a size"):
        load(tmp_path / "model.npz")


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
@pytest.mark.skipif(sys.platform == "win32", reason="POSIX signals")
def test_a_save_stopped_half_way_leaves_the_old_model(tmp_path, how):
    path = tmp_path / "model.npz"
    path.write_bytes(SAVED.read_bytes())
    program = f"""
import signal, numpy.lib.format as npy, svd_regularizer
signal.signal(signal.SIGINT, signal.default_int_handler)
model, write, written = svd_regularizer.load("model.npz"), npy.write_array, []
def write_a_few(*arguments, **options):
    written.append(write(*arguments, **options))
    if len(written) == 9:
        signal.raise_signal(signal.{how})
npy.write_array = write_a_few
model.save("model.npz")
"""
    run = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert run.returncode == -getattr(signal, how)
    assert path.read_bytes() == SAVED.read_bytes()
    assert len(list(tmp_path.glob("*.partial"))) == (how == "SIGKILL")
    load(path).save(path)
    assert not list(tmp_path.glob("*.partial"))
