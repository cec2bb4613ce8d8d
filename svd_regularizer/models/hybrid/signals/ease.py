"""What is liked together: EASE, from Steck's "Embarrassingly Shallow Autoencoders" (2019)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp

from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.profiles import profile, recent_looks
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.terms import Term

_MOST_ITEMS = 2000  # the most rated ones: the cost is the cube of this
_LINKS_PER_ITEM = 300
_RIDGE = 300.0  # the middle of the range that the paper finds best
_SCALE = 100  # sums under about 1 / this count in full, and larger ones by their log


@dataclass(frozen=True)
class Ease(HybridSignal):
    """Each of the most rated items has a slot, and a row of links to the others' slots."""

    name = "ease"

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        known, n_items = evidence.most_rated(_MOST_ITEMS), len(evidence.items["n_fitted"])
        cells = known.astype(np.int32), np.arange(len(known), dtype=np.int32)
        slots = sp.csr_array((np.ones(len(known), "f"), cells), (n_items, len(known)))
        links = _strongest(ease_weights(evidence.interactions.looks[:, known], _RIDGE) * _SCALE)
        evidence.items |= {"ease_slot": slots, "ease_links": slots @ links}
        return cls()

    def list_terms(self) -> list[Term]:
        user_side = profile(recent_looks, "ease_links")
        return [Term(self.name, "ratings", "ease_slot", 0.3, user_side, np.arcsinh)]


def ease_weights(ratings: sp.csr_array, ridge: float) -> np.ndarray:
    """Return the ridge regression of each column on all the others, as from × to."""
    from scipy.linalg import lapack  # slow to import, and lists do without it

    gram = (ratings.T @ ratings).toarray()
    gram[np.diag_indices_from(gram)] += ridge
    upper, _ = lapack.spotri(lapack.spotrf(gram, overwrite_a=True)[0], overwrite_c=True)
    weights = (upper + upper.T) / -upper.diagonal()
    np.fill_diagonal(weights, 0)
    return weights


def _strongest(weights: np.ndarray) -> sp.csr_array:
    n_dropped = max(0, len(weights) - _LINKS_PER_ITEM)
    sizes = np.abs(weights)
    floors = np.partition(sizes, n_dropped, axis=1)[:, [n_dropped]]
    return sp.csr_array(np.where(sizes >= floors, weights, 0))
