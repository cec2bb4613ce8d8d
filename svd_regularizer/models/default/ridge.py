"""Ridge regression from a text's features to many targets at once."""

import numpy as np
import scipy.sparse as sp

from svd_regularizer.svd.algebra import multiply
from svd_regularizer.threads import gram, matmul


def fit_ridge(
    sparse: sp.csr_array, dense: np.ndarray, targets: np.ndarray, noise: np.ndarray, n_steps: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights of the `sparse` and the `dense` features.

    `noise` is each row's ridge: the variance of its targets, for weights of prior variance one.
    Conjugate gradients find the sparse weights. The dense ones are solved exactly within each step,
    which also takes out the few broad directions that would slow it.
    """
    trust = (1 / noise).astype(np.float32)[:, None]
    weighted = dense * trust
    inverse = np.linalg.inv(gram(dense, weighted) + np.eye(dense.shape[1]))
    transposed = sparse.T.tocsr()

    def pull_back(values: np.ndarray) -> np.ndarray:
        """The gradient in the sparse weights, of what the dense features leave of `values`."""
        values -= matmul(dense, inverse @ gram(weighted, values))
        values *= trust
        return multiply(transposed, values)

    scale = 1 / (1 + multiply(transposed.power(2), trust))
    remainder = pull_back(targets.astype(np.float32))
    weights, direction = np.zeros_like(remainder), remainder * scale
    size = _column_dots(remainder, direction)
    for _ in range(n_steps):
        image = pull_back(multiply(sparse, direction))
        image += direction
        step = size / (_column_dots(direction, image) + np.float32(1e-30))
        weights += step * direction
        remainder -= step * image
        scaled = remainder * scale
        new_size = _column_dots(remainder, scaled)
        direction *= new_size / (size + np.float32(1e-30))
        direction += scaled
        size = new_size
    dense_weights = inverse @ gram(weighted, targets - multiply(sparse, weights))
    return weights, dense_weights.astype(np.float32)


def _column_dots(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->j", left, right)
