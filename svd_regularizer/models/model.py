"""Everything that a trained model consists of. This is what a model file holds."""

from dataclasses import dataclass, replace

import numpy as np

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.patched import with_rows
from svd_regularizer.engines.base import Topics
from svd_regularizer.models.default.scorer import DefaultScorer
from svd_regularizer.models.paper_scorer import PaperScorer


@dataclass(frozen=True)
class Model:
    data: Dataset
    topics: Topics
    scorer: DefaultScorer | PaperScorer
    history: list[dict[str, float]]
    like_from: float | None = None

    def updated(self, data: Dataset, users: np.ndarray, items: np.ndarray) -> "Model":
        """Return the model for `data`, which differs from its own in these rows alone."""
        theta, phi = self.topics
        known = items[items < len(theta)]
        unread = np.setdiff1d(items, known[self.data.corpus.take(known).has_words])
        if len(unread):
            theta = with_rows(
                theta, unread, self.scorer.new_topics(data.corpus.counts[unread], phi)
            )
        scorer = self.scorer.updated(data, theta, users, items)
        return replace(self, data=data, topics=Topics(theta, phi), scorer=scorer)
