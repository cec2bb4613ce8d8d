"""What the commands share: opening a model, reading typed ids, and printing."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

ModelFile = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="A model that fit or save wrote.")
]
EncoderName = Annotated[
    str | None,
    typer.Option(help="A sentence-transformers model, by name or folder, to embed the texts."),
]


def load_model(path: Path) -> Any:
    from svd_regularizer.serving.recommender import load

    return load(path)


def load_encoder(name: str | None) -> Any:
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


def own_ids(typed: Any, known: "pd.Index") -> Any:
    """A model fitted in Python may have numbers for ids, and here everything arrives as text."""
    from svd_regularizer.data.tables import ids_like

    return None if typed is None else ids_like(typed, known)


def show(table: "pd.DataFrame") -> None:
    from svd_regularizer.io.output import as_aligned_text, write_csv

    if sys.stdout.isatty():
        typer.echo(as_aligned_text(table))
    else:
        write_csv(table.round(6), sys.stdout)


def say(message: str) -> None:
    typer.echo(message, err=True)
