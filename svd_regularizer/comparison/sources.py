"""The data that a command or an experiment was asked to use."""

from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from lda_baseline.runtime.compiled import thread_count
from svd_regularizer.comparison.outcome import Comparison
from svd_regularizer.comparison.run import compare
from svd_regularizer.comparison.tuning import Tunable
from svd_regularizer.data.corpus import Items
from svd_regularizer.data.demo import demo_data
from svd_regularizer.io.files import read_items, read_ratings, read_users
from svd_regularizer.io.named import find_files

SYNTHETIC = "synthetic data"
# Small, so that a first run with every model and several seeds is quick.
_SYNTHETIC_SIZE = 400, 300
_SYNTHETIC_TOPICS = 8  # fewer than the themes, as on real data


class Source(NamedTuple):
    name: str
    items: Items
    ratings: pd.DataFrame
    users: pd.DataFrame | None

    def topic_setting(self, n_topics: int | None) -> dict[str, Any]:
        """Return `n_topics` as a setting if it is given, or if the data is synthetic."""
        n_topics = n_topics or (_SYNTHETIC_TOPICS if self.name == SYNTHETIC else None)
        return {"n_topics": n_topics} if n_topics else {}

    def compare(
        self, rows: dict[str, Tunable], out: Path, jobs: int | None, **options: Any
    ) -> Comparison:
        """Run `compare`, with the cells that all commands share in the folder `out`."""
        jobs = thread_count(jobs)
        if jobs > 1:
            rows = {name: row.fixing(n_threads=1) for name, row in rows.items()}
        options |= {"models": rows, "cache": out / "cells", "n_jobs": jobs, "name": self.name}
        return compare(self.items, self.ratings, self.users, **options)


def load_source(
    data: str | None,
    items: Path | None,
    ratings: Path | None,
    users: Path | None,
    **reading: Any,
) -> Source:
    """Read a named data set, a folder or single files. With none of them, make synthetic data.

    `reading` holds the readers' `columns` and `encoding`.
    """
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
    attributes = read_users(users, **reading) if users else None
    return Source(name, read_items(items, **reading), read_ratings(ratings, **reading), attributes)
