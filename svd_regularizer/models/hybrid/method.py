"""The default method's two halves: the pull between passes, and the model at the end."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from svd_regularizer.data.dataset import Dataset
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents
from svd_regularizer.models.hybrid.scoring import ScorerTraining
from svd_regularizer.models.hybrid.tastes import Pull, Tastes
from svd_regularizer.models.hybrid.word_topics import flattened
from svd_regularizer.models.model import Model
from svd_regularizer.models.settings import Settings, Tau

# τ="auto" rises from 0 to its full value as the evidence, a z-score, crosses this range.
_EVIDENCE_RANGE, _READINGS = (1.0, 2.5), 3
# A hard pull leads young topics to better optima, but if it lasts they grow alike. So it fades, to
# a strength that costs a few percent of perplexity at most.
_FIRST_TAU, _LASTING_TAU, _PASSES_TO_HALVE = 3.0, 0.12, 7
# Where topics explain less of the ratings than this, more of the pull is noise: it starts lower.
_WELL_EXPLAINED = 0.2
# A user's own regularizers settle what each topic is for in the first passes, and are left to it.
_PASSES_TO_SETTLE = 7
_PASSES_PER_PULL = 3
_SMOOTHING = 0.1
# Few iterations leave a text's topics spread out, which predicts better than their fixed point.
INFERENCE_ITERATIONS = 3


class HybridMethod:
    tastes_class = Tastes  # the comparison's control pulls by shuffled ratings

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

    def step(
        self, topics: Callable[[], Topics], *, is_regularized: bool = False
    ) -> np.ndarray | None:
        found = {}
        if self._passes_to_wait:
            self._passes_to_wait -= 1
        elif self._is_pull_due(is_regularized):
            self._multiplier = None  # its memory is needed
            theta = self._left_out(topics()).theta
            pull = self._tastes.pull(theta)
            if self._is_auto:
                self.tau = self._full_tau(pull, is_regularized) * self._belief(pull.evidence)
            self._multiplier = self._tastes.multiplier(pull, theta, self.tau) if self.tau else None
            self._passes_to_wait = _PASSES_PER_PULL - 1
            found = {"evidence": pull.evidence, "explained": pull.explained}
        self.history.append({"tau": self.tau, **found})
        return self._multiplier

    def finish(self, topics: Topics, *, is_last: bool = False) -> Model:
        theta, inference_phi = self._left_out(topics)
        topics = Topics(theta, topics.phi)

        def mixes() -> np.ndarray:
            pulled = self._pulled_mixes(theta)
            if is_last:
                for name in "_documents", "_tastes", "_multiplier":
                    vars(self).pop(name, None)
            return pulled

        inference = inference_phi, INFERENCE_ITERATIONS
        return self._scoring.model(topics, *inference, self.history, mixes)

    def _pulled_mixes(self, theta: np.ndarray) -> np.ndarray:
        """Return each item's topics as its text and its ratings have them together."""
        mixes = flattened(theta)
        if self._is_auto or self.tau:
            pull = self._tastes.pull(theta)
            strength = self._belief(pull.evidence) if self._is_auto else min(self.tau, 1)
            self._tastes.shift(mixes, pull, strength)
        return mixes

    def _left_out(self, topics: Topics) -> Topics:
        """Return topics from text alone, the same for an item in the corpus as for a new one."""
        return self._documents.infer_left_out(topics, _SMOOTHING, INFERENCE_ITERATIONS)

    def _is_pull_due(self, is_regularized: bool) -> bool:
        if self._is_auto:
            return not is_regularized or len(self.history) >= _PASSES_TO_SETTLE
        return self.tau > 0

    def _full_tau(self, pull: Pull, is_regularized: bool) -> float:
        """Return the automatic τ for the coming pass, should the evidence be beyond doubt."""
        if is_regularized:
            return _LASTING_TAU
        first_tau = _FIRST_TAU * np.clip(pull.explained / _WELL_EXPLAINED, 0, 1) ** 2
        return max(_LASTING_TAU, first_tau * 0.5 ** ((len(self.history) - 1) / _PASSES_TO_HALVE))

    def _belief(self, evidence: float) -> float:
        """Return the share of the pull to apply. Each pull shakes the next reading, so average."""
        earlier = [found["evidence"] for found in self.history if "evidence" in found]
        recent = np.mean([*earlier, evidence][-_READINGS:])
        return float(np.interp(recent, _EVIDENCE_RANGE, (0, 1)))

    @cached_property
    def _tastes(self) -> Tastes:
        # With the seed's own stream, it would hide the very items that a user's split held out.
        _, rng = np.random.default_rng(self._settings.random_state).spawn(2)
        data, factors = self._data, self._scoring.factors
        return self.tastes_class(data.corpus.counts, factors, data.ratings, self._is_pulled, rng)
