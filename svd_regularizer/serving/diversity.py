"""Keeping a list from repeating itself, or what the user has already rated."""

import numpy as np

from svd_regularizer.data.rows import Selection
from svd_regularizer.serving.likeness import text_vectors_of, title_vectors
from svd_regularizer.serving.live import LiveModel

_LEAST_POOL, _POOL_PER_LISTED = 100, 3
# Cosines of texts or titles at which two items start to repeat each other, and do so in full.
_REPEATING = 0.1, 0.5
_COPYING = 0.7, 0.85  # the same, for the text of a rated item; its sequel is welcome


def pool_size(k: int) -> int:
    return max(_LEAST_POOL, _POOL_PER_LISTED * k)


def diversified(
    model: LiveModel, items: np.ndarray, rated: np.ndarray, k: int, diversity: float
) -> np.ndarray:
    """Return the places of `k` of these `items`, which come best first.

    An item goes down by `diversity` times the pool's size for each one above it that it repeats.
    """
    pool = Selection(model.items, items)
    texts, titles = text_vectors_of(model, pool), title_vectors(model, pool["title"])
    rated_texts = text_vectors_of(model, Selection(model.items, rated))
    nearest_rated = (texts @ rated_texts.T).toarray().max(axis=1, initial=0)
    step = diversity * pool_size(k)
    # A copy of a rated item is worse than a repeat: the user has no use for it at all.
    ranks = np.arange(len(items)) + 3 * step * np.interp(nearest_rated, _COPYING, (0, 1))
    cosines = np.maximum((texts @ texts.T).toarray(), (titles @ titles.T).toarray())
    chosen = []
    for _ in range(min(k, len(items))):
        chosen.append(best := int(ranks.argmin()))
        ranks += step * np.interp(cosines[best], _REPEATING, (0, 1))
        ranks[best] = np.inf
    return np.array(chosen, int)
