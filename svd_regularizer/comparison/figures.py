"""Plots, drawn without pyplot so that they need no display and change no global state."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure


def plain(text: object) -> str:
    """Return text in which Matplotlib will find no formula."""
    return str(text).replace("$", r"\$")


def new_figure(
    n_panels: int, title: str = "", size: tuple[float, float] = (3.8, 3.4), share_y: bool = False
) -> tuple[Figure, list[Axes]]:
    """Return a figure with a row of panels, each of `size` inches."""
    figure = Figure((max(n_panels * size[0], 6), size[1]), dpi=130, layout="constrained")
    panels = list(figure.subplots(1, n_panels, squeeze=False, sharey=share_y)[0])
    if title:
        figure.suptitle(plain(title), wrap=True)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.grid(color="0.92")
        panel.set_axisbelow(True)
    return figure, panels
