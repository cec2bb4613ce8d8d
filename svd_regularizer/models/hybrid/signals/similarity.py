"""What an item has in common with a user's recent ones, block by block."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import scale_columns
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.profiles import profile, recent_tastes
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.terms import Term


@dataclass(frozen=True)
class Similarity(HybridSignal):
    name = "similarity"

    has_words: Annotated[bool, Saved("has_words")]
    has_embedding: Annotated[bool, Saved("has_embedding")]
    # They are smaller for attributes that are noise.
    level_weights: Annotated[np.ndarray, Saved("level_weights")]

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        items = evidence.items
        weights = np.zeros(0, np.float32)
        if items["attributes"].shape[1]:
            factors = items["implicit_factors"][evidence.rated]
            weights = evidence.regression.attribute_spreads(factors) ** 2
            n_attributes = evidence.attribute_of_level.max() + 1
            weights = weights / np.float32(np.sqrt(n_attributes))
        signal = cls(bool(items["words"].nnz), bool(items["embedding"].shape[1]), weights)
        items |= signal.describe(items)
        return signal

    def describe(self, items: Rows) -> Rows:
        return {"telling_attributes": scale_columns(items["attributes"], self.level_weights)}

    def list_terms(self) -> list[Term]:
        terms = [Term("topics", "topic", "topics", 0.2, profile(recent_tastes, "topics"))]
        if self.has_words:
            terms.append(
                Term("words", "word", "words", 1.5, profile(recent_tastes, "words"), np.sqrt)
            )
        if len(self.level_weights):
            user_side = profile(recent_tastes, "telling_attributes")
            terms.append(Term("attributes", "attribute", "attributes", 1, user_side, np.sqrt))
        if self.has_embedding:
            user_side = profile(recent_tastes, "embedding")
            terms.append(Term("embedding", "ratings", "embedding", 0.5, user_side))
        return terms

    def meaning(self, items: Rows, one: Rows) -> np.ndarray | None:
        return items["embedding"] @ one["embedding"][0] if one["embedding"].any() else None

    def wording(self, items: Rows, one: Rows) -> np.ndarray | None:
        if not self.has_words:
            return None
        return np.minimum(items["words"] @ one["words"].toarray()[0], 1)  # rare words add length
