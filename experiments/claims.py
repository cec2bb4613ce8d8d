"""The paper's three claims, with its shared and cluster tastes, and τ and the ridges tuned."""

from argparse import Namespace

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from experiments.common import load_data, save
from experiments.grids import NDCG, grid_parser, run
from svd_regularizer.comparison.claims import TIME_RATIO, claims_table
from svd_regularizer.comparison.figures import BLUE, GREY, ORANGE, plot_intervals
from svd_regularizer.comparison.outcome import Comparison
from svd_regularizer.comparison.rows import BASELINES, SUFFIXES, case_study_models, without_bigartm
from svd_regularizer.comparison.sources import Source
from svd_regularizer.io.output import write_csv

_TASTES = "shared", "cluster"
_COLOURS = {"better": BLUE, "faster": BLUE, "worse": ORANGE, "slower": ORANGE}
_COLOURS |= {"same": "black", "unclear": GREY}


def try_taste(options: Namespace, source: Source, taste: str) -> Comparison:
    """Every row has the same sizes, so that their times compare, and the same number of trials."""
    sizes = {"n_topics": 64, "n_factors": None} | source.topic_setting(options.topics)
    rows = case_study_models(method="paper", taste=taste, **sizes)
    rows = {name: row for name, row in rows.items() if name not in BASELINES}
    rows = without_bigartm(rows) if options.no_bigartm else rows
    return run(options, source, rows, by_time=options.by_time, trials=options.trials)


def plot(table: pd.DataFrame, name: str) -> Figure:
    shown = table[table["metric"].isin([NDCG, TIME_RATIO])]
    pairs = shown["model"] + " vs " + shown["baseline"] + ": " + shown["taste"]
    shown = shown.assign(
        pair=pairs.str.replace(SUFFIXES["paper"], ""),
        panel=shown["split"].where(shown["metric"] == NDCG, TIME_RATIO),
        colour=shown["verdict"].map(_COLOURS),
    )
    title = (
        f"Differences in {NDCG} and ratios of time on {name}, with 95% intervals "
        "(blue: better; orange: worse; black: the same; grey: not enough evidence)"
    )
    figure = plot_intervals(shown, "pair", "panel", title)
    for axes in figure.axes:
        is_ratio = axes.get_title() == TIME_RATIO
        axes.axvline(float(is_ratio), color="black", linewidth=0.8)
        if is_ratio:
            axes.set_xscale("log", base=2)
            axes.xaxis.set_major_locator(LogLocator(base=2, numticks=5))
            axes.xaxis.set_major_formatter("{x:.3g}")
    return figure


def main() -> None:
    parser = grid_parser(__doc__)
    parser.add_argument("--no-bigartm", action="store_true", help="leave out BigARTM's rows")
    parser.add_argument("--by-time", action="store_true", help="also replay in time order")
    parser.add_argument("--trials", type=int, default=8, help="settings to try for each model")
    options = parser.parse_args()
    source = load_data(options)
    results = {taste: try_taste(options, source, taste) for taste in _TASTES}
    table = pd.concat(claims_table(found).assign(taste=t) for t, found in results.items())
    tuned = pd.concat(found.tuned.assign(taste=t) for t, found in results.items())
    write_csv(tuned, options.out / "claims-settings.csv")
    metrics = [*results[_TASTES[0]].main_metrics, TIME_RATIO]
    shown = table[table["metric"].isin(metrics)].drop(columns=["claim", "p_value", "margin"])
    save(options, "claims", table.assign(data=source.name), plot(table, source.name), shown)


if __name__ == "__main__":
    main()
