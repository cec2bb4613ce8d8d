"""An SVD's parameters as named rows of the model's tables."""

import numpy as np

from svd_regularizer.data.rows import Matrix, Rows
from svd_regularizer.svd.fold_in import Side


def read_side(rows: Rows, svd: str, topics: str | None = None) -> Side:
    """Return the users or items of the SVD of that name. `topics` names their `l` or `θ`."""
    biases = rows[f"{svd}_bias"]
    no_topics = np.zeros((len(biases), 0), np.float32)
    return Side(biases, rows[f"{svd}_factors"], rows[topics] if topics else no_topics)


def side_rows(side: Side, svd: str) -> dict[str, Matrix]:
    return {f"{svd}_bias": side.biases, f"{svd}_factors": side.factors}
