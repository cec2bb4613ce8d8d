"""From the gradient `s_a` to the multiplier that an engine applies to a document's topics."""

import numpy as np

# A multiplier stays within these, so no topic is ever clipped to zero or made infinite.
_LARGEST_EM_PULL = 0.9
_LARGEST_PULL = 1000.0
_LARGEST_EXPONENT = 8.0


def pull_per_token(
    gradient: np.ndarray, theta: np.ndarray, lengths: np.ndarray, tau: float
) -> np.ndarray:
    """Return `c_at / N_a`, where `c_at = τ (s_at − θ_a·s_a)`. It is zero for an empty document."""
    scale = np.divide(tau, lengths, out=np.zeros(len(lengths)), where=lengths > 0)
    pull = gradient - np.einsum("at,at->a", theta, gradient)[:, None]
    with np.errstate(over="ignore"):
        pull *= scale.clip(max=np.finfo(np.float32).max).astype(np.float32)[:, None]
    return pull


def em_multiplier(pull: np.ndarray) -> np.ndarray:
    """Return `m` such that `θ = norm(n_ta m_at)` has the fixed points of `norm(n_ta + τ θ s)`."""
    return 1 / (1 - pull.clip(-_LARGEST_PULL, _LARGEST_EM_PULL))


def gibbs_multiplier(pull: np.ndarray, limit: float = _LARGEST_EXPONENT) -> np.ndarray:
    """Return the first-order sampler's factor, `exp(τ s_at / N_a)`, up to each row's scale."""
    return np.exp(pull.clip(-limit, limit))
