import io
import shlex
import shutil
import sys
import warnings
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

from svd_regularizer import SVDARTM, demo_data, load
from svd_regularizer.cli import main
from tests.worlds import news

FIT = "fit --items items.csv --ratings ratings.csv --topics 4 --out model.npz"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    items, ratings, users = (table.replace("article-1", "=1+1") for table in demo_data(40, 12))
    ratings = ratings[ratings["item_id"] != "=1+1"]  # so that it can be listed for anyone
    items.to_csv("items.csv", index=False)
    users.to_csv("users.csv", index=False)
    ratings.assign(rating=ratings["rating"] * 3 + 2).to_csv("ratings.csv", index=False)

    def run(command, status=0):
        """Returns the table that the command prints, or its message if it fails."""
        monkeypatch.setattr(sys, "argv", ["svd-regularizer", *shlex.split(command)])
        with pytest.raises(SystemExit) as stop, warnings.catch_warnings():
            main()
        output, messages = capsys.readouterr()
        assert stop.value.code == status, messages
        return pd.read_csv(io.StringIO(output), dtype=str) if output else messages

    return run


@pytest.mark.parametrize("options", ["", "--engine gibbs --method paper"])
def test_from_files_to_an_explained_updated_recommendation(run, tmp_path, options):
    run(f"{FIT} --like-from 4 --users users.csv {options}")
    listed = run("recommend model.npz --user reader-0 -k 3")
    expected = load("model.npz").recommend("reader-0", k=3)
    assert listed["item_id"].str.lstrip("'").tolist() == expected["item_id"].tolist()
    parts = run("explain model.npz --user reader-0")["contribution"].astype(float)
    assert parts.sum() == pytest.approx(expected["score"][0], abs=1e-3)
    assert len(run("topics model.npz")) == len(run("topics model.npz --user reader-0")) == 4
    assert set(run("recommend model.npz --among =1+1")["item_id"]) == {"'=1+1"}

    (tmp_path / "new.csv").write_text("isbn;text\n007;telescope and comet")
    (tmp_path / "likes.csv").write_text("user,isbn\nNA,article-2")
    run("update model.npz --items new.csv --ratings likes.csv --column item_id=isbn")
    assert run("recommend model.npz --user NA --among 007")["item_id"].tolist() == ["007"]


def test_float_ids_can_be_typed_either_way(run):
    items = pd.DataFrame({"item_id": [1, 2], "text": ["comet", "garlic"]})
    SVDARTM(n_topics=2).fit(items, pd.DataFrame({"user_id": [7.0], "item_id": [1]})).save("m.npz")
    assert run("recommend m.npz --user 7.0").equals(run("recommend m.npz --user 7"))


def test_a_model_with_number_ids_is_served_and_updated(run, tmp_path):
    items = pd.DataFrame({"item_id": [1, 2, 3], "text": ["comet", "garlic", "comet dust"]})
    SVDARTM(n_topics=2).fit(items, pd.DataFrame({"user_id": [7], "item_id": [1]})).save("m.npz")
    (tmp_path / "likes.csv").write_text("user,item\n7,2\n8,1")
    run("update m.npz --ratings likes.csv")
    assert run("recommend m.npz --user 7")["item_id"].tolist() == ["3"]
    assert load("m.npz").user_ids.tolist() == [7, 8]
    assert "Unknown user id(s) '007'" in run("recommend m.npz --user 007", status=1)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (FIT, "--like-from"),
        (f"{FIT} --like-from 4 --out nowhere/model.npz", "there is no folder"),
        (f"{FIT} --like-from 4 --out users.csv", "is not a model"),
        (f"{FIT} --like-from 4 --column isbn", "STANDARD=YOURS"),
        (f"{FIT} --like-from 4 --items users.csv", "users.csv: items has no item_id column"),
        ("recommend items.csv", "not an svd-regularizer model"),
    ],
)
def test_mistakes_are_named_and_nothing_is_written(run, tmp_path, command, cause):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert cause in run(command, status=1)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_every_kind_of_column_comes_through_files_as_through_tables(run, tmp_path):
    rng = np.random.default_rng(0)
    items, likes = news(rng, 60, 900)
    items["published"] = pd.to_datetime(items["published"], unit="s")
    items["tags"] = [[f"desk {a % 5}", "news"] for a in range(60)]
    items["embedding"] = rng.normal(size=(60, 3)).round(3).tolist()
    events = likes.assign(timestamp=pd.to_datetime(likes["timestamp"].round(), unit="s"))
    events["event"], events["weight"] = rng.choice(["view", "buy", "hide"], len(events)), 2.5
    is_early = events["item_id"] < 50
    tables = {
        "items": items[:50],
        "ratings": events[is_early],
        "new": items[50:],
        "more": events[~is_early],
    }
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)

    assert "--event-weight" in run(FIT, 1)
    assert "KIND=WEIGHT" in run(f"{FIT} --event-weight buy", 1)
    run(f"{FIT} --event-weight view=1 --event-weight buy=5 --event-weight hide=-1")
    run("update model.npz --items new.csv --ratings more.csv")
    model = SVDARTM(n_topics=4, event_weights={"view": 1, "buy": 5, "hide": -1})
    model.fit(tables["items"], tables["ratings"]).add_items(tables["new"]).add_ratings(
        tables["more"]
    )
    found = run("recommend model.npz")["score"].astype(float)
    np.testing.assert_allclose(found, model.recommend()["score"], atol=1e-4)


def test_an_update_reads_its_files_as_the_fit_did(run, tmp_path):
    pd.read_csv("ratings.csv").rename(columns={"rating": "mine"}).to_csv("ratings.csv", index=False)
    assert "'mine' looks like one" in run(FIT, 1)
    run(f"{FIT} --column mine=")
    run(f"{FIT} --column rating=mine --like-from 4")
    for user, name in ("low", "mine"), ("lower", "rating"):
        (tmp_path / "more.csv").write_text(f"user_id,item_id,{name}\n{user},article-2,1\n")
        run("update model.npz --ratings more.csv")
    assert load("model.npz").model_.users["weights"][[-2, -1]].data.tolist() == [-1, -1]


def test_stop_words_are_a_language_or_a_file(run, tmp_path):
    (tmp_path / "words.txt").write_text("comet\n")
    for stop_words in "German", "words.txt":
        run(f"{FIT} --like-from 4 --stop-words {stop_words}")
    assert "The languages are" in run(f"{FIT} --like-from 4 --stop-words word.txt", 1)


@pytest.fixture(scope="module", params=["text ids", "number ids"])
def served(request, tmp_path_factory):
    """A model with timestamps and dates, and its file."""
    items, likes = news(np.random.default_rng(0), 60, 900)
    likes["user_id"] = pd.factorize(likes["user_id"])[0]
    for table, name in (items, "published"), (likes, "timestamp"):
        table[name] = table[name].round() + 1_700_000_000
    if request.param == "text ids":
        items, likes = (
            items.astype({"item_id": str}),
            likes.astype({"user_id": str, "item_id": str}),
        )
    path = tmp_path_factory.mktemp("served") / "model.npz"
    SVDARTM(n_topics=4).fit(items, likes).save(path)
    return path, items, type(likes["item_id"].tolist()[0])


@pytest.fixture
def live(run, served):
    """The served model, copied to model.npz; its items; and the type of its ids."""
    path, items, own = served
    return load(shutil.copy(path, "model.npz")), items, own


def assert_prints(printed, expected):
    assert len(expected)
    pd.testing.assert_frame_equal(printed.astype(expected.dtypes), expected, atol=1e-4)


def test_a_list_takes_a_time_diversity_and_reasons(run, live):
    model, items, own = live
    at = int(items["published"][30])
    expected = model.recommend(own(3), 5, at=at, diversity=0.9, reasons=True)
    for time in at, pd.Timestamp(at, unit="s").isoformat():
        command = f"recommend model.npz --user 3 -k 5 --at {time} --diversity 0.9 --reasons"
        assert_prints(run(command), expected)
    assert not expected["item_id"].equals(model.recommend(own(3), 5, at=at)["item_id"])
    assert "soon" in run("recommend model.npz --at soon", 1)


def test_a_visitor_gets_one_list_and_is_not_stored(run, live, tmp_path):
    model, _, own = live
    before = (tmp_path / "model.npz").read_bytes()
    assert_prints(run("recommend model.npz --visitor"), model.recommend_for())
    expected = model.recommend_for([own(50), own(7)], 4, exclude=[own(59)], reasons=True)
    for flag in "", "--visitor":
        command = f"recommend model.npz {flag} --history 50 --history 7 -k 4 --exclude 59 --reasons"
        assert_prints(run(command), expected)
    assert (tmp_path / "model.npz").read_bytes() == before


def test_search_and_similar_items(run, live):
    model, items, own = live
    text = " ".join(items["text"][5].split()[:2])
    assert_prints(run(f"search model.npz '{text}' -k 3"), model.search(text, 3))
    assert_prints(run(f"search model.npz '{text}' --user 0"), model.search(text, user_id=own(0)))
    assert run("search model.npz zzzz").empty
    assert_prints(run("similar model.npz --item 5 -k 3"), model.similar_items(own(5), 3))
    assert set(run("similar model.npz --item 5 --among 6 --among 7")["item_id"]) == {"6", "7"}
    assert "Unknown item" in run("similar model.npz --item 05", 1)


def test_search_embeds_its_text_with_the_named_encoder(run, monkeypatch):
    asked = []

    class Lengths:
        def __init__(self, name):
            self.name = name

        def encode(self, texts):
            asked.append((self.name, list(texts)))
            return np.array([[len(text), text.count("e"), 1] for text in texts], float)

    monkeypatch.setitem(sys.modules, "sentence_transformers", Mock(SentenceTransformer=Lengths))
    run(f"{FIT} --like-from 4 --encoder lengths")
    assert len(run("search model.npz comet --encoder lengths"))
    assert asked[-1] == ("lengths", ["comet"])


def test_an_update_corrects_and_removes(run, live, tmp_path):
    model, _, own = live
    (tmp_path / "new.csv").write_text("item_id,text\n5,zeppelin")
    assert "--replace" in run("update model.npz --items new.csv", 1)
    run("update model.npz --items new.csv --replace")
    assert run("search model.npz zeppelin")["item_id"].tolist() == ["5"]

    (tmp_path / "late.csv").write_text("user_id,item_id\n3,8\n4,6")
    run("update model.npz --ratings late.csv --remove-user 3 --remove-item 6 --remove-item 7")
    run("update model.npz --remove-user 0")
    updated = load("model.npz")
    assert set(model.user_ids) - set(updated.user_ids) == {own(0), own(3)}
    assert set(model.item_ids) - set(updated.item_ids) == {own(6), own(7)}


@pytest.mark.parametrize(
    ("command", "status", "cause"),
    [
        ("recommend model.npz --user 3 --history 5", 2, "A visitor has no id"),
        ("recommend model.npz --user 3 --visitor", 2, "A visitor has no id"),
        ("recommend model.npz --diversity 2", 2, "Invalid value"),
        ("update model.npz --replace", 2, "content"),
        ("update model.npz", 2, "nothing to change"),
        ("update model.npz --remove-item 5 --remove-user nobody", 1, "Unknown user"),
    ],
)
def test_a_refused_command_leaves_the_model(run, live, tmp_path, command, status, cause):
    before = (tmp_path / "model.npz").read_bytes()
    assert cause in run(command, status)
    assert (tmp_path / "model.npz").read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        "recommend model.npz --visitor",
        "search model.npz comet",
        "similar model.npz --item article-2",
    ],
)
def test_ids_in_every_list_stay_text(run, tmp_path, command):
    run(f"{FIT} --like-from 4")
    (tmp_path / "new.csv").write_text("item_id,text\n=1+1,comet telescope")
    run("update model.npz --items new.csv --replace")
    assert "'=1+1" in run(f"{command} -k 40")["item_id"].tolist()
