"""The pieces of one score."""

from typing import NamedTuple

import numpy as np

_TYPICAL_ITEMS = 2048


class Parts(NamedTuple):
    """Contributions that add up to a score. An array has one for each topic, word or rating."""

    constant: float  # the same for all of this user's items
    popularity: float
    similar_users: float
    topics: np.ndarray
    words: np.ndarray
    past_ratings: np.ndarray  # in the order of the user's row of ratings


def typical_items(n_items: int) -> np.ndarray:
    """Return evenly spread items, whose average stands for that of all."""
    return np.arange(0, n_items, -(-n_items // _TYPICAL_ITEMS))
