"""A regularizer of `θ` that is given by its gradient."""

import copy
from collections.abc import Iterable
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from svd_regularizer.data.tables import examples
from svd_regularizer.svd.pull import em_multiplier, pull_per_token

_LARGEST_GRADIENT = 1e30  # float32 can still subtract two of these


class GradientRegularizer:
    """The arithmetic of `ThetaRegularizer`, which is all that the Numba engine needs of it."""

    tau: float = 1.0

    def gradient(self, item_ids: pd.Index, theta: np.ndarray) -> Any:
        """Return `∂R/∂θ` at `theta`, documents × topics. `item_ids` names the rows."""
        raise NotImplementedError(
            f"{type(self).__name__} needs a method gradient(self, item_ids, theta) that returns "
            "∂R/∂θ, with a row for each document and a column for each topic."
        )

    def multiplier(self, item_ids: Any, theta: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        """Return `m` such that `θ = norm(n_td m_td)` has the fixed points of the regularized step.

        That step is `θ = norm(n_td + τ θ ∂R/∂θ)`. `lengths` has each document's weighted words.
        """
        self._check_tau()
        if self.tau == 0:
            return np.ones(theta.shape, np.float32)
        gradient = self._checked_gradient(pd.Index(item_ids), theta)
        # A pull is scaled by a τ of 0 or more, so the sign goes into the gradient.
        signed = gradient if self.tau > 0 else -gradient
        return em_multiplier(pull_per_token(signed, theta, lengths, abs(self.tau)))

    def _check_tau(self) -> None:
        if not (isinstance(self.tau, Real) and np.isfinite(self.tau)):
            raise ValueError(
                f"The tau of {type(self).__name__} must be a finite number; got {self.tau!r}."
            )

    def _checked_gradient(self, item_ids: pd.Index, theta: np.ndarray) -> np.ndarray:
        method = f"{type(self).__name__}.gradient"
        returned = self.gradient(item_ids, theta.copy())  # the engine goes on using its own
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
        # log θ and 1/θ are rightly infinite where θ is 0, and there the step multiplies them by 0.
        is_faulty = (np.isnan(gradient) | (np.isinf(gradient) & (theta > 0))).any(axis=1)
        if is_faulty.any():
            raise ValueError(
                f"{method} returned NaN or infinity for {is_faulty.sum()} of {len(theta)} "
                f"documents ({examples(item_ids[is_faulty])}). It must be finite: allow for zeros "
                "in theta, and return zeros for a document that it has nothing to say about."
            )
        with np.errstate(over="ignore"):
            return gradient.astype(np.float32).clip(-_LARGEST_GRADIENT, _LARGEST_GRADIENT)

    def __sklearn_clone__(self) -> Self:
        """Copy every attribute, so that a subclass may have any `__init__`."""
        return copy.deepcopy(self)

    def __repr__(self) -> str:
        return f"{type(self).__name__}(tau={self.tau!r})"


def combine_multipliers(multipliers: Iterable[np.ndarray | None]) -> np.ndarray | None:
    """Return the multiplier of the regularizers' sum. Their pulls add up; multipliers do not."""
    given = [multiplier for multiplier in multipliers if multiplier is not None]
    if len(given) > 1:  # a regularizer that is switched off must not even change the rounding
        given = [multiplier for multiplier in given if (multiplier != 1).any()]
    if len(given) > 1:
        return em_multiplier(np.sum([1 - 1 / multiplier for multiplier in given], axis=0))
    return given[0] if given else None
