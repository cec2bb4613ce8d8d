"""The factors of an item's nearest rated items: its sequels, its series, its narrow subject."""

from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Self

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.threads import fill_rows
from svd_regularizer.data.rows import Rows, take_rows
from svd_regularizer.data.saved import Saved
from svd_regularizer.data.sparse import csr, entries_per_column, keep_entries
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.signals.base import HybridSignal
from svd_regularizer.models.hybrid.signals.implicit_factors import factor_term
from svd_regularizer.models.terms import Term
from svd_regularizer.svd.algebra import layout, multiply
from svd_regularizer.svd.fold_in import FoldIn

_N_NEIGHBOURS, _SHARPNESS = 30, 6
_EMBEDDING_SHARE = np.float32(0.7)  # beside the cosine of rare words
# These keep the work in step with the catalogue: its most rated items are the anchors, and only
# words that few anchors have are compared.
_MOST_ANCHORS, _MOST_COMPARISONS, _MOST_TEXTS = 20_000, 4 * 10**9, 100
_ROWS_PER_PRODUCT = 128


@dataclass(frozen=True)
class Neighbours(HybridSignal):
    name = "neighbours"

    embeddings: Annotated[np.ndarray, Saved("anchor_embeddings")]
    rare_words: Annotated[sp.csr_array, Saved("anchor_words")]  # words × anchors
    factors: Annotated[np.ndarray, Saved("anchor_factors")]  # less their mean
    svd: Annotated[FoldIn, Saved("svd")]  # whose factors they are

    @classmethod
    def fit(cls, evidence: Evidence) -> Self:
        items, n_items = evidence.items, len(evidence.items["n_fitted"])
        anchors = evidence.most_rated(min(_MOST_ANCHORS, _MOST_COMPARISONS // n_items))
        words, factors = items["words"][anchors], items["implicit_factors"][anchors]
        rare_words = keep_entries(words, (entries_per_column(words) <= _MOST_TEXTS)[words.indices])
        embeddings = _EMBEDDING_SHARE * items["content_embedding"][anchors]
        signal = cls(
            embeddings,
            rare_words.T.tocsr(),
            factors - factors.mean(axis=0),
            evidence.factors.implicit.fold_in,
        )
        items["anchor"] = np.zeros(n_items, np.int32)  # its own number among them, from 1
        items["anchor"][anchors] = np.arange(1, len(anchors) + 1)
        items |= signal.describe(items)
        return signal

    def list_terms(self) -> list[Term]:
        return [factor_term(self.name, "neighbour_factors", self.svd)]

    def describe(self, items: Rows) -> Rows:
        """Average over the nearest anchors but the item itself, by a power of their similarity."""
        from svd_regularizer.models.hybrid.kernels import keep_nearest  # it loads Numba

        own_anchor = items["anchor"].astype(np.int64) - 1
        embeddings, words, n_anchors = items["content_embedding"], items["words"], len(self.factors)

        def mean_factors(rows: slice) -> np.ndarray:
            shape = rows.stop - rows.start, _N_NEIGHBOURS
            nearest, similarities = np.zeros(shape, np.int32), np.zeros(shape, np.float32)
            texts = take_rows(words, rows)
            ends, columns = layout(texts)
            for start in range(0, shape[0], _ROWS_PER_PRODUCT):
                block = slice(start, start + _ROWS_PER_PRODUCT)
                products = embeddings[rows][block] @ self.embeddings.T
                arrays = own_anchor[rows][block], nearest[block], similarities[block]
                keep_nearest(products, (ends[start:], columns, texts.data), self._index, *arrays)
            weights = similarities**_SHARPNESS
            weights /= weights.sum(axis=1, keepdims=True) + np.float32(1e-12)
            bounds = np.arange(shape[0] + 1, dtype=np.int32) * _N_NEIGHBOURS
            shares = csr(weights.ravel(), nearest.ravel(), bounds, (shape[0], n_anchors))
            return multiply(shares, self.factors)

        return {"neighbour_factors": fill_rows(mean_factors, embeddings.shape)}

    @cached_property
    def _index(self) -> tuple[np.ndarray, ...]:
        return *layout(self.rare_words), self.rare_words.data
