"""Topics from text alone, the same for an item in the corpus as for a new one."""

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.sparse import used_columns
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents, infer_topics

_SMOOTHING = 0.1
# Few iterations leave a text's topics spread out, which predicts better than their fixed point.
_ITERATIONS = 3


def left_out_topics(documents: Documents, topics: Topics) -> Topics:
    return documents.infer_left_out(topics, _SMOOTHING, _ITERATIONS)


def new_topics(counts: sp.csr_array, left_out_phi: np.ndarray) -> np.ndarray:
    """Return for texts outside the corpus what `left_out_topics` gives for those in it."""
    words, counts = used_columns(counts)
    return infer_topics(counts, left_out_phi[words], _ITERATIONS)
