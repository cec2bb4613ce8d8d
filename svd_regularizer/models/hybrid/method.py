"""The default method's two halves: the pull between passes, and the model at the end."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents
from svd_regularizer.models.hybrid.scoring import ScorerTraining
from svd_regularizer.models.hybrid.tastes import Tastes
from svd_regularizer.models.model import Model
from svd_regularizer.models.settings import Settings, Tau
from svd_regularizer.svd.pull import mix_within

# τ="auto" rises from 0 to its largest value as the evidence, a z-score, crosses this range.
_LARGEST_AUTO_TAU, _EVIDENCE_RANGE = 3.0, (1.0, 2.5)
_READINGS, _PASSES_PER_PULL = 3, 2
_SMOOTHING = 0.1
# Few iterations leave a text's topics spread out, which predicts better than their fixed point.
INFERENCE_ITERATIONS = 3


class HybridMethod:
    def __init__(
        self, data: Dataset, settings: Settings, documents: Documents, is_pulled: np.ndarray | None
    ) -> None:
        self._is_pulled = is_pulled
        self._data, self._settings, self._documents = data, settings, documents
        self._scoring = ScorerTraining(data, settings)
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
            theta = self._left_out(topics()).theta
            pull = self._tastes.pull(theta)
            if self._is_auto:
                self.tau = self._tau_for(pull.evidence)
            self._multiplier = self._tastes.multiplier(pull, theta, self.tau) if self.tau else None
            if self._multiplier is not None and self._is_pulled is not None:
                mix = mix_within(theta, self._is_pulled)
                self._multiplier /= (mix * self._multiplier).sum(axis=1, keepdims=True).clip(1e-3)
                self._multiplier[:, ~self._is_pulled] = 1
            self._passes_to_wait = _PASSES_PER_PULL - 1
            found = {"evidence": pull.evidence, "explained": pull.explained}
        self.history.append({"tau": self.tau, **found})
        return self._multiplier

    def finish(self, topics: Topics, *, is_last: bool = False) -> Model:
        theta, inference_phi = self._left_out(topics)
        topics = Topics(theta, topics.phi)
        if is_last:
            for name in "_documents", "_tastes", "_multiplier":
                vars(self).pop(name, None)
        return self._scoring.model(topics, inference_phi, INFERENCE_ITERATIONS, self.history)

    def _left_out(self, topics: Topics) -> Topics:
        """Return topics from text alone, the same for an item in the corpus as for a new one."""
        return self._documents.infer_left_out(topics, _SMOOTHING, INFERENCE_ITERATIONS)

    def _tau_for(self, evidence: float) -> float:
        """Average the last few readings, as each pull shakes the next one."""
        earlier = [found["evidence"] for found in self.history if "evidence" in found]
        recent = np.mean([*earlier, evidence][-_READINGS:])
        return float(np.interp(recent, _EVIDENCE_RANGE, (0, _LARGEST_AUTO_TAU)))

    @cached_property
    def _tastes(self) -> Tastes:
        rng = np.random.default_rng(self._settings.random_state)
        return Tastes(self._data.corpus.counts, self._scoring.factors, self._data.ratings, rng)
