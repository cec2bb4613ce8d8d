"""Checks on what reaches a kernel, since Numba checks no bounds."""

from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp


def check_counts(counts: Any, n_words: int | None = None) -> sp.csr_array:
    """Return a documents × words matrix as a new float32 CSR array, sorted and without zeros."""
    if np.ndim(counts) != 2:
        raise ValueError(
            f"counts must be a documents × words matrix; got {np.ndim(counts)} dimensions."
        )
    matrix = sp.csr_array(counts, dtype=np.float32, copy=True)
    matrix.check_format(full_check=True)
    if not np.isfinite(matrix.data).all():
        raise ValueError("counts holds NaN or infinity. Replace them with word counts.")
    if (matrix.data < 0).any():
        raise ValueError("counts holds negative values. Pass word counts, which are 0 or more.")
    if n_words is not None and matrix.shape[1] != n_words:
        raise ValueError(
            f"counts has {matrix.shape[1]} words, but the model was fitted on {n_words}. "
            "Count with the vocabulary used for fit."
        )
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def check_has_words(counts: sp.csr_array) -> None:
    if counts.nnz == 0:
        raise ValueError("The vocabulary is empty: no document has a word. Pass texts with words.")


def check_positive_integers(**settings: Any) -> None:
    for name, value in settings.items():
        if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
            raise ValueError(f"{name} must be a positive integer; got {value!r}.")


def check_positive_numbers(**settings: Any) -> None:
    for name, value in settings.items():
        if not isinstance(value, Real) or not 0 < float(value) < np.inf:
            raise ValueError(f"{name} must be a positive number; got {value!r}.")
