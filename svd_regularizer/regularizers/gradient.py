"""Regularizers of `θ` that are given by their gradient, and what they add to the counts."""

import copy
from collections.abc import Iterable
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from svd_regularizer.data.tables import examples

# Engines round smaller shares to zero. A gradient sees this instead, so that θ · (1/θ) stays 1.
_SMALLEST_SHARE = np.float32(1e-16)
_LARGEST_SHIFT = 1e20  # far above any count, and still safe to add up in float32


class GradientRegularizer:
    """All of `ThetaRegularizer` that does not concern BigARTM."""

    tau: float = 1.0

    def gradient(self, item_ids: pd.Index, theta: np.ndarray) -> Any:
        """Return `∂R/∂θ` at `theta`, documents × topics. `item_ids` names the rows."""
        raise NotImplementedError(
            f"{type(self).__name__} needs a method gradient(self, item_ids, theta) that returns "
            "∂R/∂θ, with a row for each document and a column for each topic."
        )

    def _checked_tau(self) -> float:
        if not (isinstance(self.tau, Real) and np.isfinite(self.tau)):
            raise ValueError(
                f"The tau of {type(self).__name__} must be a finite number; got {self.tau!r}."
            )
        return float(self.tau)

    def _checked_gradient(self, item_ids: pd.Index, theta: np.ndarray) -> np.ndarray:
        method = f"{type(self).__name__}.gradient"
        returned = self.gradient(item_ids, theta.copy())  # others have yet to read it
        gradient = np.asarray(returned)
        if gradient.dtype.kind not in "biuf":
            raise TypeError(
                f"{method} must return a dense array of numbers; got {type(returned).__name__} "
                f"with the dtype {gradient.dtype}."
            )
        if gradient.shape != theta.shape:
            raise ValueError(
                f"{method} returned the shape {gradient.shape}, but theta has {theta.shape}. "
                "Return a row for each document and a column for each topic; "
                "np.broadcast_to(row, theta.shape) repeats one row."
            )
        is_faulty = ~np.isfinite(gradient).all(axis=1)
        if is_faulty.any():
            raise ValueError(
                f"{method} returned NaN or infinity for {is_faulty.sum()} of {len(theta)} "
                f"documents ({examples(item_ids[is_faulty])}). Return finite numbers, and zeros "
                "for a document that it has nothing to say about."
            )
        return gradient

    def __sklearn_clone__(self) -> Self:
        """Copy every attribute, so that a subclass may have any `__init__`."""
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(tau={self.tau!r})"


def total_gradient(
    regularizers: Iterable[GradientRegularizer], item_ids: Any, theta: np.ndarray
) -> np.ndarray:
    """Return the gradient of `Σ τ R`."""
    total, item_ids = np.zeros(theta.shape), pd.Index(item_ids)
    for regularizer in regularizers:
        if tau := regularizer._checked_tau():
            total += np.float64(tau) * regularizer._checked_gradient(item_ids, theta)
    return total


def own_shift(
    regularizers: Iterable[GradientRegularizer], item_ids: Any, theta: np.ndarray
) -> np.ndarray:
    """Return what to add to `n_td` during the next pass: `θ g`, for the total gradient `g`.

    The paper's multiplier has the same fixed points, but compounds over a document's iterations.
    With a gradient that depends on `θ`, such as `1/θ`, it then swings from pass to pass.
    """
    positive = np.maximum(theta, _SMALLEST_SHARE)
    gradient = total_gradient(regularizers, item_ids, positive)
    # A constant added to a document's gradient moves no fixed point. This one keeps the shifts
    # from taking words away in sum, which would make θ swing or empty the document.
    gradient -= np.einsum("dt,dt->d", theta, gradient).clip(max=0)[:, None]
    gradient *= positive
    return gradient.clip(-_LARGEST_SHIFT, _LARGEST_SHIFT, out=gradient).astype(np.float32)
