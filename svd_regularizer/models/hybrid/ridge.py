"""Ridge regression from a text's features to many targets at once."""

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import map_row_blocks, sum_rows
from svd_regularizer.data.sparse import squared
from svd_regularizer.svd.algebra import multiply, multiply_transposed

_TINY = np.float32(1e-30)


def fit_ridge(
    sparse: sp.csr_array, dense: np.ndarray, targets: np.ndarray, noise: np.ndarray, n_steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights of the `sparse` and the `dense` features. `targets` may be overwritten.

    `noise` is each row's ridge: the variance of its targets, for weights of prior variance one.
    Conjugate gradients find the sparse weights. The dense ones are solved exactly within each step,
    which also takes out the few broad directions that would slow it.
    """
    trust, n_rows = (1 / noise).astype(np.float32)[:, None], len(dense)

    def weighted_products(values: np.ndarray) -> np.ndarray:
        return sum_rows(lambda rows: dense[rows].T @ (values[rows] * trust[rows]), n_rows)

    inverse = np.linalg.inv(weighted_products(dense) + np.eye(dense.shape[1]))

    def dense_weights(values: np.ndarray) -> np.ndarray:
        return (inverse @ weighted_products(values)).astype(np.float32)

    def pull_back(values: np.ndarray) -> np.ndarray:
        """The gradient in the sparse weights, of what the dense features leave of `values`."""
        fitted = dense_weights(values)

        def leave(rows: slice) -> None:
            np.multiply(values[rows] - dense[rows] @ fitted, trust[rows], out=values[rows])

        map_row_blocks(leave, n_rows)
        return multiply_transposed(sparse, values)

    scale = 1 / (1 + multiply_transposed(squared(sparse), trust))
    for_targets = dense_weights(targets)
    solver = _ConjugateGradients(pull_back(targets.astype(np.float32, copy=False)), scale)
    for _ in range(n_steps):
        solver.step(pull_back(multiply(sparse, solver.direction)))
    return solver.solution, for_targets - dense_weights(multiply(sparse, solver.solution))


class _ConjugateGradients:
    """Solves `(I + A) x = b` for each column of `b`, with the diagonal preconditioner `scale`."""

    def __init__(self, right_side: np.ndarray, scale: np.ndarray) -> None:
        self._remainder, self._scale = right_side, scale
        self.solution, self.direction = np.zeros_like(right_side), right_side * scale
        self._size = _column_dots(right_side, self.direction)

    def step(self, image: np.ndarray) -> None:
        """Take one step, given `image = A · direction`."""
        remainder, direction, scale = self._remainder, self.direction, self._scale

        def bend(rows: slice) -> np.ndarray:
            image[rows] += direction[rows]
            return _column_dots(direction[rows], image[rows])

        length = (self._size / (sum_rows(bend, len(image)) + _TINY)).astype(np.float32)

        def advance(rows: slice) -> np.ndarray:
            self.solution[rows] += length * direction[rows]
            remainder[rows] -= length * image[rows]
            return _column_dots(
                remainder[rows], np.multiply(remainder[rows], scale[rows], image[rows])
            )

        size = sum_rows(advance, len(image))
        keep, self._size = (size / (self._size + _TINY)).astype(np.float32), size
        map_row_blocks(
            lambda rows: np.add(direction[rows] * keep, image[rows], direction[rows]), len(image)
        )


def _column_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)
