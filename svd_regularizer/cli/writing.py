"""The commands that read data files and write a model file."""

import dataclasses
from collections.abc import Callable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Annotated, Any

import typer

from svd_regularizer.cli.common import (
    EncoderName,
    ModelFile,
    load_encoder,
    load_model,
    own_ids,
    say,
)
from svd_regularizer.comparison.command import EventWeightOptions, read_event_weights

_ITEMS = typer.Option(
    exists=True,
    help="A table (CSV, Excel, Parquet or JSON) with item_id, text, and any of title, "
    "published, embedding and attributes; a Vowpal Wabbit, UCI or LDA-C file; or a folder of "
    "BigARTM batches.",
)
_RATINGS = typer.Option(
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


def fit(
    items: Annotated[Path, _ITEMS],
    ratings: Annotated[Path, _RATINGS],
    out: Annotated[Path, typer.Option(help="The model file to write, such as model.npz.")],
    users: UsersFile = None,
    like_from: Annotated[
        float | None, typer.Option(help="For a scale: the lowest rating that is a like.")
    ] = None,
    event_weight: EventWeightOptions = None,
    encoder: EncoderName = None,
    topics: Annotated[int, typer.Option(min=1, help="The number of topics.")] = 64,
    engine: Annotated[str, typer.Option(help="numba, bigartm, or gibbs for SVD-LDA.")] = "numba",
    method: Annotated[str, typer.Option(help="default, or paper as published.")] = "default",
    stop_words: Annotated[
        str | None,
        typer.Option(help="Words to ignore in place of English's: a language's name, or a file."),
    ] = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    threads: Annotated[int | None, typer.Option(min=1, help="By default, every CPU.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")] = 0,
) -> None:
    """Train a model on texts and ratings, and save it."""
    from svd_regularizer.io.lines import InputFile
    from svd_regularizer.models.settings import check_choice

    _check_output(out)
    check_choice("engine", engine, ("numba", "bigartm", "gibbs"))
    columns = _column_names(column)
    data = _read_files(items, ratings, users, columns, encoding)

    from svd_regularizer.estimators import SVDARTM, SVDLDA

    model = SVDLDA() if engine == "gibbs" else SVDARTM(engine=engine)
    model.set_params(
        n_topics=topics, method=method, like_from=like_from, n_threads=threads, random_state=seed
    )
    model.set_params(event_weights=read_event_weights(event_weight), encoder=load_encoder(encoder))
    if stop_words and Path(stop_words).exists() and not Path(stop_words).is_dir():
        model.set_params(stop_words=" ".join(InputFile(stop_words, encoding).lines()).split())
    elif stop_words:
        model.set_params(stop_words=stop_words)
    live = model.fit(*data).model_
    shared = dataclasses.replace(live.shared, file_columns=columns)
    model.model_ = dataclasses.replace(live, shared=shared)
    _save(model, out)


def update(
    model: ModelFile,
    items: Annotated[Path | None, _ITEMS] = None,
    ratings: Annotated[Path | None, _RATINGS] = None,
    users: UsersFile = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Let --items correct the items that are known.")
    ] = False,
    remove_item: Annotated[
        list[str] | None,
        typer.Option(metavar="ITEM", help="Forget an item and its ratings. Repeatable."),
    ] = None,
    remove_user: Annotated[
        list[str] | None,
        typer.Option(metavar="USER", help="Forget a user and their ratings. Repeatable."),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="By default, replace the model file.")] = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    encoder: EncoderName = None,
) -> None:
    """Add, correct or remove items, ratings or users, with no refit."""
    if replace and not items:
        raise typer.BadParameter("--replace needs --items, with the items' new content.")
    if not (items or ratings or users or remove_item or remove_user):
        raise typer.BadParameter(
            "There is nothing to change. Pass --items, --ratings, --users, --remove-item or "
            "--remove-user."
        )
    from svd_regularizer.io.atomic import turn_to_write

    _check_output(out or model)
    columns, text_encoder = _column_names(column), load_encoder(encoder)
    with turn_to_write(out or model):  # from the load on, or another update could slip between
        loaded = load_model(model)
        loaded.encoder, remembered = text_encoder, loaded.model_.shared.file_columns
        tables = _read_files(items, ratings, users, columns, encoding, remembered)
        new_items, new_ratings, new_users = (_with_own_ids(table, loaded) for table in tables)
        if items:
            loaded.add_items(new_items, replace)
        if ratings or users:
            loaded.add_ratings(new_ratings, new_users)
        # Removals come last, so that a row in the files cannot undo one.
        if remove_item:
            loaded.remove_items(own_ids(remove_item, loaded.item_ids))
        if remove_user:
            loaded.remove_users(own_ids(remove_user, loaded.user_ids))
        _save(loaded, out or model)


def _column_names(options: list[str] | None) -> dict[str, str]:
    from svd_regularizer.data.tables import ID_COLUMNS, OTHER_COLUMNS

    known = list(chain(ID_COLUMNS["ratings"], *OTHER_COLUMNS.values()))
    parts = [option.partition("=") for option in options or ()]
    if not all(equals and (name in known or not yours) for name, equals, yours in parts):
        raise ValueError(
            f"Write --column as STANDARD=YOURS, with one of {', '.join(known)}; or as YOURS= to "
            "skip a column."
        )
    return {name: yours for name, _, yours in parts}


def _read_files(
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


def _with_own_ids(table: Any, model: Any) -> Any:
    for name, known in ("user_id", model.user_ids), ("item_id", model.item_ids):
        if name in getattr(table, "columns", ()):
            table[name] = own_ids(table[name], known)
    if hasattr(table, "item_ids"):
        table.item_ids = own_ids(table.item_ids, model.item_ids)
    return table


def _check_output(path: Path) -> None:
    from svd_regularizer.io.atomic import check_writable
    from svd_regularizer.io.model_file import is_model_file

    check_writable(path)
    if path.exists() and path.stat().st_size and not is_model_file(path):
        raise FileExistsError(
            f"{path} exists and is not a model, so it is kept. Choose another name."
        )


def _save(model: Any, path: Path) -> None:
    model.save(path)
    say(f"Wrote {path}: {len(model.item_ids):,} items and {len(model.user_ids):,} users.")
