"""Several threads or processes, and one model."""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info

from svd_regularizer import load
from tests.worlds import catalogue, likes_in_group, pairs, small

RNG = np.random.default_rng(0)
ITEMS, LIKES = catalogue(100, RNG), likes_in_group(50, 100, 8, RNG)
COMMAND = [sys.executable, "-c", "from svd_regularizer.cli import main; main()"]
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="fork, and permissions")


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_threads_that_list_update_and_save_lose_nothing(tmp_path):
    model, path = small().fit(ITEMS, LIKES), tmp_path / "model.npz"
    threads_before = blas_threads()

    def visit(number):
        user, item = 1000 + number, 2000 + number
        model.add_items(ITEMS[:1].assign(item_id=item)).add_ratings(pairs([user], [item]))
        assert (
            item
            not in model.recommend([user, 0], k=500).query("user_id == @user")["item_id"].tolist()
        )
        assert np.isfinite(model.predict_proba(user, model.item_ids)).all()
        assert len(model.explain(user, 0))
        if number % 4 == 0:
            model.save(path)
            assert user in load(path).user_ids

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(visit, range(48)))
    assert (len(model.user_ids), len(model.item_ids)) == (98, 148)
    assert model.model_.users.plain["weights"].nnz == len(LIKES) + 48
    assert blas_threads() == threads_before


def test_a_reader_does_not_wait_for_a_writer():
    model = small().fit(ITEMS, LIKES)
    with ThreadPoolExecutor(2) as pool:
        with model._turn_to_write():
            writing = pool.submit(model.add_ratings, pairs([999], [0]))
            assert len(pool.submit(model.recommend, 0).result(30)) == 10
            assert not writing.done()
        assert 999 in writing.result(30).user_ids


def test_commands_take_turns_on_one_file(tmp_path):
    small().fit(ITEMS, LIKES).save(tmp_path / "model.npz")
    for user in 901, 902, 903:
        pairs([user], [1]).to_csv(tmp_path / f"{user}.csv", index=False)
    commands = [
        subprocess.Popen(
            [*COMMAND, "update", "model.npz", "--ratings", f"{user}.csv"], cwd=tmp_path
        )
        for user in (901, 902, 903)
    ]
    assert [command.wait() for command in commands] == [0, 0, 0]
    assert sorted(load(tmp_path / "model.npz").user_ids[50:]) == [901, 902, 903]


def test_redirected_output_is_utf8_whatever_the_locale(tmp_path):
    small().fit(ITEMS, LIKES.assign(user_id="жé")[:5]).save(tmp_path / "model.npz")
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    printed = subprocess.check_output(
        [*COMMAND, "recommend", tmp_path / "model.npz"], env=environment
    )
    assert "жé," in printed.decode()


@posix_only
def test_a_forked_child_can_fit_and_update():
    users = pd.DataFrame(RNG.integers(9, size=(600, 3)), columns=["age", "town", "job"])
    data = ITEMS, LIKES, users.assign(user_id=range(600))
    model = small().fit(*data)

    def work():
        small().fit(*data)
        model.add_ratings(pairs([999], [0]))

    with model._turn_to_write():
        child = multiprocessing.get_context("fork").Process(target=work)
        child.start()
    child.join(60)
    exit_code = child.exitcode
    child.kill()
    assert exit_code == 0


@posix_only
def test_a_saved_copy_is_as_private_as_its_original(tmp_path):
    small().fit(ITEMS, LIKES).save(tmp_path / "model.npz")
    (tmp_path / "model.npz").chmod(0o600)
    load(tmp_path / "model.npz").add_ratings(pairs([999], [0])).save(tmp_path / "copy.npz")
    assert (tmp_path / "copy.npz").stat().st_mode & 0o777 == 0o600
