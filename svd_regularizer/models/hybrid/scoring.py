"""Training the default method's scorer: its signals on all ratings, its weights by validation."""

from typing import NamedTuple

import numpy as np

from lda_baseline.runtime.progress import progress
from lda_baseline.runtime.threads import map_tasks
from svd_regularizer.data.clock import Clock
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.report import column_uses
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.sparse import ratings_per_item
from svd_regularizer.engines.base import Topics
from svd_regularizer.limits import release_freed_memory
from svd_regularizer.models.hybrid.evidence import Evidence, Factors
from svd_regularizer.models.hybrid.factors import fit_factors
from svd_regularizer.models.hybrid.features import Features
from svd_regularizer.models.hybrid.rehearsal import rehearse
from svd_regularizer.models.hybrid.samples import Sample, list_samples, pair_samples
from svd_regularizer.models.hybrid.signals import SIGNALS
from svd_regularizer.models.hybrid.validation import Split, validation_splits
from svd_regularizer.models.hybrid.weighting import fit_weights
from svd_regularizer.models.model import Model, Shared, check_finite, first_rows
from svd_regularizer.models.scorer import Scorer
from svd_regularizer.models.settings import Settings
from svd_regularizer.models.signal import Change

_MOST_LISTS, _MOST_PAIRS = 6400, 150_000  # enough for some hundred weights


class _Trial(NamedTuple):
    split: Split
    factors: Factors  # fitted on what the split shows
    seed: int


class ScorerTraining:
    """The SVDs need no topics, so they are trained at once, and the pull can read them."""

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self._data, self._settings = data, settings
        rng = np.random.default_rng(settings.random_state)
        splits = validation_splits(data, settings.max_splits, rng)

        def trial(task: tuple[Split, int]) -> _Trial:
            split, seed = task
            shown = data.interactions.keep(split.steps == 0)
            return _Trial(split, fit_factors(shown, settings, np.random.default_rng(seed)), seed)

        seeds = rng.integers(2**32, size=len(splits)).tolist()
        self._trials = map_tasks(trial, zip(splits, seeds, strict=True))
        start = self._trials[0].factors if splits else None
        self.factors = fit_factors(data.interactions, settings, rng, start)

    def model(
        self,
        topics: Topics,
        inference_phi: np.ndarray,
        inference_iterations: int,
        history: list[dict[str, float]],
        is_last: bool,
    ) -> Model:
        """With `is_last`, the trial SVDs are given up as soon as they have served."""
        data = self._data
        items, users = first_rows(data, topics.theta)
        levels = data.schema.item_columns.attribute_of_level
        features = Features.learn(items, levels, self._settings.word_term)
        items |= features.describe(items)
        samples = map_tasks(lambda trial: self._samples(items, users, trial), self._trials)
        lists, pairs = ([one for found in samples for one in found[kind]] for kind in range(2))
        if is_last:
            self._trials = []
        release_freed_memory()

        evidence = Evidence(data.interactions, self.factors, items, users, data.clock, levels)
        scorer = _fit_signals(evidence, data.clock)
        check_finite(items, users)
        weights = fit_weights(scorer.lists, lists), fit_weights(scorer.likes, pairs)
        shared = Shared(
            schema=data.schema,
            vocabulary=data.corpus.as_one_text(),
            phi=topics.phi,
            inference_phi=inference_phi,
            inference_iterations=inference_iterations,
            scorer=Scorer([features, *scorer.signals], *weights),
            history=list(history),
            columns=column_uses(data, "default"),
        )
        return Model(shared, data.corpus.item_ids, data.user_ids, items, users, data.clock)

    def _samples(
        self, items: Rows, users: Rows, trial: _Trial
    ) -> tuple[list[Sample], list[Sample]]:
        """Return one split's samples for the lists' weights, and for the probabilities'."""
        data, split, rng = self._data, trial.split, np.random.default_rng(trial.seed)
        shown = data.interactions.keep(split.steps == 0)
        items = {**items, "born": split.born, "n_fitted": ratings_per_item(shown.weights)}
        users, levels = dict(users), data.schema.item_columns.attribute_of_level
        evidence = Evidence(shown, trial.factors, items, users, data.clock, levels)
        scorer = _fit_signals(evidence, split.clocks[0])
        del evidence, shown
        n_steps, likes_only = len(split.clocks) - 1, self.factors.explicit is None
        n_lists, n_pairs = (
            most // (n_steps * len(self._trials)) for most in (_MOST_LISTS, _MOST_PAIRS)
        )
        moments = rehearse(scorer, items, users, data.interactions, split)
        lists, pairs = list[Sample](), list[Sample]()
        for _, moment in zip(progress(range(n_steps), "Replaying", "step"), moments, strict=True):
            lists += list_samples(moment, scorer.lists, split.log_exposure, n_lists, rng)
            pairs += pair_samples(moment, scorer.likes, n_pairs, likes_only, rng)
        return lists, pairs


def _fit_signals(evidence: Evidence, clock: Clock) -> Scorer:
    """Return a scorer with prior weights, and leave its rows in the evidence as of `clock`."""
    signals = [signal for kind in SIGNALS if (signal := kind.fit(evidence)) is not None]
    scorer, items = Scorer.with_priors(list(signals)), evidence.items
    items["n_ratings"] = np.zeros_like(items["n_fitted"])
    items |= scorer.record(items, Change.of_new(evidence.interactions.transposed()), clock)
    return scorer
