"""Training the default method's scorer: its signals on all ratings, its weights by validation."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from lda_baseline.runtime.progress import progress
from lda_baseline.runtime.threads import map_tasks
from svd_regularizer.data.clock import Clock
from svd_regularizer.data.dataset import Dataset
from svd_regularizer.data.report import column_uses
from svd_regularizer.data.rows import Rows
from svd_regularizer.data.sparse import ratings_per_item
from svd_regularizer.data.tf_idf import idf
from svd_regularizer.engines.base import Topics
from svd_regularizer.limits import release_freed_memory
from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.hybrid.factors import Factors, fit_factors
from svd_regularizer.models.hybrid.features import Features
from svd_regularizer.models.hybrid.rare_words import RareWordColumns
from svd_regularizer.models.hybrid.rehearsal import rehearse
from svd_regularizer.models.hybrid.samples import Sample, list_samples, pair_samples
from svd_regularizer.models.hybrid.signals import SIGNALS
from svd_regularizer.models.hybrid.validation import Split, validation_splits
from svd_regularizer.models.hybrid.weighting import fit_weights
from svd_regularizer.models.hybrid.word_topics import WordTopics
from svd_regularizer.models.model import Model, Shared, check_finite, first_rows
from svd_regularizer.models.scorer import Scorer
from svd_regularizer.models.settings import Settings
from svd_regularizer.models.signal import Change, Signal

_MOST_LISTS, _MOST_PAIRS = 6400, 150_000  # enough for some hundred weights
_MOST_ROWS_HELD_TWICE = 500_000  # users and items, in the final SVDs and a trial's


class ScorerTraining:
    """The SVDs need no topics, so the pull can read them before the scorer exists."""

    def __init__(self, data: Dataset, settings: Settings) -> None:
        self._data, self._settings = data, settings

    @cached_property
    def factors(self) -> Factors:
        rng = np.random.default_rng(self._settings.random_state)
        return fit_factors(self._data.interactions, self._settings, rng)

    def model(
        self,
        topics: Topics,
        inference_phi: np.ndarray,
        inference_iterations: int,
        history: list[dict[str, float]],
        mixes: Callable[[], np.ndarray],
    ) -> Model:
        """The words' topics are learned from the items' `mixes`, which are then let go."""
        data = self._data
        items, users = first_rows(data, topics.theta)
        levels = data.schema.item_columns.attribute_of_level
        word_topics = WordTopics.fit(data.corpus.counts, mixes())
        features, blocks = Features.learn(items, levels, self._settings.word_term, word_topics)
        items |= blocks
        del word_topics, blocks
        if len(data.corpus) + len(data.user_ids) > _MOST_ROWS_HELD_TWICE:
            vars(self).pop("factors", None)  # they are trained again, to the same result
        lists, pairs = self._validate(items, users)
        release_freed_memory()

        evidence = Evidence(data.interactions, self.factors, items, users, data.clock, levels)
        scorer = _fit_signals(evidence, data.clock)
        check_finite(items, users)
        # In a random split a few hidden hits would make up the whole head, and sway the weights.
        weights = (
            fit_weights(scorer.lists, lists, data.clock.is_timed),
            fit_weights(scorer.likes, pairs),
        )
        del lists, pairs
        rare_words = RareWordColumns(features.word_idf)
        items |= rare_words.describe(items)
        shared = Shared(
            schema=data.schema,
            vocabulary=data.corpus.as_one_text(),
            word_idf=idf(data.corpus.counts),
            phi=topics.phi,
            inference_phi=inference_phi,
            inference_iterations=inference_iterations,
            scorer=Scorer([features, *scorer.signals, rare_words], weights),
            history=list(history),
            columns=column_uses(data, "default"),
        )
        return Model.fitted(shared, data, items, users)

    def _validate(self, items: Rows, users: Rows) -> tuple[list[Sample], list[Sample]]:
        """Return the samples for the lists' weights, and for the probabilities'."""
        (rng,) = np.random.default_rng(self._settings.random_state).spawn(1)
        splits = validation_splits(self._data, self._settings.max_splits, rng)
        tasks = zip(splits, rng.spawn(len(splits)), strict=True)
        found = map_tasks(lambda task: self._try(items, users, len(splits), *task), tasks)
        return [s for lists, _ in found for s in lists], [s for _, pairs in found for s in pairs]

    def _try(
        self, items: Rows, users: Rows, n_splits: int, split: Split, rng: np.random.Generator
    ) -> tuple[list[Sample], list[Sample]]:
        """Fit a trial model on what the split shows, and sample what it says about the rest."""
        data, shown = self._data, self._data.interactions.keep(split.steps == 0)
        items = {**items, "born": split.born, "n_fitted": ratings_per_item(shown.weights)}
        users, levels = dict(users), data.schema.item_columns.attribute_of_level
        factors = fit_factors(shown, self._settings, rng)
        scorer = _fit_signals(
            Evidence(shown, factors, items, users, data.clock, levels), split.clocks[0]
        )
        del shown
        n_steps, likes_only = len(split.clocks) - 1, factors.explicit is None
        n_lists, n_pairs = _MOST_LISTS // (n_steps * n_splits), _MOST_PAIRS // (n_steps * n_splits)
        moments = rehearse(scorer, items, users, data.interactions, split)
        lists, pairs = list[Sample](), list[Sample]()
        for _, moment in zip(progress(range(n_steps), "Replaying", "step"), moments, strict=True):
            lists += list_samples(moment, scorer.lists, split.log_exposure, n_lists, rng)
            pairs += pair_samples(moment, scorer.likes, n_pairs, likes_only, rng)
        return lists, pairs


def _fit_signals(evidence: Evidence, clock: Clock) -> Scorer:
    """Return a scorer with prior weights, and leave its rows in the evidence as of `clock`."""
    signals: list[Signal] = []
    for kind in SIGNALS:
        release_freed_memory()
        if (signal := kind.fit(evidence)) is not None:
            signals.append(signal)
    scorer, items = Scorer(signals), evidence.items
    items["n_ratings"] = np.zeros_like(items["n_fitted"])
    items |= scorer.record(items, Change.of_new(evidence.interactions.transposed()), clock)
    return scorer
