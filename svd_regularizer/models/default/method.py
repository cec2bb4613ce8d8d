"""The default method's two halves: the pull between passes, and the recommender at the end."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.progress import progress
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.patched import knowing
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents
from svd_regularizer.limits import release_freed_memory
from svd_regularizer.models.default.factor_training import fit_factors, refit
from svd_regularizer.models.default.features import Features, FeatureScales
from svd_regularizer.models.default.left_out import left_out_topics
from svd_regularizer.models.default.neighbours import RareWords
from svd_regularizer.models.default.objectives import draw_samples
from svd_regularizer.models.default.scorer import DefaultScorer
from svd_regularizer.models.default.scoring import finished_scores
from svd_regularizer.models.default.tastes import Tastes
from svd_regularizer.models.default.terms import Weights, prior_weights
from svd_regularizer.models.default.validation import validation_splits
from svd_regularizer.models.default.vectors import VectorMaker
from svd_regularizer.models.default.weighting import LIKE_SPREADS, LIST_SPREADS, fit_weights
from svd_regularizer.models.model import Model
from svd_regularizer.models.settings import Settings, Tau
from svd_regularizer.serving.recommender import Recommender

# τ="auto" rises from 0 to its largest value as the evidence, a z-score, crosses this range.
_LARGEST_AUTO_TAU, _EVIDENCE_RANGE = 3.0, (1.0, 2.5)
_READINGS, _PASSES_PER_PULL = 3, 2


class DefaultMethod:
    def __init__(self, data: Dataset, settings: Settings, documents: Documents) -> None:
        self._data, self._settings, self._documents = data, settings, documents
        seeds = np.random.SeedSequence(settings.random_state).spawn(2)
        rng, self._final_seed = np.random.default_rng(seeds[0]), seeds[1]
        self._splits = validation_splits(data.ratings, settings.max_splits, rng)
        shown = self._splits[0].shown if self._splits else data.ratings
        self._factors = fit_factors(shown, settings, rng)
        self.history: list[dict[str, float]] = []
        self._multiplier: np.ndarray | None = None
        self.set_tau(settings.tau)

    def set_tau(self, tau: Tau) -> None:
        self._is_auto, self.tau = tau == "auto", 0.0 if tau == "auto" else float(tau)
        self._passes_to_wait = 0 if self.history else 1  # random topics hold no taste
        self._multiplier = None

    def step(self, topics: Callable[[], Topics]) -> np.ndarray | None:
        found = {}
        if self._passes_to_wait:
            self._passes_to_wait -= 1
        elif self._is_auto or self.tau:
            self._multiplier = None  # its memory is needed
            theta = left_out_topics(self._documents, topics()).theta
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

    def recommender(self, topics: Topics, *, is_last: bool = False) -> Recommender:
        data, settings = self._data, self._settings
        theta, left_out_phi = left_out_topics(self._documents, topics)
        topics = Topics(theta, topics.phi)
        if is_last:
            for name in "_documents", "_tastes", "_multiplier":
                vars(self).pop(name, None)
        scales = FeatureScales.learn(data.corpus.counts, theta, settings.word_term)
        features = scales.apply(data.corpus.counts, theta)
        texts = features, RareWords.of(features.words), data.user_levels
        likes, lists = self._weights(texts)
        factors = refit(self._factors, data.ratings)
        if is_last:
            del self._factors, self._splits

        maker = VectorMaker.fit(factors, *texts)
        release_freed_memory()  # the scores are the peak
        everyone = map(np.arange, data.ratings.shape)
        like_scores, list_scores = finished_scores(maker, likes, lists, *everyone)
        scorer = DefaultScorer(
            likes=like_scores,
            lists=list_scores,
            like_weights=likes,
            list_weights=lists,
            choice=factors.choice,
            opinion=factors.opinion,
            left_out_phi=left_out_phi,
            scales=scales,
            maps=maker.maps,
            pools=maker.pools,
            words=features.words,
            places=maker.places,
        )
        scorer = knowing(scorer, rare_words=maker.rare_words)
        return Recommender(Model(data, topics, scorer, list(self.history)), settings.n_threads)

    def _weights(self, texts: tuple[Features, RareWords, sp.csr_array]) -> tuple[Weights, Weights]:
        """Return the weights for probabilities and for lists, fitted on the validation splits."""
        settings, rng = self._settings, np.random.default_rng(self._final_seed)
        priors = prior_weights(self._factors.opinion is not None, settings.word_term)
        if not self._splits:
            return priors
        samples = []
        for split in progress(self._splits, "Weighing the terms", "split"):
            is_first = split is self._splits[0]
            factors = self._factors if is_first else fit_factors(split.shown, settings, rng)
            maker = VectorMaker.fit(factors, *texts)
            samples.append(draw_samples(split, *priors, maker, len(self._splits), rng))
        tasks = zip(priors, zip(*samples, strict=True), (LIKE_SPREADS, LIST_SPREADS), strict=True)
        likes, lists = (fit_weights(*task) for task in tasks)
        return likes, lists
