"""What users with the same attributes like more, or less, than their biases would have it."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from svd_regularizer.data.interactions import History
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import row_sums, scale_rows
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.pooling import MOST_POOLED_USERS, attribute_effects, fit_pool
from svd_regularizer.models.hybrid.profiles import residuals
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.terms import Term
from svd_regularizer.svd.algebra import multiply


@dataclass(frozen=True)
class GroupOpinion(HybridSignal):
    name = "group opinion"

    effects: Annotated[np.ndarray, Saved("effects")]

    @classmethod
    def fit(cls, evidence: Evidence) -> Self | None:
        if evidence.factors.explicit is None or not evidence.users["levels"].nnz:
            return None
        history = evidence.some_histories(MOST_POOLED_USERS)
        weights = residuals(history, evidence.factors.explicit.fold_in.mean)
        # A mean keeps its size as ratings are added, so the trial's weight suits the final model.
        weights = scale_rows(weights, 1 / row_sums(abs(weights)).clip(1e-9))
        profiles = multiply(weights, history.partners["content_embedding"])
        return cls(fit_pool(history.own["levels"], profiles))

    def opinion_terms(self) -> list[Term]:
        return [Term(self.name, "ratings", "content_embedding", 3, self._group_profile)]

    def _group_profile(self, history: History) -> np.ndarray:
        return attribute_effects(history.own["levels"], self.effects)
