"""The settings that the estimators and the regularizer share."""

from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np

from lda_baseline.checks import check_positive_integers
from lda_baseline.compiled import thread_count

Tau = float | Literal["auto"]


@dataclass(frozen=True)
class Settings:
    tau: Tau = "auto"
    method: str = "paper"
    taste: str = "user"
    n_factors: int = 32
    n_threads: int | None = None
    random_state: int | None = 0

    def __post_init__(self) -> None:
        tau, seed = self.tau, self.random_state
        if tau != "auto" and not (isinstance(tau, Real) and 0 <= float(tau) < np.inf):
            raise ValueError(f'tau must be "auto" or a finite number, 0 or more; got {tau!r}.')
        check_choice("method", self.method, ("paper",))
        check_choice("taste", self.taste, ("shared", "cluster", "user"))
        check_positive_integers(n_factors=self.n_factors)
        thread_count(self.n_threads)
        if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
            raise ValueError(f"random_state must be None or an integer from 0 up; got {seed!r}.")


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
