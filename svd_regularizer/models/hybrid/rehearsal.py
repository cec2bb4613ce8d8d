"""A trial model that meets a split's later ratings step by step, as a live one would."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import Events, History, Interactions
from svd_regularizer.data.rows import Matrix, Rows, Selection
from svd_regularizer.models.hybrid.validation import Split
from svd_regularizer.models.scorer import Scorer, needs_refit
from svd_regularizer.models.signal import Change


class _Log(NamedTuple):
    """All interactions, by user or by item, with the step at which each arrives."""

    interactions: Interactions
    steps: sp.csr_array

    def before(self, step: int, rows: np.ndarray) -> Interactions:
        return self.interactions.take(rows).keep(self.steps[rows].data < step)


@dataclass(frozen=True)
class Moment:
    """The trial model just before a step, and the events of that step."""

    events: Events
    items: Rows  # with the traits of this moment
    users: Rows
    clock: Clock
    log: _Log
    step: int

    def history(self, users: np.ndarray) -> History:
        own = Selection(self.users, users)
        return History.gather(self.log.before(self.step, users), own, self.items)


def rehearse(
    scorer: Scorer,
    items: dict[str, Matrix],
    users: dict[str, Matrix],
    interactions: Interactions,
    split: Split,
) -> Iterator[Moment]:
    """Yield the moment before each later step. The two tables are changed in place."""
    ratings = interactions.weights
    steps = sp.csr_array((split.steps, ratings.indices, ratings.indptr), ratings.shape)
    by_user, by_item = _Log(interactions, steps), _Log(interactions.transposed(), steps.T.tocsr())
    is_later = split.steps > 0
    later, later_steps = interactions.keep(is_later).events(), split.steps[is_later]

    def learn(events: Events, step: int) -> None:
        raters, (rated, added) = np.unique(events.users), events.by_item(ratings.shape[0])
        own = Selection(items, rated)
        _write(items, rated, scorer.record(own, Change.of_new(added), split.clocks[step]))
        history = History.gather(by_user.before(step + 1, raters), Selection(users, raters), items)
        _write(users, raters, scorer.fit_users(history))
        rated = rated[needs_refit(items["n_ratings"][rated], added.sizes)]
        history = History.gather(by_item.before(step + 1, rated), Selection(items, rated), users)
        _write(items, rated, scorer.fit_items(history))

    last = len(split.clocks) - 1
    for step in range(1, last + 1):
        events, clock = later.keep(later_steps == step), split.clocks[step - 1]
        yield Moment(events, {**items, **scorer.now(items, clock)}, users, clock, by_user, step)
        if step < last:
            learn(events, step)


def _write(table: dict[str, Matrix], rows: np.ndarray, values: Rows) -> None:
    for name, value in values.items():
        table[name][rows] = value
