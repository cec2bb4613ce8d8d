"""Our table reader beside `pandas.read_csv`, with every column read as text by both."""

import csv
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.timing import Figures, table_of, take_turns
from svd_regularizer import read_items, read_ratings

N_RATINGS, N_ITEMS = 1_000_000, 50_000


def compare_reading(n_rounds: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    ratings = pd.DataFrame(
        {
            "user_id": rng.integers(50_000, size=N_RATINGS),
            "item_id": rng.integers(N_ITEMS, size=N_RATINGS),
            "rating": rng.integers(1, 6, N_RATINGS),
            "timestamp": rng.integers(10**9, 2 * 10**9, N_RATINGS),
        }
    )
    texts = [f"Text {n}, which is short. " * 8 for n in range(N_ITEMS)]
    texts[0] = "A whole book, in one cell. " * 100_000
    items = pd.DataFrame({"item_id": range(N_ITEMS), "text": texts})
    cases = {
        "ratings": (read_ratings, ratings, csv.QUOTE_MINIMAL),
        "ratings, every cell quoted": (read_ratings, ratings, csv.QUOTE_ALL),
        "items, a long text first": (read_items, items, csv.QUOTE_MINIMAL),
    }
    rows: dict[str, Figures] = {}
    with TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, (read, table, quoting) in cases.items():
            table.to_csv(path, index=False, quoting=quoting)
            work = {"ours": partial(read, path), "pandas": partial(pd.read_csv, path, dtype=str)}
            seconds = take_turns(work, n_rounds)
            rows[name] = {
                "MB": path.stat().st_size / 1e6,
                "ours, s": seconds["ours"],
                "pandas, s": seconds["pandas"],
                "ratio": seconds["ours"] / seconds["pandas"],
            }
    return table_of(rows)
