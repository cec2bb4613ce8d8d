"""The commands that measure models."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from svd_regularizer.cli.common import EncoderName, say
from svd_regularizer.cli.options import (
    ITEMS,
    RATINGS,
    ColumnNames,
    Encoding,
    EngineName,
    EventWeightOptions,
    LikeFrom,
    MethodName,
    StopWordsName,
    TopicCount,
    UsersFile,
    column_names,
    make_model,
    read_event_weights,
    read_files,
)

if TYPE_CHECKING:
    from svd_regularizer.comparison.outcome import Comparison

_MOST_ITEMS_FOR_ALL_ROWS = 1000

ListLength = Annotated[int, Option("--k", "-k", min=1, help="The length of a list.")]
Cut = Annotated[
    str, Option(help="The share of the ratings to train on, or the time at which a replay starts.")
]
SeedCount = Annotated[int, Option(min=1, help="How many splits to draw. Intervals need two.")]
FirstSeed = Annotated[int, Option(min=0, help="The first seed.")]
Jobs = Annotated[
    int | None, Option(min=1, help="Fits to run at once, on a thread each. By default, every CPU.")
]


def evaluate(
    items: Annotated[Path, ITEMS],
    ratings: Annotated[Path, RATINGS],
    users: UsersFile = None,
    like_from: LikeFrom = None,
    event_weight: EventWeightOptions = None,
    encoder: EncoderName = None,
    topics: TopicCount = 64,
    engine: EngineName = "numba",
    method: MethodName = "default",
    stop_words: StopWordsName = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    k: ListLength = 10,
    cut: Cut = "0.8",
    seeds: SeedCount = 3,
    seed: FirstSeed = 0,
) -> None:
    """Measure the model that fit would train, beside the baselines.

    Ratings with timestamps are replayed in time order, and others are split at random.
    """
    data = read_files(items, ratings, users, column_names(column), encoding)
    model = make_model(engine, event_weight, encoder, stop_words, encoding, n_topics=topics)
    model.set_params(method=method, like_from=like_from)

    from svd_regularizer.comparison import run

    options: dict[str, Any] = {
        "k": k,
        "cut": _read_cut(cut),
        "n_seeds": seeds,
        "random_state": seed,
    }
    _show(run.evaluate(model, *data, **options))


def compare(
    data: Annotated[str | None, Option(help="A data set's name (citeulike-t) or folder.")] = None,
    items: Annotated[Path | None, ITEMS] = None,
    ratings: Annotated[Path | None, RATINGS] = None,
    users: UsersFile = None,
    like_from: LikeFrom = None,
    event_weight: EventWeightOptions = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    topics: Annotated[int | None, Option(min=1, help="The number of topics, if not 64.")] = None,
    model: Annotated[list[str] | None, Option(help="Run only this row. May be repeated.")] = None,
    all_rows: Annotated[
        bool, Option("--all-rows", help="Run every row on every split, which is slow.")
    ] = False,
    bigartm: Annotated[bool, Option(help="Allow the rows that run in BigARTM.")] = True,
    by_time: Annotated[bool, Option(help="Also replay in time order, given timestamps.")] = True,
    k: ListLength = 50,
    cut: Cut = "0.8",
    seeds: SeedCount = 3,
    seed: FirstSeed = 0,
    trials: Annotated[int, Option(min=1, help="Settings to try for each model.")] = 1,
    jobs: Jobs = None,
    out: Annotated[Path, Option(file_okay=False, help="Folder for results.")] = Path("results"),
) -> None:
    """Compare SVD-ARTM, SVD-LDA and their baselines. With no data, use synthetic data.

    Finished fits are kept with the results, so a run that was stopped resumes.
    """
    from svd_regularizer.comparison import rows
    from svd_regularizer.comparison.claims import claims_table
    from svd_regularizer.comparison.sources import SYNTHETIC, load_source
    from svd_regularizer.io.output import write_csv

    reading = {"columns": column_names(column), "encoding": encoding}
    source = load_source(data, items, ratings, users, **reading)
    if source.name == SYNTHETIC:
        say("SYNTHETIC data, built to favour joint training. Pass --data for real data.")
    chosen = rows.choose_rows(model or None, source.topic_setting(topics))
    is_brief = not (model or all_rows)
    chosen = rows.with_fewer_replays(chosen) if is_brief else chosen
    if is_brief and len(source.items) > _MOST_ITEMS_FOR_ALL_ROWS:
        say("The slowest rows, BigARTM's among them, are left out. Pass --all-rows to run them.")
        chosen = rows.without_slow_repeats(chosen)
    elif bigartm and not rows.has_bigartm():
        say("BigARTM is not installed, so SVD-ARTM runs on the Numba engine alone.")
    result = source.compare(
        chosen if bigartm else rows.without_bigartm(chosen),
        out,
        jobs,
        like_from=like_from,
        event_weights=read_event_weights(event_weight),
        k=k,
        cut=_read_cut(cut),
        n_seeds=seeds,
        trials=trials,
        by_time=by_time,
        random_state=seed,
    )
    summary = result.summary()
    tables = {"comparison": result.table, "summary": summary, "differences": claims_table(result)}
    for name, table in tables.items():
        write_csv(table.assign(data=source.name), out / f"{name}.csv")
    result.plot().savefig(out / "comparison.png")
    result.report(out / "report.html")
    _show(result)
    say(f"Open {out / 'report.html'} for the intervals, the claims and the topics.")


def _read_cut(typed: str) -> float | str:
    with suppress(ValueError):
        return float(typed)
    return typed


def _show(result: "Comparison") -> None:
    """A person gets one screen, and a file or a pipe gets every figure as well."""
    from svd_regularizer.io.output import write_csv

    say(repr(result))
    if not sys.stdout.isatty():
        write_csv(result.summary(), sys.stdout)
