"""The method as published: the SVD is trained on the very `θ` that it pulls."""

from collections.abc import Callable

import numpy as np

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.report import column_uses
from svd_regularizer.data.tf_idf import idf
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import N_DOCUMENT_PASSES, infer_topics
from svd_regularizer.models.model import Model, Shared, check_finite, first_rows
from svd_regularizer.models.paper.signal import PaperSVD
from svd_regularizer.models.scorer import Scorer
from svd_regularizer.models.settings import Settings, Tau
from svd_regularizer.models.sides import side_rows
from svd_regularizer.svd.fold_in import FoldIn, Side
from svd_regularizer.svd.logistic import LogisticSVD
from svd_regularizer.svd.parameters import SVD, Priors
from svd_regularizer.svd.pull import em_multiplier, gibbs_multiplier, pull_per_token


class PaperMethod:
    def __init__(
        self,
        data: Dataset,
        n_topics: int,
        settings: Settings,
        *,
        sampled: bool,
        is_pulled: np.ndarray | None = None,
    ) -> None:
        self._data, self._settings, self._is_pulled = data, settings, is_pulled
        self._lengths = data.corpus.counts.sum(axis=1)
        self._to_multiplier = gibbs_multiplier if sampled else em_multiplier
        self.history: list[dict[str, float]] = []
        self.set_tau(settings.tau)
        self.svd = LogisticSVD.fresh(
            data.ratings,
            Priors.for_ratings(data.ratings).scaled(*map(float, settings.ridges)),
            n_factors=settings.factors_for(data.ratings),
            n_topics=n_topics,
            taste_groups=taste_groups(data, settings.taste),
            random_state=settings.random_state,
        )

    def set_tau(self, tau: Tau) -> None:
        # At 1, a rating weighs as much as a word: the paper's joint likelihood.
        self.tau = 1.0 if tau == "auto" else float(tau)

    def step(
        self, topics: Callable[[], Topics], *, is_regularized: bool = False
    ) -> np.ndarray | None:
        self.history.append({"tau": self.tau})
        if self.tau == 0:
            return None
        self.svd.theta[:] = theta = topics().theta
        self.svd.run_pass()
        self.history[-1]["objective"] = self.svd.objective()
        gradient = self.svd.topic_gradient()
        pull = pull_per_token(gradient, theta, self._lengths, self.tau, self._is_pulled)
        return self._to_multiplier(pull)

    def finish(self, topics: Topics, *, is_last: bool = False) -> Model:
        data, svd = self._data, self.svd if is_last else self.svd.copy()
        theta = topics.theta.copy()
        unrated = np.flatnonzero(~svd.is_rated)
        theta[unrated] = infer_topics(data.corpus.counts[unrated], topics.phi)
        svd.theta[:] = theta
        svd.run_until_settled()
        is_personal = self._settings.taste == "user" and theta.size > 0
        by_cluster = sum(svd.tastes[: -1 if is_personal else None], np.zeros_like(theta[:1]))
        return paper_model(
            data, Topics(theta, topics.phi), svd, by_cluster, is_personal, self.history
        )


def paper_model(
    data: Dataset,
    topics: Topics,
    svd: SVD,
    cluster_tastes: np.ndarray,
    has_own_tastes: bool,
    history: list[dict[str, float]],
) -> Model:
    signal = PaperSVD(FoldIn.of(svd), data.schema.clustering, cluster_tastes, has_own_tastes)
    items, users = first_rows(data, topics.theta)
    items |= side_rows(Side.of_items(svd), "paper")
    users |= signal.user_rows(Side.of_users(svd))
    check_finite(items, users)
    shared = Shared(
        schema=data.schema,
        vocabulary=data.corpus.as_one_text(),
        word_idf=idf(data.corpus.counts),
        phi=topics.phi,
        inference_phi=topics.phi,
        inference_iterations=N_DOCUMENT_PASSES,
        scorer=Scorer([signal]),
        history=list(history),
        columns=column_uses(data, "paper"),
    )
    return Model.fitted(shared, data, items, users)


def taste_groups(data: Dataset, taste: str) -> list[np.ndarray]:
    """Return the groupings whose vectors add up to `l_i`, each shrunk towards the one before."""
    n_users = len(data.user_ids)
    groups = [np.zeros(n_users, int)]
    if taste != "shared" and data.schema.clustering.attributes:
        groups.append(data.schema.clustering.assign(data.user_levels))
    elif taste == "cluster":
        raise ValueError('taste="cluster" needs a users table with attributes or a cluster column.')
    if taste == "user":
        groups.append(np.arange(n_users))
    return groups
