"""From a table of ratings to likes and dislikes."""

from numbers import Real

import numpy as np
import pandas as pd

from svd_regularizer.data.tables import check_complete, examples, find_columns


def parse_ratings(ratings: pd.DataFrame, like_from: float | None = None) -> pd.DataFrame:
    """Return `user_id`, `item_id`, a boolean `rating` and any `timestamp`, one row for each pair.

    Of a user's repeated ratings of an item the latest counts: by timestamp, or else by row.
    """
    table = find_columns(ratings, "ratings", ["user_id", "item_id"], ["rating", "timestamp"])
    if table.empty:
        raise ValueError("There are no ratings: the table is empty. Pass at least one like.")
    for column in ("user_id", "item_id", "rating"):
        if column in table:
            check_complete(table[column], "ratings")
    if "rating" in table:
        liked = _likes(table["rating"], like_from)
    elif like_from is None:
        liked = np.ones(len(table), bool)
    else:
        raise ValueError(
            f"like_from is {like_from!r}, but ratings has no rating column; its columns are "
            f"{examples(table.columns, 10)}. Rename the right one to rating, or drop like_from."
        )
    columns = [name for name in ("user_id", "item_id", "timestamp") if name in table]
    table = table[columns].assign(rating=liked).reset_index(drop=True)
    in_time_order = table
    if "timestamp" in table:
        table["timestamp"] = _times(table["timestamp"])
        in_time_order = table.sort_values("timestamp", kind="stable", na_position="first")
    outdated = in_time_order.duplicated(["user_id", "item_id"], keep="last").sort_index()
    return table[~outdated].reset_index(drop=True)


def _likes(values: pd.Series, like_from: float | None) -> np.ndarray:
    numbers = pd.to_numeric(values, errors="coerce").to_numpy(float, na_value=np.nan)
    if not np.isfinite(numbers).all():
        raise ValueError(
            f"ratings holds {examples(values[~np.isfinite(numbers)].unique())} in its rating "
            "column. A rating must be a finite number."
        )
    if like_from is not None:
        if not isinstance(like_from, Real) or not np.isfinite(like_from):
            raise ValueError(f"like_from must be a number; got {like_from!r}.")
        return numbers >= like_from
    if np.isin(numbers, (0, 1)).all() or np.isin(numbers, (-1, 1)).all():
        return numbers == 1
    raise ValueError(
        f"The ratings run from {numbers.min():g} to {numbers.max():g}, so it is not clear which "
        "are likes. Set like_from (--like-from on the command line) to the lowest rating that is "
        "a like, such as 4 for five stars."
    )


def _times(values: pd.Series) -> pd.Series:
    """Return timestamps as numbers or dates, which sort in time order as text does not."""
    if not pd.api.types.is_string_dtype(values):
        return values
    numbers = pd.to_numeric(values, errors="coerce")
    if numbers.count() == values.count():
        return numbers
    return pd.to_datetime(values, format="ISO8601", utc=True)
