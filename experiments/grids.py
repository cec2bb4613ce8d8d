"""What the experiments that run `compare` share."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from experiments.common import make_parser, new_figure
from svd_regularizer.comparison.metrics import LIST_LENGTH, ndcg_name
from svd_regularizer.comparison.outcome import Comparison
from svd_regularizer.comparison.rows import JOINT, SUFFIXES, case_study_models, grid
from svd_regularizer.comparison.sources import Source
from svd_regularizer.comparison.tuning import Tunable

NDCG = ndcg_name(LIST_LENGTH)
JOINT_ROWS = [name + suffix for suffix in SUFFIXES.values() for name in JOINT.values()]
_PLOTTED_SPLITS = "warm items", "new items", "new users"


def grid_parser(description: str | None, topics: bool = True) -> ArgumentParser:
    parser = make_parser(description)
    parser.add_argument("--seeds", type=int, default=3, help="how many splits to draw")
    parser.add_argument("--jobs", type=int, help="fits to run at once; by default, every CPU")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    if topics:
        parser.add_argument("--topics", type=int, help="the number of topics")
    return parser


def standard_rows(source: Source, n_topics: int | None, names: list[str]) -> dict[str, Tunable]:
    rows = case_study_models(**source.topic_setting(n_topics))
    return {name: rows[name] for name in names}


def run(options: Namespace, source: Source, rows: dict[str, Tunable], **more: Any) -> Comparison:
    more = {"like_from": options.like_from, "n_seeds": options.seeds, "by_time": False, **more}
    more["random_state"] = options.seed
    try:
        return source.compare(rows, options.out, options.jobs, **more)
    except ValueError as error:
        sys.exit(f"Error: {error}")


def sweep(
    options: Namespace, source: Source, rows: dict[str, Tunable], setting: str, values: Sequence
) -> pd.DataFrame:
    """Return the summary at each value of a setting, and the paired `change` from the first."""
    values = list(dict.fromkeys(values))
    result = run(options, source, grid(rows, **{setting: values}))
    summary, tables = result.summary(), []
    for model, row in rows.items():
        names = list(grid({model: row}, **{setting: values}))
        for name, value in zip(names, values, strict=True):
            change = result.difference(name, names[0]).rename(
                columns={"mean": "change", "low": "change_low", "high": "change_high"}
            )
            change = change[["split", "metric", "change", "change_low", "change_high"]]
            found = summary[summary["model"] == name].merge(change, how="left")
            tables.append(found.assign(model=model, **{setting: value}))
    table = pd.concat(tables, ignore_index=True).assign(data=source.name)
    return table[["model", setting, *table.columns.drop(["model", setting])]]


def plot_sweep(table: pd.DataFrame, setting: str, title: str, metric: str = NDCG) -> Figure:
    shown = table[(table["metric"] == metric) & table["split"].isin(_PLOTTED_SPLITS)]
    splits, values = shown.groupby("split", sort=False), pd.Index(shown[setting].unique())
    figure, panels = new_figure(len(splits), f"{title}, with 95% intervals", size=(3.6, 3.8))
    for axes, (split, found) in zip(panels, splits, strict=True):
        # Models are set a little apart, so that their bars do not hide each other.
        shift = pd.factorize(found["model"])[0] * 0.06
        draw_lines(axes, found.assign(x=values.get_indexer(found[setting]) + shift - shift.mean()))
        labels = [f"{value:g}" if isinstance(value, float) else value for value in values]
        axes.set_xticks(range(len(values)), labels)
        axes.set(title=split, xlabel=setting)
    panels[0].set_ylabel(metric)
    add_legend(figure, panels[0])
    return figure


def draw_lines(axes: Axes, table: pd.DataFrame) -> None:
    """Draw each model's `mean` against `x`, with bars from `low` to `high`."""
    for model, line in table.groupby("model", sort=False):
        (drawn,) = axes.plot(line["x"], line["mean"], "o-", markersize=4, label=model)
        axes.vlines(line["x"], line["low"], line["high"], drawn.get_color(), alpha=0.5)


def add_legend(figure: Figure, axes: Axes) -> None:
    handles, labels = axes.get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)


def headline(table: pd.DataFrame) -> pd.DataFrame:
    """Return the few rows worth printing; the CSV holds them all."""
    is_main = (table["split"] == "new items") & table["metric"].isin([NDCG, "AUC"])
    return table[is_main].drop(columns=["data", "n_users"], errors="ignore")
