"""From the gradient `s_a` to the multiplier that an engine applies to a document's topics."""

import numpy as np

# A multiplier stays within these, so no topic is ever clipped to zero or made infinite.
_LARGEST_EM_PULL = 0.9
_LARGEST_PULL = 1000.0
_LARGEST_EXPONENT = 8.0


def topic_mask(n_topics: int, topics: tuple[int, ...] | None) -> np.ndarray | None:
    """Return whether each topic is among `topics`, or None if all are."""
    if topics is None:
        return None
    if not all(0 <= topic < n_topics for topic in topics):
        raise ValueError(f"pulled_topics must be from 0 to {n_topics - 1}; got {topics!r}.")
    mask = np.isin(np.arange(n_topics), topics)
    return None if mask.all() else mask


def mix_within(theta: np.ndarray, is_pulled: np.ndarray | None) -> np.ndarray:
    """Return each document's mix of the pulled topics alone. It is zero if it has none of them."""
    if is_pulled is None:
        return theta
    mix = theta * is_pulled
    return mix / mix.sum(axis=1, keepdims=True).clip(1e-30)


def pull_per_token(
    gradient: np.ndarray,
    theta: np.ndarray,
    lengths: np.ndarray,
    tau: float,
    is_pulled: np.ndarray | None = None,
) -> np.ndarray:
    """Return `c_at / N_a`, where `c_at = τ (s_at − θ_a·s_a)`. It is zero for an empty document.

    With `is_pulled`, it is centred within those topics, so it takes nothing from the others.
    """
    scale = np.divide(tau, lengths, out=np.zeros(len(lengths)), where=lengths > 0)
    pull = gradient - np.einsum("at,at->a", mix_within(theta, is_pulled), gradient)[:, None]
    if is_pulled is not None:
        pull *= is_pulled
    with np.errstate(over="ignore"):
        pull *= scale.clip(max=np.finfo(np.float32).max).astype(np.float32)[:, None]
    return pull


def em_multiplier(pull: np.ndarray) -> np.ndarray:
    """Return `m` such that `θ = norm(n_ta m_at)` has the fixed points of `norm(n_ta + τ θ s)`."""
    return 1 / (1 - pull.clip(-_LARGEST_PULL, _LARGEST_EM_PULL))


def gibbs_multiplier(pull: np.ndarray, limit: float = _LARGEST_EXPONENT) -> np.ndarray:
    """Return the first-order sampler's factor, `exp(τ s_at / N_a)`, up to each row's scale."""
    return np.exp(pull.clip(-limit, limit))
