"""The logistic SVD of what each user looks at, among all items."""

from typing import Self

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.interactions import History, Interactions
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.signals.pooled_svd import PooledSVD
from svd_regularizer.models.terms import Term, own


class ImplicitFactors(PooledSVD):
    name, rows = "implicit factors", "implicit"

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        return cls(*cls.adopt(evidence.factors.implicit, evidence))

    @staticmethod
    def ratings_of(interactions: Interactions) -> sp.csr_array:
        return interactions.looks

    def list_terms(self) -> list[Term]:
        factors = "implicit_factors"
        return [Term(self.name, "ratings", factors, 0.5, own(factors), shares=self._shares)]

    def _shares(self, history: History, target: np.ndarray) -> np.ndarray:
        looks, user, rated = self._problem(history)
        return self.svd.shares(looks.data, user, rated, target[None])[:, 0]
