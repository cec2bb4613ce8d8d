"""How good topics are as a model of text."""

import numpy as np
import scipy.sparse as sp

from svd_regularizer.engines.em import infer_topics
from svd_regularizer.svd.algebra import dot_entries

# pLSA can give a word no probability at all, so every model is mixed with this much of a uniform.
_UNIFORM_SHARE = 0.01


def perplexity(topic_word: np.ndarray, counts: sp.csr_array, seed: int) -> float:
    """Infer each unseen text's topics from half of its tokens, and predict the other half."""
    shown, hidden = counts.copy(), counts.copy()
    shown.data = np.random.default_rng(seed).binomial(np.ceil(counts.data).astype(int), 0.5)
    shown.data = (shown.data * counts.data / np.ceil(counts.data)).astype(np.float32)
    hidden.data -= shown.data
    if not hidden.data.any():
        return np.nan
    phi = topic_word.T
    probabilities = dot_entries(hidden, infer_topics(shown, phi), phi).astype(float)
    probabilities = (1 - _UNIFORM_SHARE) * probabilities + _UNIFORM_SHARE / len(phi)
    return float(np.exp(-np.average(np.log(probabilities), weights=hidden.data)))
