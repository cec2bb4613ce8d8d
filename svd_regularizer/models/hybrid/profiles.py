"""How much each item in a history counts in a user's profile."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.interactions import History
from svd_regularizer.data.sparse import scale_rows, unit_sparse_rows, with_values
from svd_regularizer.models.hybrid.pooling import RATINGS_TO_TRUST
from svd_regularizer.models.terms import Profile
from svd_regularizer.svd.algebra import sigmoid

View = Callable[[History], sp.csr_array]

_EVENTS_TO_HALVE = 3  # an event counts half once the user has had this many more
_POPULARITY_DISCOUNT = 0.3  # a popular item says less about a user than a niche one


def profile(view: View, rows: str) -> Callable[[History], Profile]:
    """Return the user side that adds up these rows of the items in a history."""
    return lambda history: Profile(history.cached(view), history.partners, rows)


def recent_looks(history: History) -> sp.csr_array:
    """Events at one moment count alike, so a log without timestamps has no order here."""
    looks = history.looks
    recency = _EVENTS_TO_HALVE / (_EVENTS_TO_HALVE + history.n_later)
    return unit_sparse_rows(with_values(looks, looks.data * recency))


def recent_tastes(history: History) -> sp.csr_array:
    return _discounted(history.cached(recent_looks), history)


def lasting_tastes(history: History) -> sp.csr_array:
    return _discounted(history.looks, history)


def residuals(history: History, mean: float) -> sp.csr_array:
    """Weigh each rating by how far it is from what the user's and the item's biases expect."""
    signs, sizes = history.interactions.signs, history.interactions.sizes
    biases = history.own["explicit_bias"][:, 0].repeat(sizes)
    biases += history.partners["explicit_bias"][signs.indices, 0]
    misses = with_values(signs, (signs.data > 0) - sigmoid(mean + biases))
    return scale_rows(misses, (sizes + RATINGS_TO_TRUST) ** -0.5)


def _discounted(weights: sp.csr_array, history: History) -> sp.csr_array:
    n_ratings = np.maximum(history.partners["n_ratings"], 1)[weights.indices]
    return unit_sparse_rows(with_values(weights, weights.data * n_ratings**-_POPULARITY_DISCOUNT))
