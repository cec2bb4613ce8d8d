"""Figures of a trained model. In a notebook they show themselves; elsewhere call `savefig`."""

from io import BytesIO
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from svd_regularizer.serving.recommender import Serving

_MEASURES = {
    "tau": "τ, the ratings' pull on the topics",
    "evidence": "Evidence that the pull helps (z-score)",
    "explained": "Share of hidden items explained by topics",
    "objective": "The SVD's objective",
}
_LIKED, _DISLIKED = "#2a6f97", "#c8553d"


class ShownFigure(Figure):
    def _repr_png_(self) -> bytes:
        """Show in a notebook without pyplot, which would keep every figure alive."""
        image = BytesIO()
        self.savefig(image, format="png")
        return image.getvalue()


def plot_history(model: Serving) -> Figure:
    """Plot τ, and what the method measured, against the passes of training.

    Parameters
    ----------
    model : SVDARTM, SVDLDA or Recommender
        A trained model. Each column of its `history_` gets a panel.

    Returns
    -------
    matplotlib.figure.Figure
        It shows itself in a notebook. Elsewhere, call its `savefig`.
    """
    history = model.history_
    figure = ShownFigure((3.8 * history.shape[1], 2.8), layout="constrained")
    for axes, name in zip(
        figure.subplots(1, history.shape[1], squeeze=False)[0], history, strict=True
    ):
        axes.plot(history[name].dropna(), color=_LIKED, marker=".")
        axes.set_title(_MEASURES[name], fontsize=10)
        axes.set_xlabel("pass")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def plot_tastes(model: Serving, user_id: Any, n: int = 5) -> Figure:
    """Plot a user's most liked and most disliked topics.

    Parameters
    ----------
    model : SVDARTM, SVDLDA or Recommender
        A trained model, whose `topic_tastes` gives the numbers.
    user_id : id
        One known user.
    n : int
        How many topics to show at each end.

    Returns
    -------
    matplotlib.figure.Figure
    """
    tastes = model.topic_tastes(user_id)
    shown = pd.concat([tastes.head(n), tastes.tail(n)]).drop_duplicates("topic")[::-1]
    figure = ShownFigure((7.5, 1.1 + 0.3 * len(shown)), layout="constrained")
    axes, rows = figure.subplots(), range(len(shown))
    axes.barh(rows, shown["taste"], color=[_LIKED if t > 0 else _DISLIKED for t in shown["taste"]])
    axes.set_yticks(rows, shown["words"].str.slice(0, 60), parse_math=False)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.set_title(f"Topics against the taste of {user_id}", parse_math=False)
    axes.set_xlabel("score of the topic's items, less the user's average")
    axes.spines[["top", "right"]].set_visible(False)
    return figure
