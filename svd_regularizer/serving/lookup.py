"""From the ids in a call to rows of one version of the model."""

from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.ids import KnownIds, first_ids, row_of, rows_of
from svd_regularizer.data.tables import as_index, examples, find_columns
from svd_regularizer.serving.live import LiveModel

_PLAIN_IDS = str, int, np.int64


def user_rows(model: LiveModel, user_ids: Any) -> np.ndarray:
    return _rows(model.user_ids, user_ids, "user", "their ratings or attributes (add_ratings")


def item_rows(model: LiveModel, item_ids: Any) -> np.ndarray:
    return _rows(model.item_ids, item_ids, "item", "their texts (add_items")


def pair_matrix(model: LiveModel, pairs: pd.DataFrame) -> sp.csr_array:
    pairs = find_columns(pairs, "exclude", ["user_id", "item_id"])
    cells = user_rows(model, pairs["user_id"]), item_rows(model, pairs["item_id"])
    return sp.csr_array((np.ones(len(pairs)), cells), (len(model.user_ids), len(model.item_ids)))


def _rows(known: KnownIds, ids: Any, kind: str, remedy: str) -> np.ndarray:
    if type(ids) is list and len(ids) == 1 and type(ids[0]) in _PLAIN_IDS:
        ids = ids[0]
    if type(ids) in _PLAIN_IDS and (row := row_of(known, ids)) >= 0:
        return np.array([row])  # far quicker than building an index of one
    ids = as_index(ids)
    rows = rows_of(known, ids)
    if (rows < 0).any():
        raise ValueError(
            f"Unknown {kind} id(s) {examples(ids[rows < 0].unique())}; known ones look like "
            f"{examples(first_ids(known))}. Check the spelling and type, or first add {remedy}, "
            "or the update command)."
        )
    return rows
