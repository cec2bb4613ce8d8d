"""Serving a model trained by the paper's method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import scipy.sparse as sp
from scipy.special import expit

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.sparse import likes_of
from svd_regularizer.engines.em import infer_topics
from svd_regularizer.models.parts import Parts
from svd_regularizer.models.scores import Scores
from svd_regularizer.svd.fold_in import fold_in
from svd_regularizer.svd.parameters import SVD


@dataclass(frozen=True)
class PaperScorer:
    """Both probabilities and lists come from `r_ia`."""

    svd: SVD
    cluster_tastes: Annotated[np.ndarray, "_clusters topics"]  # one row if all users share it
    has_own_tastes: bool

    @cached_property
    def likes(self) -> Scores:
        users = self.svd.users.copy()
        users[:, 0] += self.svd.mean
        return Scores(users, self.svd.items)

    @property
    def lists(self) -> Scores:
        return self.likes

    def new_topics(self, counts: sp.csr_array, phi: np.ndarray) -> np.ndarray:
        return infer_topics(counts, phi)

    def updated(
        self, data: Dataset, theta: np.ndarray, users: np.ndarray, items: np.ndarray
    ) -> "PaperScorer":
        svd = self.svd.grown_to(data.ratings.shape)
        svd.theta[items] = theta[items]
        clusters = data.clustering.assign(data.user_levels[users])
        # A cluster that had no user at fit takes the first row: that of users in no cluster.
        svd.taste[users] = self.cluster_tastes[clusters * (clusters < len(self.cluster_tastes))]
        fold_in(svd, self._ratings(data), users, items, tastes=self.has_own_tastes)
        return replace(self, svd=svd)

    def parts(self, data: Dataset, theta: np.ndarray, user: int, item: int) -> Parts:
        """At the optimum `p_i` is a sum over `i`'s ratings, which splits `q_a·p_i` among them."""
        svd, ratings = self.svd, self._ratings(data)[[user]]
        rated = ratings.indices
        surprises = (ratings.data > 0) - expit(svd.mean + svd.items[rated] @ svd.users[user])
        past = np.zeros(len(theta))
        past[rated] = surprises * (svd.item_factors[rated] @ svd.item_factors[item])
        past /= svd.priors.factors
        return Parts(
            constant=svd.mean + float(svd.user_bias[user]),
            popularity=float(svd.item_bias[item]),
            similar_users=float(svd.user_factors[user] @ svd.item_factors[item] - past.sum()),
            topics=svd.taste[user] * svd.theta[item],
            words=np.zeros(len(data.corpus.words)),
            past_ratings=past,
        )

    def likeness(self, theta: np.ndarray, item: int) -> np.ndarray:
        return np.sqrt(theta) @ np.sqrt(theta[item])

    def _ratings(self, data: Dataset) -> sp.csr_array:
        """A model of likes alone cannot learn from a dislike that comes later."""
        return likes_of(data.ratings) if self.svd.priors.unrated else data.ratings
