"""A BigARTM model between two passes, as arrays that outlive it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

import numpy as np

from svd_regularizer.data.corpus import Corpus
from svd_regularizer.models.topic_setup import TopicSetup


class Pull(NamedTuple):
    """What plugins do to `n_td` in one pass, as documents × topics."""

    multiplier: np.ndarray | None = None
    shift: np.ndarray | None = None

    def of_rows(self, rows: np.ndarray) -> "Pull":
        return Pull(*(None if matrix is None else matrix[rows] for matrix in self))


NO_PULL = Pull()


@dataclass(frozen=True)
class ModelState:
    run: UUID  # stays the same until the documents, words, weights or topics are replaced
    corpus: Corpus  # in the model's words, weighted by modality
    setup: TopicSetup
    phi: np.ndarray
    # What `θ` was inferred from, and the rows of it that BigARTM's cache held.
    theta_phi: np.ndarray
    pull: Pull = NO_PULL
    cached: tuple[np.ndarray, np.ndarray] | None = None
    is_regularized: bool = False  # whether several regularizers act on the coming pass

    @cached_property
    def theta(self) -> np.ndarray:
        """The last pass's `θ`. It waits until it is asked for, as most passes never need it."""
        counts = self.corpus.counts
        if self.cached is None:
            return self.setup.infer(counts, self.theta_phi, *self.pull)
        rows, cached = self.cached
        theta = np.empty((len(self.corpus), cached.shape[1]), np.float32)
        is_missing = np.ones(len(theta), bool)
        theta[rows], is_missing[rows] = cached, False
        if is_missing.any():
            pull = self.pull.of_rows(is_missing)
            theta[is_missing] = self.setup.infer(counts[is_missing], self.theta_phi, *pull)
        return theta
