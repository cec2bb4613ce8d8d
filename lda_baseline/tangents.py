"""Rejection sampling given responses, for the kernels to call.

A response's log-likelihood is concave in θ, so it lies below any tangent. A tilt that follows a
recent tangent proposes a topic, which is kept with probability `exp(−gap)`, the gap between the
two. A rejected token is drawn from its whole conditional, so either way the draw is exact.

Numba's cache does not see edits here, so touch the callers too.
"""

from typing import NamedTuple, Self

import numpy as np
from numpy import float32, uint64

from lda_baseline.draws import ONE, draw
from lda_baseline.hints import rolled
from lda_baseline.responses import Responses
from lda_baseline.runtime.compiled import inlined, jit

# Keeps a tilt clear of denormals. A topic this far below the likeliest is as good as never drawn.
_LOWEST_EXPONENT = -60.0
# What is kept for each response: its predictor, and its tangent as a function of the predictor.
_PREDICTOR, _INTERCEPT, _SLOPE = range(3)
# What is kept for each document: `1 / N_a`, and how far the tangents now lie above the truth.
_STEP, _GAP = range(2)


class Tangents(NamedTuple):
    """Responses, with the state that `lay_tangents` fills and the kernels keep up to date."""

    responses: Responses
    by_response: np.ndarray
    by_doc: np.ndarray

    @classmethod
    def empty(cls, responses: Responses, doc_lengths: np.ndarray) -> Self:
        by_doc = np.empty((len(doc_lengths), 2))
        by_doc[:, _STEP] = 1 / np.maximum(doc_lengths, 1)
        return cls(responses, np.empty((len(responses.targets), 3)), by_doc)


@jit
def lay_tangents(
    tangents: Tangents,
    first: uint64,
    stop: uint64,
    doc_topic: np.ndarray,
    tilt: np.ndarray,
    exponents: np.ndarray,
) -> None:
    """Lay tangents at the current θ of a range of documents, and fill their rows of `tilt`."""
    responses, by_response, by_doc = tangents
    tastes = responses.tastes
    for doc in range(first, stop):
        for i in range(responses.starts[doc], responses.starts[doc + ONE]):
            row, term = responses.taste_rows[i], 0.0
            for t in range(len(exponents)):
                term += doc_topic[doc, t] * tastes[row, t]
            by_response[i, _PREDICTOR] = responses.offsets[i] + by_doc[doc, _STEP] * term
        _touch(tangents, doc, tilt, exponents)


@inlined
def gap_after_move(tangents: Tangents, doc: uint64, old: uint64, new: uint64) -> float:
    """Move a token from topic `old` to `new` in the predictors, and return the gap there."""
    (starts, targets, weights, _, taste_rows, tastes, logistic), by_response, by_doc = tangents
    # A linear response costs less to evaluate than a mispredicted branch.
    if not logistic or new != old:
        gap, i = 0.0, starts[doc]
        while i < starts[doc + ONE]:
            shift = tastes[taste_rows[i], new] - tastes[taste_rows[i], old]
            predictor = by_response[i, _PREDICTOR] + by_doc[doc, _STEP] * shift
            by_response[i, _PREDICTOR] = predictor
            gap += by_response[i, _INTERCEPT] + by_response[i, _SLOPE] * predictor
            gap -= weights[i] * _log_likelihood(logistic, targets[i], predictor)
            i = rolled(i + ONE)
        by_doc[doc, _GAP] = max(gap, 0.0)
    return by_doc[doc, _GAP]


@jit
def redraw(
    tangents: Tangents,
    doc: uint64,
    rejected: uint64,
    scores: np.ndarray,
    share: float32,
    tilt: np.ndarray,
    exponents: np.ndarray,
) -> uint64:
    """Draw from the whole conditional of a token that the predictors count under `rejected`.

    `scores` arrives as LDA's weights; it and `exponents` are scratch space. The document gets new
    tangents, and a new row of `tilt`.
    """
    (starts, targets, weights, _, taste_rows, tastes, logistic), by_response, by_doc = tangents
    step = by_doc[doc, _STEP]
    for t in range(len(scores)):
        exponents[t] = 0
    for i in range(starts[doc], starts[doc + ONE]):
        row, target, weight = taste_rows[i], targets[i], weights[i]
        without = by_response[i, _PREDICTOR] - step * tastes[row, rejected]
        for t in range(len(scores)):
            exponents[t] += weight * _log_likelihood(
                logistic, target, without + step * tastes[row, t]
            )
    _exponentiate(exponents)
    for t in range(len(scores)):
        scores[t] *= exponents[t]
    drawn = draw(scores, share)
    for i in range(starts[doc], starts[doc + ONE]):
        row = taste_rows[i]
        by_response[i, _PREDICTOR] += step * (tastes[row, drawn] - tastes[row, rejected])
    _touch(tangents, doc, tilt, exponents)
    return drawn


@jit
def _touch(tangents: Tangents, doc: uint64, tilt: np.ndarray, exponents: np.ndarray) -> None:
    """Lay a document's tangents at its predictors, and make its row of `tilt` follow them."""
    (starts, targets, weights, _, taste_rows, tastes, logistic), by_response, by_doc = tangents
    for t in range(len(exponents)):
        exponents[t] = 0
    for i in range(starts[doc], starts[doc + ONE]):
        row, predictor = taste_rows[i], by_response[i, _PREDICTOR]
        mean = 0.5 + 0.5 * np.tanh(predictor / 2) if logistic else predictor
        slope = by_response[i, _SLOPE] = weights[i] * (targets[i] - mean)
        height = weights[i] * _log_likelihood(logistic, targets[i], predictor)
        by_response[i, _INTERCEPT] = height - slope * predictor
        pull = by_doc[doc, _STEP] * slope
        for t in range(len(exponents)):
            exponents[t] += pull * tastes[row, t]
    _exponentiate(exponents)
    for t in range(len(exponents)):
        tilt[doc, t] = exponents[t]
    by_doc[doc, _GAP] = 0


@jit
def _log_likelihood(logistic: bool, target: float, predictor: float) -> float:
    if logistic:
        return target * predictor - max(predictor, 0.0) - np.log(1 + np.exp(-abs(predictor)))
    return -0.5 * (target - predictor) * (target - predictor)


@jit
def _exponentiate(values: np.ndarray) -> None:
    """Replace each value by `exp(value − largest)`, to float32's precision."""
    largest = values[0]  # `values.max()` is far slower to compile
    for t in range(len(values)):
        largest = max(largest, values[t])
    # `np.exp` does not vectorise. A series for the 256th root does, and so does squaring it.
    for t in range(len(values)):
        x, power = max(values[t] - largest, _LOWEST_EXPONENT) / 256, 1.0
        for order in range(7, 0, -1):
            power = 1 + power * x / order
        for _ in range(8):
            power *= power
        values[t] = power
