"""Whether a rating will be a like: the logistic SVD of likes against dislikes, and its misses."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import History, Interactions
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.pooling import RATINGS_TO_TRUST
from svd_regularizer.models.hybrid.profiles import profile, residuals
from svd_regularizer.models.hybrid.regression import LinearMap
from svd_regularizer.models.hybrid.signals.pooled_svd import PooledSVD
from svd_regularizer.models.terms import Term, own

_BIAS_NOISE = 0.7


@dataclass(frozen=True)
class ExplicitFactors(PooledSVD):
    name, rows = "explicit factors", "explicit"

    bias_from_content: Annotated[LinearMap, Saved("bias_from_content")]

    @classmethod
    def fit(cls, evidence: Evidence) -> Self | None:
        if (svd := evidence.factors.explicit) is None:
            return None
        noise = _BIAS_NOISE * (1 + RATINGS_TO_TRUST / evidence.items["n_fitted"][evidence.rated])
        bias_map = evidence.regression.fit(svd.items.biases[evidence.rated], noise)
        signal = cls(*cls.adopt(svd, evidence), bias_map)
        evidence.items |= signal.describe(evidence.items)
        return signal

    @staticmethod
    def ratings_of(interactions: Interactions) -> sp.csr_array:
        return interactions.signs

    def opinion_terms(self) -> list[Term]:
        def residuals_on(rows: str, prior: float) -> Term:
            return Term(
                f"residuals on {rows}", "ratings", rows, prior, profile(self._residuals, rows)
            )

        return [
            # The prior is the base rate, which validation may then shift either way.
            Term("base rate", "constant", "one", self.svd.mean, is_signed=True),
            Term("user bias", "constant", "one", 1, own("explicit_bias")),
            Term("item bias", "popularity", "item_biases", (1, 0.3)),
            Term(self.name, "ratings", "explicit_factors", 1, own("explicit_factors")),
            Term("implicit factors", "ratings", "implicit_factors", 0, own("implicit_factors")),
            residuals_on("implicit_factors", 0.3),
            residuals_on("content_embedding", 1),
            residuals_on("words", 2),
        ]

    def describe(self, items: Rows) -> Rows:
        return {"predicted_bias": self.bias_from_content.apply(items)}

    def now(self, items: Rows, clock: Clock) -> Rows:
        return {"item_biases": np.hstack([items["explicit_bias"], items["predicted_bias"]])}

    def _residuals(self, history: History) -> sp.csr_array:
        return residuals(history, self.svd.mean)
