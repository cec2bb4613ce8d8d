"""The pieces of one score."""

from typing import NamedTuple

import numpy as np


class Parts(NamedTuple):
    """Contributions that add up to a score. Each array has one for every topic, word or item."""

    constant: float  # the same for all of this user's items
    popularity: float
    similar_users: float
    topics: np.ndarray
    words: np.ndarray
    past_ratings: np.ndarray
