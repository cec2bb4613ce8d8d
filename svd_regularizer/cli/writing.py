"""The commands that read data files and write a model file."""

import dataclasses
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
    read_files,
)


def fit(
    items: Annotated[Path, ITEMS],
    ratings: Annotated[Path, RATINGS],
    out: Annotated[Path, typer.Option(help="The model file to write, such as model.npz.")],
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
    threads: Annotated[int | None, typer.Option(min=1, help="By default, every CPU.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same model.")] = 0,
) -> None:
    """Train a model on texts and ratings, and save it."""
    _check_output(out)
    columns = column_names(column)
    data = read_files(items, ratings, users, columns, encoding)
    model = make_model(engine, event_weight, encoder, stop_words, encoding, n_topics=topics)
    model.set_params(method=method, like_from=like_from, n_threads=threads, random_state=seed)
    live = model.fit(*data).model_
    shared = dataclasses.replace(live.shared, file_columns=columns)
    model.model_ = dataclasses.replace(live, shared=shared)
    _save(model, out)


def update(
    model: ModelFile,
    items: Annotated[Path | None, ITEMS] = None,
    ratings: Annotated[Path | None, RATINGS] = None,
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
    columns, text_encoder = column_names(column), load_encoder(encoder)
    with turn_to_write(out or model):  # from the load on, or another update could slip between
        loaded = load_model(model)
        loaded.encoder, remembered = text_encoder, loaded.model_.shared.file_columns
        tables = read_files(items, ratings, users, columns, encoding, remembered)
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
