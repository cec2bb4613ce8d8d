"""The options that describe data and a model, and what the commands make of them."""

from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from svd_regularizer.cli.common import load_encoder

ITEMS = typer.Option(
    exists=True,
    help="A table (CSV, Excel, Parquet or JSON) with item_id, text, and any of title, "
    "published, embedding and attributes; a Vowpal Wabbit, UCI or LDA-C file; or a folder of "
    "BigARTM batches.",
)
RATINGS = typer.Option(
    exists=True,
    help="A table with user_id, item_id and any of rating, timestamp, weight and event.",
)
UsersFile = Annotated[
    Path | None,
    typer.Option(exists=True, help="A table with user_id and any attributes."),
]
ColumnNames = Annotated[
    list[str] | None,
    typer.Option(
        metavar="STANDARD=YOURS",
        help="Name a column, as in item_id=isbn or item_id=2. YOURS= skips one. Repeatable.",
    ),
]
Encoding = Annotated[
    str | None, typer.Option(help="The files' encoding, such as cp1251, if it is not recognised.")
]
LikeFrom = Annotated[
    float | None, typer.Option(help="For a scale: the lowest rating that is a like.")
]
EventWeightOptions = Annotated[
    list[str] | None,
    typer.Option(
        metavar="KIND=WEIGHT", help="What a kind of event is worth, as in buy=5. Repeatable."
    ),
]
TopicCount = Annotated[int, typer.Option(min=1, help="The number of topics.")]
EngineName = Annotated[str, typer.Option(help="numba, bigartm, or gibbs for SVD-LDA.")]
MethodName = Annotated[str, typer.Option(help="default, or paper as published.")]
StopWordsName = Annotated[
    str | None,
    typer.Option(help="Words to ignore in place of English's: a language's name, or a file."),
]


def make_model(
    engine: str,
    event_weight: list[str] | None,
    encoder: str | None,
    stop_words: str | None,
    encoding: str | None,
    **settings: Any,
) -> Any:
    from svd_regularizer.estimators import SVDARTM, SVDLDA
    from svd_regularizer.io.lines import InputFile
    from svd_regularizer.models.settings import check_choice

    check_choice("engine", engine, ("numba", "bigartm", "gibbs"))
    if stop_words and Path(stop_words).exists() and not Path(stop_words).is_dir():
        settings["stop_words"] = " ".join(InputFile(stop_words, encoding).lines()).split()
    elif stop_words:
        settings["stop_words"] = stop_words
    model = SVDLDA(**settings) if engine == "gibbs" else SVDARTM(engine=engine, **settings)
    return model.set_params(
        event_weights=read_event_weights(event_weight), encoder=load_encoder(encoder)
    )


def read_event_weights(options: list[str] | None) -> dict[str, float] | None:
    try:
        pairs = [option.rsplit("=", 1) for option in options or ()]
        return {kind: float(weight) for kind, weight in pairs} or None
    except ValueError as error:
        raise ValueError(
            f"Write --event-weight as KIND=WEIGHT, as in buy=5; got {options}."
        ) from error


def column_names(options: list[str] | None) -> dict[str, str]:
    from svd_regularizer.data.tables import ID_COLUMNS, OTHER_COLUMNS

    known = list(chain(ID_COLUMNS["ratings"], *OTHER_COLUMNS.values()))
    parts = [option.partition("=") for option in options or ()]
    if not all(equals and (name in known or not yours) for name, equals, yours in parts):
        raise ValueError(
            f"Write --column as STANDARD=YOURS, with one of {', '.join(known)}; or as YOURS= to "
            "skip a column."
        )
    return {name: yours for name, _, yours in parts}


def read_files(
    items: Path | None,
    ratings: Path | None,
    users: Path | None,
    columns: dict[str, str],
    encoding: str | None,
    remembered: dict[str, str] | None = None,
) -> list[Any]:
    """A file is read with the `remembered` names too, unless it lacks those columns."""
    from svd_regularizer.io.files import read_items, read_ratings, read_users

    def read(reader: Callable[..., Any], path: Path) -> Any:
        if remembered:
            with suppress(ValueError):
                return reader(path, remembered | columns, encoding)
        return reader(path, columns, encoding)

    readers = (read_items, items), (read_ratings, ratings), (read_users, users)
    return [read(reader, path) if path else None for reader, path in readers]
