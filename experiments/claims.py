"""The paper's three claims, from the same cells as the main table."""

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from experiments.common import load_data, save
from experiments.grids import grid_parser, run
from svd_regularizer.comparison.claims import TIME_RATIO, claims_table
from svd_regularizer.comparison.figures import BLUE, GREY, ORANGE, plot_intervals
from svd_regularizer.comparison.metrics import NDCG
from svd_regularizer.comparison.rows import BASELINES, case_study_models, without_bigartm

_COLOURS = {"better": BLUE, "faster": BLUE, "worse": ORANGE, "slower": ORANGE, "unclear": GREY}


def plot(table: pd.DataFrame, name: str) -> Figure:
    shown = table[table["metric"].isin([NDCG, TIME_RATIO])]
    shown = shown.assign(
        pair=shown["model"] + " vs " + shown["baseline"],
        panel=shown["split"].where(shown["metric"] == NDCG, TIME_RATIO),
        colour=shown["verdict"].map(_COLOURS),
    )
    title = (
        f"Differences in {NDCG} and ratios of time on {name}, with 95% intervals "
        "(blue: clearly better; orange: clearly worse)"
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
    parser.add_argument("--by-time", action="store_true", help="also split by time")
    parser.add_argument("--trials", type=int, default=1, help="settings to try for each model")
    options = parser.parse_args()
    source = load_data(options)
    rows = case_study_models(**source.topic_setting(options.topics))
    rows = {name: row for name, row in rows.items() if name not in BASELINES}
    rows = without_bigartm(rows) if options.no_bigartm else rows
    result = run(options, source, rows, by_time=options.by_time, trials=options.trials)
    table = claims_table(result)
    shown = table[table["metric"].isin([*result.main_metrics, TIME_RATIO])].drop(columns="claim")
    save(options, "claims", table.assign(data=source.name), plot(table, source.name), shown)


if __name__ == "__main__":
    main()
