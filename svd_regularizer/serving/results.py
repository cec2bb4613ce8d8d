"""The tables that calls return. A plain `pd.DataFrame(...)` takes a tenth of a list's time."""

from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.serving.grown_ids import indexed


def as_table(**columns: Any) -> pd.DataFrame:
    """Each column is an array or an index of ids, and is not copied."""
    table = pd.DataFrame(dict(enumerate(map(_values, columns.values()))), copy=False)
    table.columns = _header(*columns).view()
    return table


def _values(column: Any) -> Any:
    """An index of objects stays one, or pandas would look for another type in them."""
    if not isinstance(column, pd.Index) or column.dtype == object:
        return column
    return np.array(column) if isinstance(column.dtype, np.dtype) else column.array


@cache
def _header(*names: str) -> pd.Index:
    return indexed(pd.Index(names))
