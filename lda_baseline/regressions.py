"""Supervised LDA's regressions of a response on the topic mixes."""

from typing import Any

import numpy as np
from scipy.special import expit
from sklearn import linear_model

from lda_baseline.responses import Responses
from lda_baseline.runtime.compiled import map_in_threads

# On a standardised response, or on logits. It also settles `b` against `c`, as θ sums to 1.
_RIDGE = 0.1
_FEWEST_DOCS_PER_TASK, _MOST_TASKS = 2048, 32


class Regression:
    """One target and weight for each document, and the current `b` and `c`."""

    logistic: bool
    _targets: np.ndarray
    _weights: np.ndarray
    _coef: np.ndarray
    _intercept: float

    def fit(self, theta: np.ndarray) -> None:
        raise NotImplementedError

    @staticmethod
    def link(predictors: np.ndarray) -> np.ndarray:
        return predictors

    def coefficients(self) -> tuple[np.ndarray, float]:
        """Return `b` and `c` on the scale that `link` takes."""
        return self._coef, self._intercept

    def responses(self) -> Responses:
        n_docs = len(self._targets)
        return Responses(
            starts=np.arange(n_docs + 1),
            targets=self._targets,
            weights=self._weights,
            offsets=np.full(n_docs, self._intercept),
            taste_rows=np.zeros(n_docs, int),
            tastes=self._coef[None],
            logistic=self.logistic,
        )


class LinearRegression(Regression):
    logistic = False

    def __init__(self, y: Any, n_docs: int, noise: float, n_threads: int = 1) -> None:
        self._n_threads = n_threads
        y = _check_y(y, [(n_docs,)], "a number for each document")
        self._mean, self._scale = float(y.mean()), float(y.std()) or 1.0
        self._targets = (y - self._mean) / self._scale
        self._weights = np.full(n_docs, 1 / noise)

    def fit(self, theta: np.ndarray) -> None:
        step = max(_FEWEST_DOCS_PER_TASK, len(theta) // _MOST_TASKS)

        def products(start: int) -> np.ndarray:
            docs = slice(start, start + step)
            columns = np.c_[theta[docs], np.ones(len(theta[docs])), self._targets[docs]]
            return columns.T @ columns

        # scikit-learn's ridge copies θ several times, and then takes as long as the sweeps.
        starts = range(0, len(theta), step)
        sums = np.sum(map_in_threads(products, starts, self._n_threads), axis=0)[:-1]
        penalties = np.diag(np.r_[np.full(theta.shape[1], _RIDGE), 0])
        solution = np.linalg.solve(sums[:, :-1] + penalties, sums[:, -1])
        self._coef, self._intercept = solution[:-1], float(solution[-1])

    def coefficients(self) -> tuple[np.ndarray, float]:
        return self._coef * self._scale, self._intercept * self._scale + self._mean


class LogisticRegression(Regression):
    logistic = True
    link = staticmethod(expit)

    def __init__(self, y: Any, n_docs: int) -> None:
        y = _check_y(
            y, [(n_docs,), (n_docs, 2)], "a label, or likes and dislikes, for each document"
        )
        if y.ndim == 1:
            others = y[(y != 0) & (y != 1)]
            if others.size:
                raise ValueError(
                    f"Logistic labels in y must be 0 or 1; got {others[0]:g}. Pass two columns to "
                    'count likes and dislikes, or use response="linear".'
                )
            y = np.column_stack([y, 1 - y])
        if y.min() < 0:
            raise ValueError(f"y counts likes and dislikes, so must be 0 or more; got {y.min():g}.")
        if not y.any(axis=0).all():
            raise ValueError("y must hold at least one like and one dislike. Pass some of each.")
        self._votes, self._weights = y, y.sum(axis=1)
        self._targets = y[:, 0] / np.where(self._weights > 0, self._weights, 1)
        self._model = linear_model.LogisticRegression(solver="newton-cholesky", warm_start=True)

    def fit(self, theta: np.ndarray) -> None:
        docs, columns = np.nonzero(self._votes)
        # Weights set the ridge, as scikit-learn's own setting for it changed its name in 1.10.
        weights = self._votes[docs, columns] / _RIDGE
        model = self._model.fit(theta[docs].astype(np.float64), columns == 0, weights)
        self._coef, self._intercept = model.coef_[0], float(model.intercept_[0])


def _check_y(y: Any, shapes: list[tuple[int, ...]], meaning: str) -> np.ndarray:
    if y is None:
        raise ValueError(f"y is missing. Call fit(counts, y) with {meaning}.")
    try:
        array = np.array(y, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"y must hold numbers: {meaning} ({error}).") from error
    if array.shape not in shapes:
        raise ValueError(
            f"y must have shape {' or '.join(map(str, shapes))}, {meaning}; got {array.shape}."
        )
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(array.std()):
            raise ValueError(
                "y holds NaN, infinity or numbers too large to square. Leave those documents out."
            )
    return array
