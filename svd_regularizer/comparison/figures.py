"""Plots, drawn without pyplot so that they need no display and change no global state."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from svd_regularizer.plots import ShownFigure

GREY, ORANGE, BLUE = "#6b6b6b", "#d9730d", "#1764ab"


def plain(text: object) -> str:
    """Return text in which Matplotlib will find no formula."""
    return str(text).replace("$", r"\$")


def new_figure(
    n_panels: int, title: str = "", size: tuple[float, float] = (3.8, 3.4), share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a row of panels, each of `size` inches."""
    figure = ShownFigure((max(n_panels * size[0], 6), size[1]), dpi=130, layout="constrained")
    panels = list(figure.subplots(1, n_panels, squeeze=False, sharey=share_y)[0])
    if title:
        figure.suptitle(plain(title), wrap=True)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="0.92")
        panel.set_axisbelow(True)
    return figure, panels


def plot_intervals(
    table: pd.DataFrame, row: str, panel: str, title: str, rows: list[str] | None = None
) -> Figure:
    """Plot `mean` from `low` to `high` in `colour`, with a line for each value of `row`.

    `rows` gives those values another order than the table's.
    """
    order = pd.Index(rows or table[row].unique()).intersection(table[row], sort=False)
    groups = table.groupby(panel, sort=False)
    figure, panels = new_figure(len(groups), title, share_y=True)
    margin = 0.075 * max(len(str(name)) for name in order)
    figure.set_size_inches(max(7, margin + 2.1 * len(groups)), 1.2 + 0.27 * len(order))
    for axes, (name, found) in zip(panels, groups, strict=True):
        heights, colours = order.get_indexer(found[row]), found["colour"].tolist()
        axes.hlines(heights, found["low"], found["high"], colours, linewidth=1.8)
        axes.scatter(found["mean"], heights, 22, colours, zorder=3)
        axes.set_title(plain(name), fontsize=11)
        axes.xaxis.set_major_locator(MaxNLocator(3))
        axes.tick_params(axis="y", length=0)
    panels[0].set_yticks(range(len(order)), map(plain, order))
    panels[0].set_ylim(len(order) - 0.5, -0.5)
    return figure
