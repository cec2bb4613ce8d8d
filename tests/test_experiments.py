import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest

from experiments.agreement import Run, agreement
from svd_regularizer import demo_data


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny")
    for name, table in demo_data(80, 40)._asdict().items():
        if name == "items":
            table = table.assign(shelf=np.arange(80) % 4, embedding=np.eye(80, 3).tolist())
        table.to_csv(folder / f"{name}.csv", index=False)
    return folder


@pytest.mark.parametrize(
    ("name", "options", "column", "n_values"),
    [
        ("claims", ["--topics=3", "--no-bigartm", "--trials=2"], "claim", 3),
        ("tau", ["--topics=3", "--values", "0", "2", "--models", "SVD-LDA (paper)"], "tau", 2),
        ("topics", ["--values", "2", "3", "--models", "SVD-ARTM (paper)"], "n_topics", 2),
        ("pull", ["--topics=3"], "row", 4),
        ("taste", ["--topics=3"], "taste", 3),
        ("content", [], "model", 5),
        ("seeds", ["--topics=3", "--seeds=2", "--models", "SVD-ARTM (paper)"], "check", 4),
        ("ablation", [], "model", 11),
        ("agreement", ["--topics=3", "--passes=2"], "engines", 3),
    ],
)
def test_an_experiment_writes_a_table_and_a_figure(
    folder, monkeypatch, name, options, column, n_values
):
    shared = ["--data", str(folder), "--out", str(folder / "out"), "--seeds=1"]
    monkeypatch.setattr(sys, "argv", [name, *shared, *options])
    import_module(f"experiments.{name}").main()
    assert pd.read_csv(folder / "out" / f"{name}.csv")[column].nunique() == n_values
    assert (folder / "out" / f"{name}.png").exists()


def test_agreement_ignores_the_order_of_topics():
    rng, order = np.random.default_rng(0), [2, 0, 3, 1]
    run, other = (Run(rng.dirichlet([0.1] * 50, 4).T, rng.normal(size=(90, 4))) for _ in range(2))
    shuffled = Run(run.phi[:, order], run.gradient[:, order] + rng.normal(size=(90, 1)))
    assert list(agreement(run, shuffled).values()) == pytest.approx([1, 1])
    assert max(agreement(run, other).values()) < 0.5
