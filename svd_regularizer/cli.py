"""The command line. Data goes to standard output as CSV, and progress to standard error.

Each command imports what it needs, so that `--help` and `recommend` start quickly.
"""

import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from io import TextIOWrapper
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from svd_regularizer.comparison.command import EventWeightOptions, compare, read_event_weights

if TYPE_CHECKING:
    import pandas as pd

app = typer.Typer(
    help="Recommend items with text: a topic model and a logistic SVD, trained together.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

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
ModelFile = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="A model that fit or save wrote.")
]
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
EncoderName = Annotated[
    str | None,
    typer.Option(help="A sentence-transformers model, by name or folder, to embed the texts."),
]


@app.command()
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
    model.set_params(event_weights=read_event_weights(event_weight), encoder=_encoder(encoder))
    if stop_words and Path(stop_words).exists() and not Path(stop_words).is_dir():
        model.set_params(stop_words=" ".join(InputFile(stop_words, encoding).lines()).split())
    elif stop_words:
        model.set_params(stop_words=stop_words)
    live = model.fit(*data).model_
    model.model_ = replace(live, shared=replace(live.shared, file_columns=columns))
    _save(model, out)


@app.command()
def recommend(
    model: ModelFile,
    user: Annotated[list[str] | None, typer.Option(help="Repeatable. By default, all.")] = None,
    k: Annotated[int, typer.Option("-k", min=1, help="How many items for each user.")] = 10,
    among: Annotated[
        list[str] | None, typer.Option(help="Choose only from such items. Repeatable.")
    ] = None,
    exclude: Annotated[
        list[str] | None, typer.Option(help="Leave an item out. Repeatable.")
    ] = None,
) -> None:
    """List each user's best items that they have not rated."""
    loaded = _load(model)
    if user and len(user) == 1:  # then neither a compiler nor threads are worth loading
        loaded._is_one_off, loaded.n_threads = True, 1
    users = _own_ids(user, loaded.user_ids)
    _show(loaded.recommend(users, k, *(_own_ids(ids, loaded.item_ids) for ids in (among, exclude))))


@app.command()
def explain(
    model: ModelFile,
    user: Annotated[str, typer.Option(help="The user's id.")],
    item: Annotated[str | None, typer.Option(help="By default, the user's best item.")] = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many parts of a kind to name.")] = 5,
) -> None:
    """Split an item's score into past ratings, topics, words, attributes and popularity."""
    loaded = _load(model)
    (user_id,) = _own_ids([user], loaded.user_ids)
    item_ids = _own_ids([item], loaded.item_ids) if item else loaded.recommend([user_id], 1).item_id
    if not len(item_ids):
        raise ValueError(f"User {user!r} has rated every item. Choose one with --item.")
    parts = loaded.explain(user_id, item_ids[0], n)
    _say(f"Item {str(item_ids[0])!r} scores {parts['contribution'].sum():.3f} for user {user!r}:")
    _show(parts)


@app.command()
def topics(
    model: ModelFile,
    user: Annotated[str | None, typer.Option(help="Sort by this user's taste instead.")] = None,
    n: Annotated[int, typer.Option("-n", min=1, help="How many words for each topic.")] = 10,
) -> None:
    """List the topics by their likeliest words."""
    loaded = _load(model)
    words = loaded.top_words(n).groupby("topic")["word"].agg(", ".join).rename("words")
    if user is None:
        _show(words.reset_index())
    else:
        tastes = loaded.topic_tastes(*_own_ids([user], loaded.user_ids))
        _show(tastes.assign(words=tastes["topic"].map(words)))


@app.command()
def update(
    model: ModelFile,
    items: Annotated[Path | None, _ITEMS] = None,
    ratings: Annotated[Path | None, _RATINGS] = None,
    users: UsersFile = None,
    out: Annotated[Path | None, typer.Option(help="By default, replace the model file.")] = None,
    column: ColumnNames = None,
    encoding: Encoding = None,
    encoder: EncoderName = None,
) -> None:
    """Add new items, ratings or users to a model, with no refit."""
    if not (items or ratings or users):
        raise ValueError("There is nothing to add. Pass --items, --ratings or --users.")
    from svd_regularizer.io.atomic import turn_to_write

    _check_output(out or model)
    columns, text_encoder = _column_names(column), _encoder(encoder)
    with turn_to_write(out or model):  # from the load on, or another update could slip between
        loaded = _load(model)
        loaded.encoder, remembered = text_encoder, loaded.model_.shared.file_columns
        tables = _read_files(items, ratings, users, columns, encoding, remembered)
        new_items, new_ratings, new_users = (_with_own_ids(table, loaded) for table in tables)
        if items:
            loaded.add_items(new_items)
        if ratings or users:
            loaded.add_ratings(new_ratings, new_users)
        _save(loaded, out or model)


app.command()(compare)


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
            table[name] = _own_ids(table[name], known)
    if hasattr(table, "item_ids"):
        table.item_ids = _own_ids(table.item_ids, model.item_ids)
    return table


def _encoder(name: str | None) -> Any:
    if name is None:
        return None
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError as error:
        raise ImportError(
            "--encoder needs sentence-transformers. Install it, or the extra named encoder, "
            "or put the vectors in an embedding column."
        ) from error
    return SentenceTransformer(name)


def _check_output(path: Path) -> None:
    from svd_regularizer.io.atomic import check_writable
    from svd_regularizer.io.model_file import is_model_file

    check_writable(path)
    if path.exists() and path.stat().st_size and not is_model_file(path):
        raise FileExistsError(
            f"{path} exists and is not a model, so it is kept. Choose another name."
        )


def _load(path: Path) -> Any:
    from svd_regularizer.serving.recommender import load

    return load(path)


def _save(model: Any, path: Path) -> None:
    model.save(path)
    _say(f"Wrote {path}: {len(model.item_ids):,} items and {len(model.user_ids):,} users.")


def _own_ids(typed: Any, known: "pd.Index") -> Any:
    """A model fitted in Python may have numbers for ids, and here everything arrives as text."""
    from svd_regularizer.data.tables import ids_like

    return None if typed is None else ids_like(typed, known)


def _show(table: "pd.DataFrame") -> None:
    from svd_regularizer.io.output import as_aligned_text, write_csv

    if sys.stdout.isatty():
        typer.echo(as_aligned_text(table))
    else:
        write_csv(table.round(6), sys.stdout)


def _say(message: str) -> None:
    typer.echo(message, err=True)


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a file should not depend on the locale
    warnings.showwarning = lambda message, *_, **__: _say(f"Warning: {message}")
    try:
        app()
    except (ValueError, OSError, ImportError, MemoryError, FloatingPointError) as error:
        _say(f"Error: {str(error) or 'Out of memory. Use fewer topics or less data.'}")
        sys.exit(1)
