"""Timing side by side: rivals take turns, so that a noisy machine slows them alike."""

import time
from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

Work = Callable[[], object]
Figures = dict[str, Any]  # a Series holds one value for each round


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def take_turns(work: Mapping[str, Work], n_rounds: int) -> pd.DataFrame:
    """Return seconds, with a row for each round and a column for each rival."""
    rounds = [[seconds(step) for step in work.values()] for _ in range(n_rounds)]
    return pd.DataFrame(rounds, columns=list(work))


def shown(figure: Any) -> str:
    """Return rounds as their median and range."""
    if isinstance(figure, pd.Series):
        return f"{figure.median():.3g} ({figure.min():.3g}–{figure.max():.3g})"
    return f"{figure:.4g}" if isinstance(figure, float) else str(figure)


def table_of(rows: Mapping[Any, Figures]) -> pd.DataFrame:
    texts = {
        key: pd.Series({name: shown(f) for name, f in row.items()}) for key, row in rows.items()
    }
    return pd.concat(texts, axis=1, sort=False).T.fillna("")
