"""Everything that a trained model consists of. This is what a model file holds."""

from dataclasses import dataclass, replace

import numpy as np

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.sparse import with_rows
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

    def __post_init__(self) -> None:
        scores = self.scorer.likes, self.scorer.lists
        if not all(np.isfinite(side.sum()) for s in scores for side in (s.users, s.items)):
            raise FloatingPointError(
                "The model's scores are not finite. Look for absurdly large word counts."
            )

    def updated(self, data: Dataset, users: np.ndarray, items: np.ndarray) -> "Model":
        """Return the model for `data`, which differs from its own in these rows alone."""
        (theta, phi), known = self.topics, self.data.corpus
        had_text = np.r_[known.has_words, np.zeros(len(data.corpus) - len(theta), bool)]
        unread = items[~had_text[items]]
        theta = with_rows(theta, unread, self.scorer.new_topics(data.corpus.counts[unread], phi))
        scorer = self.scorer.updated(data, theta, users, items)
        return replace(self, data=data, topics=Topics(theta, phi), scorer=scorer)
