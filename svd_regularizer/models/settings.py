"""The settings that the estimators and the regularizer share."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.checks import check_positive_integers
from lda_baseline.runtime.compiled import thread_count

Tau = float | Literal["auto"]


@dataclass(frozen=True)
class Settings:
    tau: Tau = "auto"
    method: str = "default"
    taste: str = "user"
    ridges: Sequence[float] = (1.0, 1.0, 1.0)
    n_factors: int | None = None
    word_term: bool = True
    max_splits: int = 4
    n_threads: int | None = None
    random_state: int | None = 0

    def __post_init__(self) -> None:
        tau, seed = self.tau, self.random_state
        if tau != "auto" and not (isinstance(tau, Real) and 0 <= float(tau) < np.inf):
            raise ValueError(f'tau must be "auto" or a finite number, 0 or more; got {tau!r}.')
        check_choice("method", self.method, ("default", "paper"))
        check_choice("taste", self.taste, ("shared", "cluster", "user"))
        if self.n_factors is not None:
            check_positive_integers(n_factors=self.n_factors)
        check_positive_integers(max_splits=self.max_splits)
        check_choice("word_term", self.word_term, (True, False))
        if self.taste != "user" and self.method != "paper":
            raise ValueError(
                f'taste={self.taste!r} needs method="paper". The default method always pools a '
                "shared taste, the user's attributes and their own ratings."
            )
        self._check_ridges()
        thread_count(self.n_threads)
        if seed is not None and not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
            raise ValueError(f"random_state must be None or an integer from 0 up; got {seed!r}.")

    def _check_ridges(self) -> None:
        ridges = self.ridges
        are_positive = all(isinstance(r, Real) and 0 < float(r) < np.inf for r in np.ravel(ridges))
        if np.shape(ridges) != (3,) or not are_positive:
            raise ValueError(
                "ridges must be three numbers above 0, for the biases, the factors and the tastes; "
                f"got {ridges!r}."
            )
        if tuple(ridges) != Settings.ridges and self.method != "paper":
            raise ValueError('ridges needs method="paper". The default method sets its own.')

    def factors_for(self, ratings: sp.csr_array) -> int:
        """A like among all items says more than one against a dislike, and needs more factors."""
        return int(self.n_factors or (32 if (ratings.data < 0).any() else 128))


def check_choice(name: str, value: Any, choices: tuple[Any, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")
