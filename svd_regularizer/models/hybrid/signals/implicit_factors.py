"""The logistic SVD of what each user looks at, among all items."""

from typing import Self

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.interactions import History, Interactions
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.signals.pooled_svd import PooledSVD
from svd_regularizer.models.sides import read_side
from svd_regularizer.models.terms import Term, own
from svd_regularizer.svd.fold_in import FoldIn


class ImplicitFactors(PooledSVD):
    name, rows = "implicit factors", "implicit"

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        return cls(*cls.adopt(evidence.factors.implicit, evidence))

    @staticmethod
    def ratings_of(interactions: Interactions) -> sp.csr_array:
        return interactions.looks

    def factor_rows(self) -> str:
        return "implicit_factors"

    def list_terms(self) -> list[Term]:
        return [factor_term(self.name, "implicit_factors", self.svd)]


def factor_term(name: str, item_side: str, svd: FoldIn) -> Term:
    """Return the product of the user's implicit factors with some vector of the item."""

    def shares(history: History, targets: np.ndarray) -> np.ndarray:
        user, rated = (read_side(rows, "implicit") for rows in (history.own, history.partners))
        return svd.shares(history.looks.data, user, rated, targets)

    return Term(name, "ratings", item_side, 0.5, own("implicit_factors"), shares=shares)
