"""What is observed about each document besides its words."""

from typing import Any, NamedTuple, Self

import numpy as np

# Products of three such numbers, summed over a document's responses, stay finite in float64.
_LARGEST = 1e30


class Responses(NamedTuple):
    """Observations that depend on their document's topic mix, `θ_a = n_a· / N_a`.

    Document a owns responses `starts[a]:starts[a + 1]`, as in a CSR matrix. Response i has the
    predictor `r = offsets[i] + θ_a · tastes[taste_rows[i]]`, and multiplies the posterior by

    - `(σ(r)^y (1 − σ(r))^(1 − y))^w` if `logistic`,
    - `exp(−w (y − r)² / 2)` if not,

    where `y = targets[i]` and `w = weights[i]`.

    Parameters
    ----------
    starts : integer array of shape (n_docs + 1,)
    targets, weights, offsets : arrays of shape (n_responses,)
        Weights are 0 or more. Logistic targets lie between 0 and 1.
    taste_rows : integer array of shape (n_responses,)
    tastes : array of shape (n_tastes, n_topics)
    logistic : bool
    """

    starts: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    offsets: np.ndarray
    taste_rows: np.ndarray
    tastes: np.ndarray
    logistic: bool

    @classmethod
    def from_ratings(
        cls, *, starts: Any, signs: Any, offsets: Any, taste_rows: Any, tastes: Any, tau: float
    ) -> Self:
        """Return SVD-LDA's ratings, each raised to the power `tau`.

        Parameters
        ----------
        starts : integer array of shape (n_docs + 1,)
            Document a owns ratings `starts[a]:starts[a + 1]`.
        signs : array of shape (n_ratings,)
            +1 for a like and −1 for a dislike.
        offsets : array of shape (n_ratings,)
            The logit without its topic term: `μ + b_i + b_a + q_a·p_i`.
        taste_rows : integer array of shape (n_ratings,)
            The row of `tastes` that holds the rater's `l_i`.
        tastes : array of shape (n_tastes, n_topics)
            The tastes over topics, of which several raters may share one.
        tau : float
            τ, 0 or more. At 1 a rating weighs as much as a word.

        Returns
        -------
        Responses
        """
        signs = np.asarray(signs)
        if not np.isin(signs, (-1, 1)).all():
            raise ValueError(
                "signs must hold +1 for a like and -1 for a dislike, and nothing else."
            )
        if not 0 <= tau < np.inf:
            raise ValueError(f"tau must be a finite number, 0 or more; got {tau!r}.")
        return cls(starts, signs > 0, np.full(signs.shape, tau), offsets, taste_rows, tastes, True)


def check_responses(responses: Responses, n_docs: int, n_topics: int) -> Responses:
    """Return the responses in the kernel's types, with every index in range."""
    n_responses, n_tastes = np.size(responses.targets), len(np.atleast_2d(responses.tastes))
    tastes = _numbers("tastes", responses.tastes, (n_tastes, n_topics))
    targets, weights, offsets = (
        _numbers(name, getattr(responses, name), (n_responses,))
        for name in ("targets", "weights", "offsets")
    )
    if (weights < 0).any():
        raise ValueError(f"weights must be 0 or more; got {weights.min():g}.")
    if responses.logistic and ((targets < 0) | (targets > 1)).any():
        raise ValueError("Logistic targets are shares of likes, and must lie between 0 and 1.")
    starts = _indices("starts", responses.starts, n_docs + 1, n_responses + 1)
    if starts[0] != 0 or starts[-1] != n_responses or (starts[1:] < starts[:-1]).any():
        raise ValueError(
            f"starts must rise from 0 to {n_responses}, as a CSR matrix's indptr does."
        )
    rows = _indices("taste_rows", responses.taste_rows, n_responses, n_tastes)
    return Responses(starts, targets, weights, offsets, rows, tastes, bool(responses.logistic))


def _numbers(name: str, values: Any, shape: tuple[int, ...]) -> np.ndarray:
    array = np.array(values, np.float64, order="C")
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}; got {array.shape}.")
    if not (np.abs(array) <= _LARGEST).all():
        raise ValueError(f"{name} must be finite and at most {_LARGEST:g} in size.")
    return array


def _indices(name: str, values: Any, length: int, limit: int) -> np.ndarray:
    array = np.asarray(values)
    if array.shape != (length,):
        raise ValueError(f"{name} must have shape {(length,)}; got {array.shape}.")
    if length and (array.dtype.kind not in "iu" or array.min() < 0 or array.max() >= limit):
        raise ValueError(
            f"{name} must hold integers from 0 to {limit - 1}; "
            f"got {array.dtype} from {array.min()} to {array.max()}."
        )
    return array.astype(np.uint64)
