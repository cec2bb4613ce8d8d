"""Timing side by side: rivals take turns, so that a noisy machine slows them alike."""

import time
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

Work = Callable[[], object]


class Spread(NamedTuple):
    median: float
    lowest: float
    highest: float

    @classmethod
    def of(cls, rounds: Iterable[float]) -> "Spread":
        return cls(*np.percentile(list(rounds), [50, 0, 100]).tolist())

    def __str__(self) -> str:
        return f"{self.median:.3g} ({self.lowest:.3g}–{self.highest:.3g})"


def seconds(work: Work) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def take_turns(work: Mapping[str, Work], n_rounds: int) -> pd.DataFrame:
    """Return seconds, with a row for each round and a column for each rival."""
    rounds = [[seconds(step) for step in work.values()] for _ in range(n_rounds)]
    return pd.DataFrame(rounds, columns=list(work))
