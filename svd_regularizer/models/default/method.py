"""The default method's two halves: the pull between passes, and the recommender at the end."""

from functools import cached_property

import numpy as np

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents
from svd_regularizer.models.default.factors import Factors
from svd_regularizer.models.default.features import FeatureScales, left_out_topics
from svd_regularizer.models.default.neighbours import find_neighbours, rare_word_index
from svd_regularizer.models.default.objectives import sample_likes, sample_lists
from svd_regularizer.models.default.scorer import DefaultScorer
from svd_regularizer.models.default.tastes import Tastes
from svd_regularizer.models.default.terms import prior_weights
from svd_regularizer.models.default.validation import validation_splits
from svd_regularizer.models.default.vectors import fit_vectors
from svd_regularizer.models.default.weighting import LIKE_SPREADS, LIST_SPREADS, fit_weights
from svd_regularizer.models.model import Model
from svd_regularizer.models.recommender import Recommender
from svd_regularizer.models.settings import Settings, Tau
from svd_regularizer.progress import progress

# τ="auto" rises from 0 to its largest value as the evidence, a z-score, crosses this range.
_LARGEST_AUTO_TAU, _EVIDENCE_RANGE = 3.0, (1.0, 2.5)
_READINGS, _PASSES_PER_PULL = 3, 2


class DefaultMethod:
    def __init__(self, data: Dataset, settings: Settings) -> None:
        self._data, self._settings = data, settings
        self._documents = Documents(data.corpus.counts)
        seeds = np.random.SeedSequence(settings.random_state).spawn(2)
        rng, self._final_seed = np.random.default_rng(seeds[0]), seeds[1]
        self._splits = validation_splits(data.ratings, rng)
        shown = self._splits[0].shown if self._splits else data.ratings
        self._factors = Factors.fit(shown, settings, rng)
        self.history: list[dict[str, float]] = []
        self._multiplier: np.ndarray | None = None
        self.set_tau(settings.tau)

    def set_tau(self, tau: Tau) -> None:
        self._is_auto, self.tau = tau == "auto", 0.0 if tau == "auto" else float(tau)
        self._passes_to_wait = 0 if self.history else 1  # random topics hold no taste
        self._multiplier = None

    def step(self, topics: Topics) -> np.ndarray | None:
        found = {}
        if self._passes_to_wait:
            self._passes_to_wait -= 1
        elif self._is_auto or self.tau:
            theta = left_out_topics(self._documents, topics).theta
            pull = self._tastes.pull(theta)
            if self._is_auto:
                self.tau = self._tau_for(pull.evidence)
            self._multiplier = self._tastes.multiplier(pull, theta, self.tau) if self.tau else None
            self._passes_to_wait = _PASSES_PER_PULL - 1
            found = {"evidence": pull.evidence, "explained": pull.explained}
        self.history.append({"tau": self.tau, **found})
        return self._multiplier

    def _tau_for(self, evidence: float) -> float:
        """Average the last few readings, as each pull shakes the next one."""
        earlier = [found["evidence"] for found in self.history if "evidence" in found]
        recent = np.mean([*earlier, evidence][-_READINGS:])
        return float(np.interp(recent, _EVIDENCE_RANGE, (0, _LARGEST_AUTO_TAU)))

    @cached_property
    def _tastes(self) -> Tastes:
        return Tastes(self._data.corpus.counts, self._factors, self._data.ratings)

    def recommender(self, topics: Topics) -> Recommender:
        data, settings = self._data, self._settings
        rng, counts = np.random.default_rng(self._final_seed), data.corpus.counts
        theta, left_out_phi = left_out_topics(self._documents, topics)
        scales = FeatureScales.learn(counts, theta, settings.word_term)
        features = scales.apply(counts, theta)
        index = rare_word_index(features.words)
        neighbours = find_neighbours(features.words, np.arange(len(theta)), index)

        likes, lists = prior_weights(self._factors.opinion is not None, settings.word_term)
        like_samples, list_samples = [], []
        for split in progress(self._splits, "Weighing the terms", "split"):
            is_first = split is self._splits[0]
            factors = self._factors if is_first else Factors.fit(split.shown, settings, rng)
            *_, vectors = fit_vectors(factors, features, neighbours, data.user_levels)
            like_samples.append(sample_likes(split, likes, vectors, rng))
            list_samples.append(sample_lists(split, lists, vectors, len(self._splits), rng))
        if self._splits:
            likes = fit_weights(likes, like_samples, LIKE_SPREADS)
            lists = fit_weights(lists, list_samples, LIST_SPREADS)

        factors = self._factors.refit(data.ratings)
        maps, pools, vectors = fit_vectors(factors, features, neighbours, data.user_levels)
        scorer = DefaultScorer(
            likes=likes.scores(vectors),
            lists=lists.scores(vectors),
            like_weights=likes,
            list_weights=lists,
            choice=factors.choice,
            opinion=factors.opinion,
            left_out_phi=left_out_phi,
            scales=scales,
            maps=maps,
            pools=pools,
            words=features.words,
            places=vectors.items["place"],
        )
        topics = Topics(theta, topics.phi)
        return Recommender(Model(data, topics, scorer, list(self.history)), settings.n_threads)
