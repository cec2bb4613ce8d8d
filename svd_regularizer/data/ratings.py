"""From a table of ratings to likes and dislikes."""

from numbers import Real

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.tables import (
    check_complete,
    examples,
    find_columns,
    first_place,
    how_to_name,
)
from svd_regularizer.data.values import to_numbers, to_times

_PAIR = ["user_id", "item_id"]
_LIKES = "like liked likes true yes y up thumbsup positive 👍"
_DISLIKES = "dislike disliked dislikes false no n down thumbsdown negative 👎"
_WORDS = dict.fromkeys(_LIKES.split(), 1.0) | dict.fromkeys(_DISLIKES.split(), 0.0)
_MOST_STEPS_IN_A_SCALE = 21


def parse_ratings(
    ratings: pd.DataFrame, like_from: float | None = None, *, needs_scale: bool = True
) -> pd.DataFrame:
    """Return `user_id`, `item_id`, a boolean `rating` and any `timestamp`, one row for each pair.

    Of a user's repeated ratings of an item the latest counts: by timestamp, or else by row.
    Unless `needs_scale` is off, `like_from` without a rating column is taken for a mistake.
    """
    table = find_columns(ratings, "ratings", _PAIR, ["rating", "timestamp"])
    if table.empty:
        raise ValueError("There are no ratings: the table is empty. Pass at least one like.")
    for column in (*_PAIR, "rating"):
        if column in table:
            check_complete(table[column], "ratings")
    if "rating" in table:
        liked = _likes(table["rating"], like_from)
    else:
        _check_holds_likes_alone(table, like_from if needs_scale else None)
        liked = np.ones(len(table), bool)
    parsed = table[_PAIR].assign(rating=liked).reset_index(drop=True)
    in_time_order = parsed
    if "timestamp" in table:
        try:
            parsed["timestamp"] = to_times(table["timestamp"]).array
            in_time_order = parsed.sort_values("timestamp", kind="stable", na_position="first")
        except ValueError:  # it matters only if times must settle which rating stands
            if parsed.drop_duplicates().duplicated(_PAIR).any():
                raise
    outdated = in_time_order.duplicated(_PAIR, keep="last").sort_index()
    return parsed[~outdated].reset_index(drop=True)


def no_ratings() -> pd.DataFrame:
    return pd.DataFrame({"user_id": [], "item_id": [], "rating": np.zeros(0, bool)})


def ratings_from_matrix(matrix: sp.sparray, item_ids: pd.Index) -> pd.DataFrame:
    """Return a users × items matrix as a table. Users are row numbers, and a zero is unrated."""
    if matrix.shape[1] != len(item_ids):
        raise ValueError(
            f"The ratings matrix is {matrix.shape}, but there are {len(item_ids)} items. "
            "Pass one row for each user and one column for each item."
        )
    users, items, values = sp.find(matrix)
    return pd.DataFrame(
        {"user_id": users.astype(int), "item_id": item_ids[items], "rating": values}
    )


def _read_values(values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each rating as a number and as a like or dislike word, with NaN where it is not."""
    codes, distinct = pd.factorize(values)
    spelled = pd.Series(distinct.astype(str)).str.lower().str.replace(r"[\s_-]", "", regex=True)
    words = spelled.map(_WORDS).to_numpy(float)
    return np.where(np.isnan(words), to_numbers(pd.Series(distinct)), np.nan)[codes], words[codes]


def _likes(values: pd.Series, like_from: float | None) -> np.ndarray:
    numbers, words = _read_values(values)
    is_number = np.isfinite(numbers)
    is_bad = ~is_number & np.isnan(words)
    if is_bad.any():
        raise ValueError(
            f"ratings holds {examples(values[is_bad].unique())} in its rating column, first at "
            f"{first_place(values, is_bad)}. A rating is a number, or a word such as like, "
            "dislike, yes or no."
        )
    scale = numbers[is_number]
    if like_from is None:
        if not (np.isin(scale, (0, 1)).all() or np.isin(scale, (-1, 1)).all()):
            raise ValueError(
                f"The ratings run from {scale.min():g} to {scale.max():g}, so it is not clear "
                "which are likes. Set like_from (--like-from on the command line) to the lowest "
                "rating that is a like, such as 4 for five stars."
            )
        like_from = 1
    elif not isinstance(like_from, Real) or not np.isfinite(like_from):
        raise ValueError(f"like_from must be a number; got {like_from!r}.")
    return np.where(is_number, numbers >= like_from, words == 1)


def _check_holds_likes_alone(table: pd.DataFrame, like_from: float | None) -> None:
    """Refuse to read every row as a like when the ratings may be there under another name."""
    if like_from is not None:
        raise ValueError(
            f"like_from is {like_from!r}, but ratings has no rating column; its columns are "
            f"{examples(table.columns, 10)}. {how_to_name('rating')}, or drop like_from."
        )
    for name, values in table.drop(columns=[*_PAIR, "timestamp"], errors="ignore").items():
        distinct = values.dropna().astype(str).drop_duplicates()
        if not 0 < len(distinct) <= _MOST_STEPS_IN_A_SCALE:
            continue
        numbers, words = _read_values(distinct)
        read = np.where(np.isnan(words), numbers, words)
        is_scale = np.isfinite(read).all() and 1 < len(distinct) < len(values)
        if is_scale or (np.isin(read, (-1, 0, 1)).all() and (read < 1).any()):
            raise ValueError(
                f"ratings has no rating column, but {name!r} looks like one. "
                f"{how_to_name('rating')}, or drop it if every row is a like."
            )
