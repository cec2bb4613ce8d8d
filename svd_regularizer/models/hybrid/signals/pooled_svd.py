"""What the two signals that are logistic SVDs have in common."""

from dataclasses import dataclass
from typing import Annotated, ClassVar

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.interactions import History, Interactions
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.factors import FittedSVD
from svd_regularizer.models.hybrid.pooling import learn_effects, with_effects
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.sides import read_side, side_rows
from svd_regularizer.svd.fold_in import FoldIn, Side


@dataclass(frozen=True)
class PooledSVD(HybridSignal):
    """A user's rows are fitted to their history, and lean on users with the same attributes."""

    rows: ClassVar[str]  # how its rows' names begin

    svd: Annotated[FoldIn, Saved("svd")]
    attribute_effects: Annotated[np.ndarray, Saved("attribute_effects")]

    @staticmethod
    def ratings_of(interactions: Interactions) -> sp.csr_array:
        raise NotImplementedError

    @classmethod
    def adopt(cls, svd: FittedSVD, evidence: Evidence) -> tuple[FoldIn, np.ndarray]:
        """Add a trained SVD's rows to the evidence, and return the two fields."""
        users, known = svd.users, (evidence.users["levels"], evidence.interactions.sizes)
        effects = learn_effects(users, *known)
        evidence.users |= side_rows(with_effects(users, *known, effects), cls.rows)
        evidence.items |= side_rows(svd.items, cls.rows)
        return svd.fold_in, effects

    def fit_users(self, history: History) -> Rows:
        users, known = self.svd.users(*self._problem(history)), history.own["levels"]
        pooled = with_effects(users, known, history.interactions.sizes, self.attribute_effects)
        return side_rows(pooled, self.rows)

    def fit_items(self, raters: History) -> Rows:
        return side_rows(self.svd.items(*self._problem(raters)), self.rows)

    def _problem(self, history: History) -> tuple[sp.csr_array, Side, Side]:
        own, partners = read_side(history.own, self.rows), read_side(history.partners, self.rows)
        return self.ratings_of(history.interactions), own, partners
