import io
import subprocess
import sys

import pandas as pd
import pytest

from svd_regularizer import compare
from svd_regularizer.comparison.splits import split_at_random
from svd_regularizer.data.ratings import parse_ratings


def test_hidden_ratings_items_and_users_are_not_in_training(demo):
    split = split_at_random(demo.items, parse_ratings(demo.ratings), demo.users, seed=3)
    for task in split.tasks.values():
        assert len(task.ratings) > 100
        assert task.ratings.merge(split.ratings, on=["user_id", "item_id"]).empty
    assert not split.ratings["item_id"].isin(split.tasks["new items"].among).any()
    assert not split.ratings["user_id"].isin(split.tasks["new users"].ratings["user_id"]).any()
    assert not split.unread["item_id"].isin(split.items["item_id"]).any()


@pytest.mark.parametrize("likes_only", [False, True])
def test_topics_beat_the_svd_alone_on_new_items(demo, likes_only):
    ratings = demo.ratings[demo.ratings["rating"] == 1] if likes_only else demo.ratings
    result = compare(demo.items, ratings, demo.users, n_topics=12, n_passes=10)
    assert result.table.columns.tolist() == ["model", "split", "seed", "metric", "value"]
    assert result.table["value"].notna().all()
    auc = result.summary().loc["new items", "AUC"]
    assert auc["SVD"] == 0.5
    assert (auc.drop("SVD") > 0.58).all()


def run_command(*arguments, cwd):
    program = "from svd_regularizer.cli import main; main()"
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_the_command_compares_files_and_leaves_only_its_results(demo, tmp_path):
    demo.items.to_csv(tmp_path / "items.csv.gz", index=False)
    demo.ratings.assign(rating=demo.ratings["rating"] * 3 + 2).to_csv(tmp_path / "r.csv")
    files = ["compare", "--items", "items.csv.gz", "--ratings", "r.csv", "--topics", "12"]
    refused = run_command(*files, cwd=tmp_path)
    assert refused.returncode == 1
    assert "--like-from" in refused.stderr and "Traceback" not in refused.stderr
    run = run_command(*files, "--like-from", "4", cwd=tmp_path)
    assert run.returncode == 0, run.stderr
    assert "SVD-LDA" in pd.read_csv(io.StringIO(run.stdout))["model"].tolist()
    assert {path.name for path in tmp_path.iterdir()} == {"items.csv.gz", "r.csv", "results"}
