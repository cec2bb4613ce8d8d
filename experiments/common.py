"""The options, data and output that the experiments share."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from svd_regularizer.comparison.figures import new_figure, plain
from svd_regularizer.comparison.sources import Source, load_source
from svd_regularizer.io.output import write_csv

__all__ = ["load_data", "make_parser", "new_figure", "plain", "save"]


def make_parser(description: str | None) -> ArgumentParser:
    """Return a parser with the options for data and output, for an experiment to add its own."""
    parser = ArgumentParser(description=description)
    parser.add_argument("--data", help="a data set's name or folder; synthetic data by default")
    for name in ("items", "ratings", "users"):
        parser.add_argument(f"--{name}", type=Path, help=f"the {name} file")
    parser.add_argument("--like-from", type=float, help="the lowest rating that is a like")
    parser.add_argument("--out", type=Path, default=Path("results"), help="folder for results")
    return parser


def load_data(options: Namespace) -> Source:
    """Return the `name`, `items`, `ratings` and `users`. `like_from` is not yet applied."""
    try:
        source = load_source(options.data, options.items, options.ratings, options.users)
    except (ValueError, OSError) as error:
        sys.exit(f"Error: {error}")
    print(f"Using {source.name}.", file=sys.stderr)
    return source


def save(
    options: Namespace,
    name: str,
    table: pd.DataFrame,
    figure: Figure,
    shown: pd.DataFrame | None = None,
) -> None:
    """Write `name`.csv and `name`.png to the output folder, and print the table or `shown`."""
    options.out.mkdir(parents=True, exist_ok=True)
    write_csv(table, options.out / f"{name}.csv")
    figure.savefig(options.out / f"{name}.png")
    shown = table if shown is None else shown
    print(shown.to_string(index=False, float_format="{:.4g}".format), file=sys.stderr)
    print(f"Wrote {options.out / name}.csv and .png", file=sys.stderr)
