"""Training the default method's scorer: its signals on all ratings, its weights by validation."""

import numpy as np

from lda_baseline.runtime.progress import progress
from svd_regularizer.data.clock import Clock
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.interactions import Interactions
from svd_regularizer.data.report import column_uses
from svd_regularizer.data.rows import Matrix, Rows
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


class ScorerTraining:
    """The SVDs need no topics, so they are trained at once, and the pull can read them."""

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self._data, self._settings = data, settings
        first_seed, self._last_seed = np.random.SeedSequence(settings.random_state).spawn(2)
        rng = np.random.default_rng(first_seed)
        self._splits = validation_splits(data, settings.max_splits, rng)
        self._trial_factors = [fit_factors(self._shown(s), settings, rng) for s in self._splits]
        self.factors = fit_factors(data.interactions, settings, rng, *self._trial_factors[:1])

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
        trial_factors = self._trial_factors if is_last else list(self._trial_factors)
        lists, pairs = self._validate(items, users, trial_factors)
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

    def _shown(self, split: Split) -> Interactions:
        return self._data.interactions.keep(split.steps == 0)

    def _validate(
        self, items: Rows, users: Rows, trial_factors: list[Factors]
    ) -> tuple[list[Sample], list[Sample]]:
        """Return the samples for the lists' weights, and for the probabilities'."""
        data, rng = self._data, np.random.default_rng(self._last_seed)
        lists, pairs = list[Sample](), list[Sample]()
        for split in progress(self._splits, "Weighing the terms", "split"):
            own_items: dict[str, Matrix] = {**items, "born": split.born}
            own_users, shown = dict(users), self._shown(split)
            own_items["n_fitted"] = ratings_per_item(shown.weights)
            levels = data.schema.item_columns.attribute_of_level
            evidence = Evidence(
                shown, trial_factors.pop(0), own_items, own_users, data.clock, levels
            )
            scorer = _fit_signals(evidence, split.clocks[0])
            del evidence, shown
            n_moments = len(self._splits) * (len(split.clocks) - 1)
            n_lists, n_pairs = _MOST_LISTS // n_moments, _MOST_PAIRS // n_moments
            likes_only = self.factors.explicit is None
            for moment in rehearse(scorer, own_items, own_users, data.interactions, split):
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
