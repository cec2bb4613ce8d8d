"""How popular an item's content says that it will be."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import scale_rows
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.features import DENSE_BLOCKS, SPARSE_BLOCKS
from svd_regularizer.models.hybrid.regression import LinearMap, Regression
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.terms import Term

_NOISE = 1.5


@dataclass(frozen=True)
class PredictedPopularity(HybridSignal):
    name = "predicted popularity"

    from_content: Annotated[LinearMap, Saved("from_content")]

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        # On a log scale the few items that draw most likes would count no more than the rest.
        roots = np.sqrt(evidence.interactions.likes.sum(axis=0))[evidence.rated, None]
        standardised = (roots - roots.mean()) / (roots.std() + 1e-6)
        regression = Regression(
            _stretched(evidence.items), evidence.rated, evidence.attribute_of_level
        )
        signal = cls(regression.fit(standardised, _NOISE))
        evidence.items |= signal.describe(evidence.items)
        return signal

    def list_terms(self) -> list[Term]:
        return [
            Term(self.name, "popularity", "predicted_popularity", 0.2),
            # It sets items that the fit knew little about on one scale with the others.
            Term("level", "popularity", "one", 0, is_signed=True),
        ]

    def describe(self, items: Rows) -> Rows:
        return {"predicted_popularity": self.from_content.apply(_stretched(items))}


def _stretched(items: Rows) -> Rows:
    """Let words count for more in longer texts, whose popularity varies more."""
    blocks = {name: items[name] for name in (*SPARSE_BLOCKS, *DENSE_BLOCKS)}
    return blocks | {"words": scale_rows(items["words"], np.exp(items["length"][:, 1] / 2))}
