"""The command line. Data goes to standard output, and progress to standard error."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _file(description: str) -> Any:
    return typer.Option(help=description, exists=True, dir_okay=False)


@app.callback()
def _about() -> None:
    """Recommend items with text: a topic model and a logistic SVD, trained together."""


@app.command()
def compare(
    items: Annotated[Path | None, _file("Items: item_id, text and optionally title.")] = None,
    ratings: Annotated[Path | None, _file("Ratings: user_id, item_id, optionally rating.")] = None,
    users: Annotated[Path | None, _file("Users: user_id and any attributes.")] = None,
    like_from: Annotated[float | None, typer.Option(help="The lowest rating to like.")] = None,
    topics: Annotated[int, typer.Option(min=1, help="The number of topics.")] = 64,
    seed: Annotated[int, typer.Option(min=0, help="Seeds the split and the models.")] = 0,
    out: Annotated[Path, typer.Option(file_okay=False, help="Folder for results.")] = Path(
        "results"
    ),
) -> None:
    """Compare SVD-ARTM, SVD-LDA and their baselines. With no files, use synthetic data."""
    import svd_regularizer
    from svd_regularizer.comparison.baselines import has_bigartm
    from svd_regularizer.data.files import read_items, read_ratings, read_table

    if items and ratings:
        data = read_items(items), read_ratings(ratings), read_table(users) if users else None
    elif items or ratings or users:
        raise ValueError("Pass both --items and --ratings, or no file to use synthetic data.")
    else:
        _say("Using SYNTHETIC demo data. Pass --items and --ratings to use your own.")
        data = svd_regularizer.demo_data(random_state=seed)
    if not has_bigartm():
        _say("BigARTM is not installed, so SVD-ARTM runs on the Numba engine alone.")
    out.mkdir(parents=True, exist_ok=True)
    result = svd_regularizer.compare(*data, like_from=like_from, n_topics=topics, random_state=seed)
    table = result.table.assign(data=str(items or "synthetic"))
    table.to_csv(out / "comparison.csv", index=False)
    _say(f"{result}\n\nWrote {out / 'comparison.csv'}")
    result.summary().to_csv(sys.stdout)


def _say(message: str) -> None:
    typer.echo(message, err=True)


def main() -> None:
    try:
        app()
    except (ValueError, OSError, ImportError) as error:
        _say(f"Error: {error}")
        sys.exit(1)
