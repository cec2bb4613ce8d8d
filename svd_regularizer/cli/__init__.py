"""The command line. Data goes to standard output as CSV, and progress to standard error.

Each command imports what it needs, so that `--help` and `recommend` start quickly.
"""

import sys
import warnings
from io import TextIOWrapper

import typer

from svd_regularizer.cli.common import say
from svd_regularizer.cli.comparing import compare, evaluate
from svd_regularizer.cli.reading import explain, recommend, search, similar, topics
from svd_regularizer.cli.writing import fit, update

app = typer.Typer(
    help="Recommend items with text: a topic model and a logistic SVD, trained together.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for command in fit, recommend, search, similar, explain, topics, update, evaluate, compare:
    app.command()(command)


def main() -> None:
    if isinstance(sys.stdout, TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8")  # a file should not depend on the locale
    warnings.showwarning = lambda message, *_, **__: say(f"Warning: {message}")
    try:
        app()
    except (ValueError, OSError, ImportError, MemoryError, FloatingPointError) as error:
        say(f"Error: {str(error) or 'Out of memory. Use fewer topics or less data.'}")
        sys.exit(1)
