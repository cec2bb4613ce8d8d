"""Running a grid of models, splits and seeds."""

import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
from joblib import Parallel, delayed

from lda_baseline.runtime.checks import check_positive_integers
from lda_baseline.runtime.progress import progress
from svd_regularizer.comparison.cells import Cell, Outcome, Tables, run_cell
from svd_regularizer.comparison.outcome import Comparison
from svd_regularizer.comparison.rows import choose_rows
from svd_regularizer.comparison.splits import (
    Splitter,
    TooFewRatings,
    split_at_random,
    split_by_time,
)
from svd_regularizer.comparison.store import CellStore
from svd_regularizer.data.corpus import Items
from svd_regularizer.data.events import EventWeights
from svd_regularizer.data.ratings import check_has_likes, parse_ratings
from svd_regularizer.data.tables import in_pandas


def compare(
    items: Items,
    ratings: pd.DataFrame,
    users: pd.DataFrame | None = None,
    *,
    models: Mapping[str, Any] | Iterable[str] | None = None,
    like_from: float | None = None,
    event_weights: EventWeights = None,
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
    n_seeds : int
        How many splits to draw. The seeds count up from `random_state`, and seed the models too.
    trials : int
        How many settings each tunable model tries, on validation data. At 1 nothing is tuned.
    by_time : bool
        Whether ratings with timestamps are also split by time, which doubles the fits.
    cache : folder, optional
        Keeps finished cells, so that a stopped run resumes. Without it nothing is written.
    n_jobs : int, optional
        How many cells joblib runs at once. `joblib.parallel_config` chooses where.
    name : str
        What figures and the report call the data.
    **settings
        Settings of the standard rows, such as `n_topics`.
    """
    check_positive_integers(n_seeds=n_seeds, trials=trials)
    if not isinstance(random_state, int) or random_state < 0:
        raise ValueError(f"random_state must be an integer from 0 up; got {random_state!r}.")
    rows = choose_rows(models, settings)
    tables = in_pandas(items), parse_ratings(ratings, like_from, event_weights), in_pandas(users)
    check_has_likes(tables[1])
    splitters: list[Splitter] = [split_at_random]
    if by_time and "timestamp" in tables[1] and _splits_by_time(tables, trials):
        splitters.append(split_by_time)
    planned = [
        (model, Cell(row.model, row.candidates(trials, seed), splitter, seed))
        for splitter in splitters
        for seed in range(random_state, random_state + n_seeds)
        for model, row in rows.items()
    ]
    outcomes = _run_cells([cell for _, cell in planned], tables, cache, n_jobs)
    found = [(*plan, outcome) for plan, outcome in zip(planned, outcomes, strict=True)]
    return Comparison.gather(found, name, tables[1], trials)


def _splits_by_time(tables: Tables, trials: int) -> bool:
    try:
        split = split_by_time(*tables, 0)
        if trials > 1:
            split_by_time(split.items, split.ratings, split.users, 0)
    except TooFewRatings as error:
        warnings.warn(f"The split by time is left out. {error}", stacklevel=3)
        return False
    return True


def _run_cells(
    cells: list[Cell], tables: Tables, cache: Path | str | None, n_jobs: int | None
) -> list[Outcome]:
    """Only this process touches the cache, so a cluster's workers need no shared disk."""
    store = None if cache is None else CellStore(cache, tables)
    done = {n: found for n, cell in enumerate(cells) if store and (found := store.load(cell))}
    waiting = [n for n in range(len(cells)) if n not in done]
    parallel = Parallel(n_jobs, return_as="generator_unordered", batch_size=1, max_nbytes=None)
    finished = parallel(delayed(_run_numbered)(n, cells[n], tables) for n in waiting)
    for _, (n, outcome) in zip(progress(waiting, "Comparing", "fit"), finished, strict=True):
        done[n] = outcome
        if store:
            store.save(cells[n], outcome)
    return [done[n] for n in range(len(cells))]


def _run_numbered(number: int, cell: Cell, tables: Tables) -> tuple[int, Outcome]:
    return number, run_cell(cell, tables)
