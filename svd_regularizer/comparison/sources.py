"""The data that a command or an experiment was asked to use."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from svd_regularizer.data.corpus import Items
from svd_regularizer.data.demo import demo_data
from svd_regularizer.data.files import read_items, read_ratings, read_table
from svd_regularizer.data.named import find_files

SYNTHETIC = "synthetic data"
# Small, so that a first run with every model and several seeds is quick.
_SYNTHETIC_SIZE = 600, 400


class Source(NamedTuple):
    name: str
    items: Items
    ratings: pd.DataFrame
    users: pd.DataFrame | None


def load_source(
    data: str | None, items: Path | None, ratings: Path | None, users: Path | None
) -> Source:
    """Read a named data set, a folder or single files. With none of them, make synthetic data."""
    if data and (items or ratings):
        raise ValueError("Pass either --data, or --items and --ratings, but not both.")
    if data:
        items, ratings, found_users = find_files(data)
        name, users = items.resolve().parent.name, users or found_users
    elif items and ratings:
        name = items.name
    elif items or ratings or users:
        raise ValueError("Pass both --items and --ratings, or no file to use synthetic data.")
    else:
        return Source(SYNTHETIC, *demo_data(*_SYNTHETIC_SIZE))
    attributes = read_table(users) if users else None
    return Source(name, read_items(items), read_ratings(ratings), attributes)
