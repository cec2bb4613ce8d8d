"""Items placed by their content so that those which the same users like lie close together."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np

from lda_baseline.runtime.threads import fill_rows
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.profiles import lasting_tastes, profile, recent_tastes
from svd_regularizer.models.hybrid.regression import LinearMap, Whitening, sparse_features
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.terms import Term
from svd_regularizer.svd.algebra import multiply, multiply_transposed

_NOISE, _WORD_SHRINKAGE = 5.0, 0.5
_SAMPLED_USERS, _HUB_SHARPNESS = 512, 2


@dataclass(frozen=True)
class Projection:
    from_content: Annotated[LinearMap, Saved("from_content")]
    whitening: Annotated[Whitening, Saved("whitening")]

    @classmethod
    def fit(cls, from_content: LinearMap, evidence: Evidence) -> tuple["Projection", np.ndarray]:
        """Return the projection, and every item's direction."""
        vectors = from_content.apply(evidence.items)
        whitening = Whitening.fit(vectors, evidence.rated)
        return cls(from_content, whitening), whitening.directions(vectors)

    def directions(self, items: Rows) -> np.ndarray:
        return self.whitening.directions(self.from_content.apply(items))


@dataclass(frozen=True)
class ContentEmbedding(HybridSignal):
    """Two directions for each item.

    `predicted_factors` is that of the implicit factors, regressed on content. `content_embedding`
    is smoother: each word and attribute stands where its items do, rated or not, and an item where
    its words do. That steadies rare words.
    """

    name = "content embedding"

    predicted: Annotated[Projection, Saved("predicted")]
    smoothed: Annotated[Projection, Saved("smoothed")]
    typical_profiles: Annotated[np.ndarray, Saved("typical_profiles")]

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        items, factors = evidence.items, evidence.items["implicit_factors"][evidence.rated]
        level_spreads = evidence.regression.attribute_spreads(factors)
        factor_map = evidence.regression.fit(factors, _NOISE, selects_words=True)
        del factors
        predicted, items["predicted_factors"] = Projection.fit(factor_map, evidence)
        smoothed, items["content_embedding"] = predicted, items["predicted_factors"]
        if items["words"].nnz:
            features = sparse_features(items)
            places = multiply_transposed(features, items["predicted_factors"])
            places /= features.sum(axis=0)[:, None] + np.float32(_WORD_SHRINKAGE)
            places[items["words"].shape[1] :] *= level_spreads[:, None]
            smoothing = LinearMap(places, np.zeros_like(factor_map.dense))
            smoothed, items["content_embedding"] = Projection.fit(smoothing, evidence)
        history = evidence.some_histories(_SAMPLED_USERS)
        profiles = multiply(lasting_tastes(history), history.partners["content_embedding"])
        signal = cls(predicted, smoothed, profiles)
        items["distinctness"] = signal._distinctness(items["content_embedding"])
        return signal

    def list_terms(self) -> list[Term]:
        smooth, sharp = "content_embedding", "predicted_factors"
        return [
            Term(self.name, "ratings", smooth, 1, profile(recent_tastes, smooth)),
            Term("predicted factors", "ratings", sharp, 0.3, profile(lasting_tastes, sharp)),
            Term("distinctness", "popularity", "distinctness", 0.1),
        ]

    def describe(self, items: Rows) -> Rows:
        embedding = self.smoothed.directions(items)
        return {
            "predicted_factors": self.predicted.directions(items),
            "content_embedding": embedding,
            "distinctness": self._distinctness(embedding),
        }

    def meaning(self, items: Rows, one: Rows) -> np.ndarray:
        return items["content_embedding"] @ one["content_embedding"][0]

    def _distinctness(self, embedding: np.ndarray) -> np.ndarray:
        """An item near many users' profiles shares its likes among them, so each gets fewer."""

        def minus_log_mean(rows: slice) -> np.ndarray:
            closeness = embedding[rows] @ (_HUB_SHARPNESS * self.typical_profiles.T)
            peaks = closeness.max(axis=1, keepdims=True)
            return -peaks - np.log(np.exp(closeness - peaks).mean(axis=1, keepdims=True))

        return fill_rows(minus_log_mean, (len(embedding), 1))
