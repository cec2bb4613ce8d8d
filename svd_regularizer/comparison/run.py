"""Running a grid of models, splits and seeds."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import scipy.sparse as sp
from joblib import Parallel, delayed

from lda_baseline.runtime.checks import check_positive_integers
from lda_baseline.runtime.progress import progress, without_progress
from svd_regularizer.comparison.cells import Cell, Outcome, Tables, run_cell
from svd_regularizer.comparison.metrics import LIST_LENGTH
from svd_regularizer.comparison.outcome import Comparison, Evaluation
from svd_regularizer.comparison.rows import baseline_rows, check_is_model, choose_rows
from svd_regularizer.comparison.splits import (
    CUT,
    AtRandom,
    ByTime,
    Splitter,
    TooFewRatings,
    ids_of,
    share_before,
)
from svd_regularizer.comparison.store import CellStore
from svd_regularizer.comparison.tuning import Tunable, copy_with, settings_of
from svd_regularizer.data.corpus import Items, as_corpus
from svd_regularizer.data.events import EventWeights
from svd_regularizer.data.ratings import check_has_likes, parse_ratings, ratings_from_matrix
from svd_regularizer.data.tables import in_pandas

_OWN_ROW = "Your model"

Plan = list[tuple[str, Cell]]  # each cell with its row's name


def compare(
    items: Items,
    ratings: pd.DataFrame,
    users: pd.DataFrame | None = None,
    *,
    models: Mapping[str, Any] | Iterable[str] | None = None,
    like_from: float | None = None,
    event_weights: EventWeights = None,
    k: int = LIST_LENGTH,
    cut: Any = CUT,
    n_seeds: int = 3,
    trials: int = 1,
    by_time: bool = True,
    cache: Path | str | None = None,
    n_jobs: int | None = None,
    name: str = "your data",
    random_state: int = 0,
    **settings: Any,
) -> Comparison:
    """Train SVD-ARTM, SVD-LDA and their baselines, and measure them on the same hidden ratings.

    Parameters
    ----------
    items, ratings, users, like_from, event_weights
        As for `SVDARTM`.
    models : list of names, or dict of models by name, optional
        Names choose among the rows of `case_study_models`. A model is any object with `fit`,
        `predict_proba` and `recommend`, or a `Tunable`.
    k : int
        The length of a list.
    cut : float or a time
        The share of the ratings to train on, or the time at which the replay starts.
    n_seeds : int
        How many splits to draw. The seeds count up from `random_state`, and seed the models too.
        An interval needs at least two, and more make it narrower.
    trials : int
        How many settings each tunable model tries, on validation data. At 1 nothing is tuned.
    by_time : bool
        Whether ratings with timestamps are also replayed in time order.
    cache : folder, optional
        Keeps finished cells, so that a stopped run resumes. Without it nothing is written.
    n_jobs : int, optional
        How many cells joblib runs at once. `joblib.parallel_config` chooses where.
    name : str
        What figures and the report call the data.
    random_state : int
        The first seed.
    **settings
        Settings of the standard rows, such as `n_topics`.
    """
    check_positive_integers(k=k, n_seeds=n_seeds, trials=trials)
    seeds, rows = _seeds(random_state, n_seeds), choose_rows(models, settings)
    tables = _parse(items, ratings, users, like_from, event_weights)
    share = share_before(cut, tables[1])
    replays = _replay_if_possible(tables, share, trials) if by_time else []
    plan = _plan(rows, [*replays, AtRandom(share)], seeds, trials, k)
    return Comparison.gather(_run(plan, tables, cache, n_jobs), name, tables[1], trials)


def evaluate(
    model: Any,
    items: Items,
    ratings: pd.DataFrame,
    users: pd.DataFrame | None = None,
    k: int = 10,
    *,
    cut: Any = CUT,
    n_seeds: int = 3,
    n_jobs: int | None = None,
    random_state: int = 0,
) -> Evaluation:
    """Measure one model beside the baselines, on ratings that it is not trained on.

    Ratings with timestamps are replayed in time order. Others are split at random.

    Parameters
    ----------
    model : an estimator, or any object with `fit`, `predict_proba` and `recommend`
        Copies of it are fitted. Its `like_from` and `event_weights` hold for the baselines too.
    items, ratings, users
        As for `SVDARTM.fit`.
    k, cut, n_seeds, n_jobs, random_state
        As for `compare`.
    """
    check_positive_integers(k=k, n_seeds=n_seeds)
    check_is_model(_OWN_ROW, model)
    given = settings_of(model)
    tables = _parse(items, ratings, users, given.get("like_from"), given.get("event_weights"))
    rows = {_OWN_ROW: Tunable.of(copy_with(model, like_from=None, event_weights=None))}
    share = share_before(cut, tables[1])
    splitters = _replay_if_possible(tables, share, trials=1) or [AtRandom(share)]
    plan = _plan(rows | baseline_rows(), splitters, _seeds(random_state, n_seeds), 1, k)
    return Evaluation.gather(_run(plan, tables, None, n_jobs), "your data", tables[1], 1)


def _seeds(first: int, n_seeds: int) -> range:
    if not isinstance(first, int) or first < 0:
        raise ValueError(f"random_state must be an integer from 0 up; got {first!r}.")
    return range(first, first + n_seeds)


def _parse(
    items: Items,
    ratings: pd.DataFrame,
    users: pd.DataFrame | None,
    like_from: float | None,
    event_weights: EventWeights,
) -> Tables:
    items = as_corpus(items) if sp.issparse(items) else in_pandas(items)
    if sp.issparse(ratings):
        ratings = ratings_from_matrix(ratings, ids_of(items))
    ratings = parse_ratings(ratings, like_from, event_weights)
    check_has_likes(ratings)
    return items, ratings, in_pandas(users)


def _replay_if_possible(tables: Tables, cut: float, trials: int) -> list[Splitter]:
    if "timestamp" not in tables[1]:
        return []
    replay = ByTime(cut)
    try:
        split = replay(*tables, 0)
        if trials > 1:
            replay(split.items, split.ratings, split.users, 0)
    except TooFewRatings as error:
        warnings.warn(f"The replay by time is left out. {error}", stacklevel=3)
        return []
    return [replay]


def _plan(
    rows: dict[str, Tunable], splitters: list[Splitter], seeds: range, trials: int, k: int
) -> Plan:
    """Seed by seed, so that the first cells give a fair guess of the time left."""
    plan = [
        (name, Cell(row.model, row.candidates(trials, seed), splitter, seed, k))
        for seed in seeds
        for name, row in rows.items()
        for splitter in splitters
        if isinstance(splitter, row.splitters)
    ]
    if not plan:
        raise ValueError(f"{', '.join(rows)} can run only on ratings with timestamps.")
    replayed = {name for name, cell in plan if isinstance(cell.splitter, ByTime)}
    if frozen := [name for name in replayed if not hasattr(rows[name].model, "add_ratings")]:
        warnings.warn(
            f"With no add_ratings, {', '.join(sorted(frozen))} will learn nothing in the replay, "
            "while other models do.",
            stacklevel=3,
        )
    return plan


def _run(
    plan: Plan, tables: Tables, cache: Path | str | None, n_jobs: int | None
) -> list[tuple[str, Cell, Outcome]]:
    """Only this process touches the cache, so a cluster's workers need no shared disk."""
    cells = [cell for _, cell in plan]
    store = None if cache is None else CellStore(cache, tables)
    done = {n: found for n, cell in enumerate(cells) if store and (found := store.load(cell))}
    waiting = [n for n in range(len(cells)) if n not in done]
    parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    finished = parallel(delayed(_run_numbered)(n, cells[n], tables) for n in waiting)
    for _, (n, outcome) in zip(progress(waiting, "Comparing", "fit"), finished, strict=True):
        done[n] = outcome
        if store:
            store.save(cells[n], outcome)
    return [(name, cell, done[n]) for n, (name, cell) in enumerate(plan)]


def _run_numbered(number: int, cell: Cell, tables: Tables) -> tuple[int, Outcome]:
    with without_progress():
        return number, run_cell(cell, tables)
