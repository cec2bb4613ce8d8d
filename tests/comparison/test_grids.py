import os
import subprocess
import sys
from pathlib import Path

import joblib
import pandas as pd
import pytest

from svd_regularizer import SVDARTM, SVDLDA, compare, demo_data
from svd_regularizer.comparison import run, store
from svd_regularizer.comparison.baselines import Popularity
from svd_regularizer.comparison.rows import grid

# Stops in its third cell and says so, to be killed there.
STALLING_RUN = """
import sys
from svd_regularizer.comparison import run
from tests.comparison.test_grids import run_grid

started, run_cell = [], run.run_cell

def stalling(*arguments):
    if len(started) == 2:
        print("stalled", flush=True)
        sys.stdin.read()
    started.append(1)
    return run_cell(*arguments)

run.run_cell = stalling
run_grid(cache=sys.argv[1])
"""


def run_grid(**options):
    settings = {"method": "paper", "n_topics": 4, "n_passes": 3, "n_threads": 1}
    models = grid({"EM": SVDARTM(**settings), "Gibbs": SVDLDA(**settings)}, tau=[0, 2])
    return compare(*demo_data(120, 60), models=models, n_seeds=2, by_time=False, **options)


def assert_same(first, second):
    untimed = [result.table.query("metric != 'fit seconds'") for result in (first, second)]
    pd.testing.assert_frame_equal(*untimed, check_exact=True)
    pd.testing.assert_frame_equal(first.scores, second.scores, check_exact=True)
    assert first.topics == second.topics


@pytest.fixture(scope="module")
def uninterrupted():
    return run_grid()


@pytest.fixture
def started(monkeypatch):
    cells, run_cell = [], run.run_cell
    monkeypatch.setattr(run, "run_cell", lambda *given: cells.append(given[0]) or run_cell(*given))
    return cells


def test_a_killed_grid_resumes_to_the_same_table(uninterrupted, started, tmp_path):
    command, root = [sys.executable, "-c", STALLING_RUN, tmp_path], Path(__file__).parents[2]
    with subprocess.Popen(
        command, cwd=root, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout.readline().strip() == b"stalled"
        child.kill()
    assert_same(run_grid(cache=tmp_path), uninterrupted)
    assert len(started) == 8 - 2
    assert uninterrupted.models[:2] == ["EM, tau=0", "EM, tau=2"]


def test_a_dask_cluster_gives_the_same_table(uninterrupted, started):
    if not os.environ.get("CI"):
        pytest.importorskip("distributed")
    from distributed import Client, LocalCluster

    cluster = LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster), joblib.parallel_config(backend="dask"):
        assert_same(run_grid(), uninterrupted)
    assert not started  # every cell ran in the worker's process


class Adjustable(Popularity):
    def __init__(self, setting=0):
        self.setting = setting


def test_a_cell_is_reused_only_while_nothing_has_changed(started, tmp_path, monkeypatch):
    items, ratings, users = demo_data(120, 60)
    usual = {"items": items, "ratings": ratings, "users": users, "models": {"a": Adjustable()}}

    def fits(**changes):
        started.clear()
        compare(**usual | changes, n_seeds=1, by_time=False, cache=tmp_path)
        return len(started)

    def edited(table, column, value):
        return table.assign(**{column: table[column].mask(table.index == 30, value)})

    assert [fits(), fits(), fits(ratings=ratings.copy())] == [1, 0, 0]
    assert fits(items=edited(items, "text", "comet")) == 1
    assert fits(ratings=edited(ratings, "rating", 1 - ratings["rating"])) == 1
    assert fits(users=edited(users, "occupation", "pilot")) == 1
    assert fits(models={"a": Adjustable(1)}) == 1
    assert fits(random_state=1) == 1
    for path in tmp_path.iterdir():
        path.write_bytes(path.read_bytes()[:100])
    assert [fits(), fits()] == [1, 0]
    monkeypatch.setattr(store, "_code_hash", lambda: "another release")
    assert fits() == 1


def test_a_model_that_cannot_be_hashed_runs_but_is_not_kept(demo, tmp_path):
    class Local(Popularity):
        pass

    assert compare(*demo, models={"a": Local()}, n_seeds=1, cache=tmp_path).models == ["a"]
    assert not list(tmp_path.iterdir())
