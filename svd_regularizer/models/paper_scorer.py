"""Serving a model trained by the paper's method."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.patched import by_rows, knowing, whole, with_rows
from svd_regularizer.data.sparse import likes_of, used_columns
from svd_regularizer.models.parts import Parts
from svd_regularizer.models.scores import Scores
from svd_regularizer.svd.algebra import sigmoid
from svd_regularizer.svd.fold_in import fold_in_items, fold_in_users, with_room
from svd_regularizer.svd.parameters import SVD


@dataclass(frozen=True)
class PaperScorer:
    """Both probabilities and lists come from `r_ia`."""

    svd: SVD
    cluster_tastes: Annotated[np.ndarray, "_clusters topics"]  # one row if all users share it
    has_own_tastes: bool

    @cached_property
    def likes(self) -> Scores:
        return Scores(self._with_mean(whole(self.svd.users)), self.svd.items)

    @property
    def lists(self) -> Scores:
        return self.likes

    def new_topics(self, counts: sp.csr_array, phi: np.ndarray) -> np.ndarray:
        from svd_regularizer.engines.em import infer_topics  # it loads Numba

        words, counts = used_columns(counts)
        return infer_topics(counts, phi[words])

    def updated(
        self, data: Dataset, theta: np.ndarray, users: np.ndarray, items: np.ndarray
    ) -> "PaperScorer":
        svd = with_room(self.svd, data.ratings.shape)
        changed = replace(svd, users=svd.users[users], items=svd.items[items])
        changed.theta[:] = theta[items]
        clusters = data.clustering.assign(data.user_levels[users])
        # A cluster that had no user at fit takes the first row: that of users in no cluster.
        changed.taste[:] = self.cluster_tastes[clusters * (clusters < len(self.cluster_tastes))]
        svd = svd.with_rows("users", users, changed.users).with_rows("items", items, changed.items)
        svd = fold_in_users(svd, users, self._usable(data.ratings[users]), self.has_own_tastes)
        svd = fold_in_items(svd, items, self._usable(data.by_item.take(items)))
        patch = Scores(self._with_mean(svd.users[users]), svd.items[items]).checked()
        likes = Scores(with_rows(self.likes.users, users, patch.users), svd.items)
        return knowing(replace(self, svd=svd), likes=likes)

    def parts(self, data: Dataset, theta: np.ndarray, user: int, item: int) -> Parts:
        """At the optimum `p_i` is a sum over `i`'s ratings, which splits `q_a·p_i` among them."""
        svd, ratings = self.svd, data.ratings[[user]]
        rated, is_like = ratings.indices, ratings.data > 0
        surprises = is_like - sigmoid(svd.mean + svd.items[rated] @ svd.users[user])
        past = surprises * (svd.item_factors[rated] @ svd.item_factors[item]).astype(float)
        past *= (is_like | (not svd.priors.unrated)) / svd.priors.factors
        return Parts(
            constant=svd.mean + float(svd.user_bias[user]),
            popularity=float(svd.item_bias[item]),
            similar_users=float(svd.user_factors[user] @ svd.item_factors[item] - past.sum()),
            topics=svd.taste[user] * svd.theta[item],
            words=np.zeros(len(data.corpus.words)),
            past_ratings=past,
        )

    def likeness(self, theta: np.ndarray, item: int) -> np.ndarray:
        own = np.sqrt(theta[item])
        return by_rows(theta, lambda mixes: np.sqrt(mixes) @ own)

    def _with_mean(self, users: np.ndarray) -> np.ndarray:
        users = users.copy()
        users[:, 0] += self.svd.mean
        return users

    def _usable(self, ratings: sp.csr_array) -> sp.csr_array:
        """A model of likes alone cannot learn from a dislike that comes later."""
        return likes_of(ratings) if self.svd.priors.unrated else ratings
