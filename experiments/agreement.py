"""SVD-ARTM against SVD-LDA, as published: their topics, their `s_a`, and accuracy against time.

Two runs of one engine do not find the same topics either, so they are shown as the yardstick.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.optimize import linear_sum_assignment

from experiments.common import load_data, new_figure, save
from experiments.grids import (
    NDCG,
    add_legend,
    draw_lines,
    grid_parser,
    headline,
    standard_rows,
    sweep,
)
from lda_baseline.runtime.progress import progress
from lda_baseline.runtime.threads import using_threads
from svd_regularizer.comparison.rows import JOINT, SUFFIXES
from svd_regularizer.data.corpus import as_corpus
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.schema import Tables
from svd_regularizer.engines.gibbs import GibbsEngine
from svd_regularizer.estimators import TopicRecommender
from svd_regularizer.models.paper.method import PaperMethod
from svd_regularizer.models.settings import Settings

_ROWS = {engine: name + SUFFIXES["paper"] for engine, name in JOINT.items()}
_PAIRS = ("ARTM", "LDA"), ("ARTM", "ARTM"), ("LDA", "LDA")


class Run(NamedTuple):
    phi: np.ndarray  # words × topics
    gradient: np.ndarray  # rated items × topics


def train(model: TopicRecommender, data: Dataset) -> Run:
    """Run the estimator's loop here, since a fitted estimator keeps no `s_a`."""
    engine = model._start_engine(data.corpus.counts, model._pose(data.corpus))
    settings = Settings(method="paper", random_state=model.get_params()["random_state"])
    method = PaperMethod(data, model.n_topics, settings, sampled=isinstance(engine, GibbsEngine))
    for _ in progress(range(model.n_passes), "Training"):
        engine.run_pass(method.step(engine.topics))
    return Run(engine.topics().phi, method.svd.topic_gradient()[method.svd.is_rated])


def agreement(first: Run, second: Run) -> dict[str, float]:
    """Match topics one to one by their Bhattacharyya overlap, and compare `s_a` in that order."""
    overlap = np.sqrt(first.phi).T @ np.sqrt(second.phi)
    topics, matches = linear_sum_assignment(overlap, maximize=True)
    # A constant added to an item's s_a changes neither engine's step.
    gradients = first.gradient, second.gradient[:, matches]
    centred = [(s - s.mean(axis=1, keepdims=True)).ravel() for s in gradients]
    return {
        "topic overlap": float(overlap[topics, matches].mean()),
        "s_a correlation": float(np.corrcoef(*centred)[0, 1]),
    }


def agreement_table(runs: dict[str, list[Run]]) -> pd.DataFrame:
    """Return the mean and range over all pairs of runs from different seeds."""
    found = [
        (f"{first} and {second}", metric, value)
        for first, second in _PAIRS
        for i, one in enumerate(runs[first])
        for j, other in enumerate(runs[second])
        if i != j
        for metric, value in agreement(one, other).items()
    ]
    values = pd.DataFrame(found, columns=["engines", "metric", "value"])
    by_pair = values.groupby(["metric", "engines"], sort=False)["value"]
    return by_pair.agg(mean="mean", low="min", high="max").reset_index()


def plot_agreement(table: pd.DataFrame, name: str) -> Figure:
    figure, panels = new_figure(2, f"Agreement of runs from different seeds on {name}, with ranges")
    for axes, (metric, found) in zip(panels, table.groupby("metric", sort=False), strict=True):
        labels = found["engines"].str.replace(" and ", "\nand ")
        axes.bar(labels, found["mean"], width=0.6)
        axes.vlines(labels, found["low"], found["high"], "black")
        axes.set(title=metric, ylim=(min(0, found["low"].min()), 1))
    return figure


def plot_time(table: pd.DataFrame, name: str) -> Figure:
    seconds = table[table["metric"] == "fit seconds"].set_index(["model", "n_passes"])["mean"]
    shown = table[table["metric"] == NDCG].join(seconds.rename("x"), ["model", "n_passes"])
    figure, panels = new_figure(2, f"Accuracy against training time on {name}, with 95% intervals")
    for axes, split in zip(panels, ("warm items", "new items"), strict=True):
        draw_lines(axes, shown[shown["split"] == split])
        axes.set(title=split, xlabel="fit seconds", ylabel=NDCG)
    add_legend(figure, panels[0])
    return figure


def main() -> None:
    parser = grid_parser(__doc__)
    parser.add_argument("--passes", type=int, nargs="+", default=[2, 5, 10, 30])
    options = parser.parse_args()
    source = load_data(options)
    rows = standard_rows(source, options.topics, list(_ROWS.values()))
    timed = sweep(options, source, rows, "n_passes", options.passes)
    save(options, "accuracy-by-time", timed, plot_time(timed, source.name), headline(timed))

    tables = Tables.parse(None, source.ratings, source.users, options.like_from)
    data = Dataset.align(as_corpus(source.items), tables, 0)
    seeds = range(max(2, options.seeds))
    with using_threads(None):
        runs = {
            engine: [train(rows[name].fixing(random_state=seed).model, data) for seed in seeds]
            for engine, name in _ROWS.items()
        }
    table = agreement_table(runs).assign(data=source.name)
    save(options, "agreement", table, plot_agreement(table, source.name))


if __name__ == "__main__":
    main()
