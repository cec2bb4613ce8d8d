"""Reading items, ratings and users from files."""

from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import Corpus


def read_items(path: Path) -> pd.DataFrame | Corpus:
    """Read a CSV table, or LDA-C counts (`.dat`) with `vocabulary.dat` beside them."""
    if path.suffix != ".dat":
        return read_table(path)
    vocabulary = path.with_name("vocabulary.dat").read_text(encoding="utf-8").splitlines()
    lines = _counted_lines(path)
    pairs = np.array([pair.split(":") for line in lines for pair in line], float).reshape(-1, 2)
    rows = np.repeat(np.arange(len(lines)), [len(line) for line in lines])
    entries = pairs[:, 1], (rows, pairs[:, 0].astype(int))
    counts = sp.csr_array(entries, shape=(len(lines), len(vocabulary)))
    return Corpus(counts, vocabulary, [str(row) for row in range(len(lines))])


def read_ratings(path: Path) -> pd.DataFrame:
    """Read a CSV table, or one user's liked items on each line (`.dat`)."""
    if path.suffix != ".dat":
        return read_table(path)
    likes = [(str(user), item) for user, line in enumerate(_counted_lines(path)) for item in line]
    return pd.DataFrame(likes, columns=["user_id", "item_id"])


def read_table(path: Path) -> pd.DataFrame:
    """Read every cell as text, so that the id `007` is not `7`, and `NA` is an id."""
    return pd.read_csv(path, dtype=str, keep_default_na=False, na_values=[""])


def _counted_lines(path: Path) -> list[list[str]]:
    """Return the entries of lines that start with how many entries follow."""
    return [line.split()[1:] for line in path.read_text(encoding="utf-8").splitlines()]
