"""A BigARTM model between two passes, as arrays that outlive it."""

from dataclasses import dataclass
from functools import cached_property
from uuid import UUID

import numpy as np

from svd_regularizer.data.corpus import Corpus
from svd_regularizer.models.topic_setup import TopicSetup


@dataclass(frozen=True)
class ModelState:
    run: UUID  # stays the same until the documents, words, weights or topics are replaced
    corpus: Corpus  # in the model's words, weighted by modality
    setup: TopicSetup
    phi: np.ndarray
    # What `θ` was inferred from, and the rows of it that BigARTM's cache held.
    theta_phi: np.ndarray
    multiplier: np.ndarray | None = None
    cached: tuple[np.ndarray, np.ndarray] | None = None
    is_regularized: bool = False  # whether several regularizers act on the coming pass

    @cached_property
    def theta(self) -> np.ndarray:
        """The last pass's `θ`. It waits until it is asked for, as most passes never need it."""
        counts, multiplier = self.corpus.counts, self.multiplier
        if self.cached is None:
            return self.setup.infer(counts, self.theta_phi, multiplier)
        rows, cached = self.cached
        theta = np.empty((len(self.corpus), cached.shape[1]), np.float32)
        is_missing = np.ones(len(theta), bool)
        theta[rows], is_missing[rows] = cached, False
        if is_missing.any():
            weights = None if multiplier is None else multiplier[is_missing]
            theta[is_missing] = self.setup.infer(counts[is_missing], self.theta_phi, weights)
        return theta
