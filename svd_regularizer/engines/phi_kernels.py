"""Numba kernels that turn `n_wt` into `φ`. Matrices are words × topics, from `simd.as_rows`."""

import numpy as np

from lda_baseline.runtime.compiled import jit
from lda_baseline.runtime.simd import (
    add,
    divide,
    load,
    multiply,
    multiply_add,
    splat,
    store,
    total,
    zero_below,
)
from svd_regularizer.engines.em_kernels import NEGLIGIBLE, START, UNIT, VECTOR, ZERO, Index


@jit
def regularize(
    counts: np.ndarray,
    phi: np.ndarray,
    modality: np.ndarray,
    shifts: np.ndarray,
    taus: np.ndarray,
    masks: np.ndarray,
    totals: np.ndarray,
) -> None:
    """Set `counts` to `max(0, n_wt + r_wt)`, and add each row to its modality's `totals`.

    Decorrelator `k` acts on the topics in `masks[k]`, with `taus[k]` in each modality.
    """
    width, zero = Index(counts.shape[1]), splat(ZERO)
    for w in range(Index(len(counts))):
        row, own = w * width, modality[w] * width
        for k in range(Index(len(masks))):
            mask, mass = k * width, zero
            for t in range(START, width, VECTOR):
                mass = multiply_add(load(phi, row + t), load(masks, mask + t), mass)
            in_all, minus_tau = splat(total(mass)), splat(-taus[k, modality[w]])
            for t in range(START, width, VECTOR):
                share = multiply(load(phi, row + t), load(masks, mask + t))
                overlap = multiply(share, multiply_add(share, splat(-UNIT), in_all))
                store(counts, row + t, multiply_add(overlap, minus_tau, load(counts, row + t)))
        for t in range(START, width, VECTOR):
            kept = zero_below(add(load(counts, row + t), load(shifts, own + t)), zero)
            store(counts, row + t, kept)
            store(totals, own + t, add(load(totals, own + t), kept))


@jit
def scale_columns(
    matrix: np.ndarray, modality: np.ndarray, smoothing: np.float32, scales: np.ndarray
) -> None:
    """Set `matrix` to `(matrix + smoothing) · scales[modality]`, and drop what is negligible."""
    width = Index(matrix.shape[1])
    for w in range(Index(len(matrix))):
        row, own = w * width, modality[w] * width
        for t in range(START, width, VECTOR):
            share = multiply(add(load(matrix, row + t), splat(smoothing)), load(scales, own + t))
            store(matrix, row + t, zero_below(share, splat(NEGLIGIBLE)))


@jit
def step_twice(counts: np.ndarray, phi: np.ndarray, scales: np.ndarray, totals: np.ndarray) -> None:
    """Multiply `counts` by `counts · scales / phi`, the factor by which EM would change `phi`.

    Each word keeps its total, which EM gets right at once. Each row is added to `totals`.
    """
    width = Index(counts.shape[1])
    for row in range(START, Index(counts.size), width):
        before = after = splat(ZERO)
        for t in range(START, width, VECTOR):
            count, old = load(counts, row + t), add(load(phi, row + t), splat(NEGLIGIBLE))
            new = zero_below(multiply(count, load(scales, t)), splat(NEGLIGIBLE))
            further = multiply(count, divide(new, old))
            store(counts, row + t, further)
            before, after = add(count, before), add(further, after)
        back = splat(total(before) / max(total(after), NEGLIGIBLE))
        for t in range(START, width, VECTOR):
            count = multiply(load(counts, row + t), back)
            store(counts, row + t, count)
            store(totals, t, add(load(totals, t), count))
