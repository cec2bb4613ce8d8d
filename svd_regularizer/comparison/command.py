"""The `compare` command."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

_file = partial(Option, exists=True)
_say = partial(typer.echo, err=True)

EventWeightOptions = Annotated[
    list[str] | None,
    Option(metavar="KIND=WEIGHT", help="What a kind of event is worth, as in buy=5. Repeatable."),
]


def read_event_weights(options: list[str] | None) -> dict[str, float] | None:
    try:
        pairs = [option.rsplit("=", 1) for option in options or ()]
        return {kind: float(weight) for kind, weight in pairs} or None
    except ValueError as error:
        raise ValueError(
            f"Write --event-weight as KIND=WEIGHT, as in buy=5; got {options}."
        ) from error


def compare(
    data: Annotated[str | None, Option(help="A data set's name (citeulike-t) or folder.")] = None,
    items: Annotated[Path | None, _file(help="Items, as for fit.")] = None,
    ratings: Annotated[Path | None, _file(help="Ratings: user_id, item_id, maybe rating.")] = None,
    users: Annotated[Path | None, _file(help="Users: user_id and any attributes.")] = None,
    like_from: Annotated[float | None, Option(help="The lowest rating that is a like.")] = None,
    event_weight: EventWeightOptions = None,
    topics: Annotated[int | None, Option(min=1, help="The number of topics, if not 64.")] = None,
    model: Annotated[list[str] | None, Option(help="Run only this row. May be repeated.")] = None,
    bigartm: Annotated[bool, Option(help="Include the rows that run in BigARTM.")] = True,
    by_time: Annotated[bool, Option(help="Also split by time, given timestamps.")] = True,
    seeds: Annotated[int, Option(min=1, help="How many splits to draw.")] = 3,
    seed: Annotated[int, Option(min=0, help="The first seed.")] = 0,
    trials: Annotated[int, Option(min=1, help="Settings to try for each model.")] = 1,
    jobs: Annotated[int, Option(min=1, help="Fits to run at once, on a thread each.")] = 1,
    out: Annotated[Path, Option(file_okay=False, help="Folder for results.")] = Path("results"),
) -> None:
    """Compare SVD-ARTM, SVD-LDA and their baselines. With no data, use synthetic data.

    Finished fits are kept with the results, so a run that was stopped resumes.
    """
    from svd_regularizer.comparison.claims import claims_table
    from svd_regularizer.comparison.rows import choose_rows, has_bigartm, without_bigartm
    from svd_regularizer.comparison.sources import SYNTHETIC, load_source
    from svd_regularizer.io.output import write_csv

    source = load_source(data, items, ratings, users)
    if source.name == SYNTHETIC:
        _say("Using SYNTHETIC demo data. Pass --data, or --items and --ratings, to use real data.")
    if bigartm and not has_bigartm():
        _say("BigARTM is not installed, so SVD-ARTM runs on the Numba engine alone.")
    rows = choose_rows(model or None, source.topic_setting(topics))
    result = source.compare(
        rows if bigartm else without_bigartm(rows),
        out,
        jobs,
        like_from=like_from,
        event_weights=read_event_weights(event_weight),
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
    _say("\n\n".join([str(result), *result.verdict(), f"Open {out / 'report.html'}"]))
    write_csv(summary, sys.stdout)
