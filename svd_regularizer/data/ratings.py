"""From a table of ratings to likes and dislikes."""

import re
from collections.abc import Mapping
from numbers import Real
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.events import (
    SMALLEST_WEIGHT,
    EventWeights,
    check_events_are_known,
    check_has_events,
    event_values,
    strengths_given,
    total_by_pair,
)
from svd_regularizer.data.tables import (
    OTHER_COLUMNS,
    PAIR,
    check_complete,
    examples,
    first_place,
    how_to_name,
    in_pandas,
    plain_name,
    spelled_as,
    standard_columns,
)
from svd_regularizer.data.values import is_time_of_day, to_numbers, to_times

_LIKES = "like liked likes true yes y up thumbsup upvote positive 👍"
_DISLIKES = "dislike disliked dislikes false no n down thumbsdown downvote negative 👎"
_WORDS = dict.fromkeys(_LIKES.split(), 1.0) | dict.fromkeys(_DISLIKES.split(), 0.0)
_SPACING = re.compile(r"[\s_-]", re.ASCII)
_VERDICTS = "like", "liked", "label", "feedback"
_MOST_KINDS = 21
_FLOAT32_ERROR = 2e-7


class Totals(NamedTuple):
    """What each pair's rows come to. A value's sign is the rating, and its size is the weight."""

    user_id: pd.Series
    item_id: pd.Series
    values: np.ndarray
    is_rating: np.ndarray  # whether the total replaces an earlier one
    timestamp: pd.Series | None


def parse_ratings(
    ratings: pd.DataFrame, like_from: float | None = None, event_weights: EventWeights = None
) -> pd.DataFrame:
    """Return one row for each pair: its ids, a boolean `rating`, and any `weight` and `timestamp`.

    Parsing the result again changes nothing.
    """
    totals = read_totals(in_pandas(ratings), like_from, event_weights)
    parsed = totals.user_id.to_frame().reset_index(drop=True)
    parsed["item_id"] = totals.item_id.reset_index(drop=True)
    parsed["rating"] = totals.values > 0
    if ((sizes := np.abs(totals.values)) != 1).any():
        parsed["weight"] = sizes.clip(SMALLEST_WEIGHT)
    if totals.timestamp is not None:
        parsed["timestamp"] = totals.timestamp.reset_index(drop=True)
    return parsed


def read_totals(
    ratings: pd.DataFrame,
    like_from: float | None,
    event_weights: EventWeights,
    names_at_fit: Mapping[str, str] | None = None,
    default_weight: float = 1,
) -> Totals:
    """In time order, or else by row, a rating replaces all before it and an event adds to it.

    An update gives `names_at_fit`, as in `Tables`. It may lack the fit's columns, and
    `default_weight` stands in for `weight`.
    """
    table, is_update = standard_columns(ratings, "ratings"), names_at_fit is not None
    if table.empty:
        raise ValueError("There are no ratings: the table is empty. Pass at least one like.")
    users, items = table["user_id"], table["item_id"]
    check_complete(users, "ratings")
    check_complete(items, "ratings")
    if not is_update:
        check_has_events(table, event_weights)
    values = event_values(table, event_weights)
    is_rating = np.zeros(len(table), bool)
    if "rating" in table:
        given = table["rating"]
        if event_weights is None or "event" not in table:
            check_complete(given, "ratings")
        is_rating = ~pd.isna(given.array)
        name = str(ratings.columns[table.columns.get_loc("rating")])
        if (
            names_at_fit is not None
            and name != names_at_fit.get("rating")
            and plain_name(name) in _VERDICTS
        ):
            like_from = None  # a column of yes and no, whatever scale the fit's had
        values[is_rating] = np.where(_likes(_kept(given, is_rating), like_from), 1, -1)
    else:
        _check_holds_likes_alone(table, None if is_update else like_from, names_at_fit)
    check_events_are_known(table, values, event_weights)
    values *= strengths_given(table, default_weight)
    times = to_times(_timestamps(table)) if "timestamp" in table else None
    pairs = users.array.factorize()[0] * len(table) + items.array.factorize()[0]
    is_last = total_by_pair(pairs, values, is_rating, times)
    users, items = _kept(users, is_last), _kept(items, is_last)
    times = None if times is None else _kept(times, is_last)
    return Totals(users, items, values[is_last], is_rating[is_last], times)


def _kept(column: pd.Series, is_kept: np.ndarray) -> pd.Series:
    return column if is_kept.all() else column.take(np.flatnonzero(is_kept))


def check_has_likes(ratings: pd.DataFrame) -> None:
    if ratings.empty:
        raise ValueError("There are no ratings: no event has a weight above or below 0.")
    if not ratings["rating"].any():
        raise ValueError(
            "Every rating is a dislike, so there is no taste to learn. Pass some likes, "
            "or lower like_from."
        )


def ratings_from_matrix(matrix: sp.sparray, item_ids: pd.Index) -> pd.DataFrame:
    """Return a users × items matrix as a table. Users are row numbers, and a zero is unrated."""
    if matrix.shape[1] != len(item_ids):
        raise ValueError(
            f"The ratings matrix is {matrix.shape}, but there are {len(item_ids)} items. "
            "Pass one row for each user and one column for each item."
        )
    cells = matrix.tocoo()  # it keeps a cell's repeats apart, in their order
    users, items, values = (part[cells.data != 0] for part in (cells.row, cells.col, cells.data))
    return pd.DataFrame(
        {"user_id": users.astype(int), "item_id": item_ids[items], "rating": values}
    )


def _timestamps(table: pd.DataFrame) -> pd.Series:
    """Return the timestamps. A time of day is joined to the column that has its date."""
    times = table["timestamp"]
    dates = [name for name in spelled_as(table, "timestamp") if name != "timestamp"]
    if not dates or not is_time_of_day(times).any():
        return times
    days = table[dates[0]].astype("string").str.replace(r"[ T]00:00:00$", "", regex=True)
    return (days + " " + times.astype("string").fillna("00:00:00")).rename("timestamp")


def _read_values(values: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Return each rating as a number and as a like or dislike word, with NaN where it is not."""
    if values.dtype.kind in "iuf":
        return to_numbers(values), np.broadcast_to(np.nan, len(values))
    codes, distinct = values.array.factorize()
    spelled = (_SPACING.sub("", text.lower()) for text in distinct.astype(str))
    words = np.fromiter((_WORDS.get(text, np.nan) for text in spelled), float, len(distinct))
    numbers = np.full(len(distinct), np.nan)
    if (is_other := np.isnan(words)).any():
        numbers[is_other] = to_numbers(pd.Series(distinct[is_other]))
    return numbers[codes], words[codes]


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
        lows = scale[scale != 1]
        if not ((lows == 0).all() or (lows == -1).all()):
            raise ValueError(
                f"The ratings run from {scale.min():g} to {scale.max():g}, so it is not clear "
                "which are likes. Set like_from (--like-from on the command line) to the lowest "
                "rating that is a like, such as 4 for five stars."
            )
        like_from = 1
    elif not isinstance(like_from, Real) or not np.isfinite(like_from):
        raise ValueError(f"like_from must be a number; got {like_from!r}.")
    return np.where(is_number, numbers >= like_from - _FLOAT32_ERROR * abs(like_from), words == 1)


def _check_holds_likes_alone(
    table: pd.DataFrame, like_from: float | None, names_at_fit: Mapping[str, str] | None
) -> None:
    """Refuse to read every row as a like when the ratings may be there under another name."""
    if like_from is not None:
        raise ValueError(
            f"like_from is {like_from!r}, but ratings has no rating column; its columns are "
            f"{examples(table.columns, 10)}. {how_to_name('rating')}, or drop like_from."
        )
    known = [*PAIR, *OTHER_COLUMNS["ratings"], *spelled_as(table.columns, "timestamp")]
    if names_at_fit is not None and "rating" not in names_at_fit:
        known += names_at_fit  # they were harmless at the fit
    for place, name in enumerate(table):
        if name not in known and _may_be_an_opinion(table.iloc[:, place], names_at_fit is not None):
            raise ValueError(
                f"ratings has no rating column, but {name!r} looks like one, or like a weight or "
                f"a kind of event. {how_to_name('rating')}, or likewise to weight, event or "
                f"timestamp. If every row is a like, drop it (--column {name}=)."
            )


def _may_be_an_opinion(values: pd.Series, is_update: bool) -> bool:
    """Numbers may, and so may a few kinds of word. An update can be too short to show its kinds."""
    if re.search(r"(^|[\W_])(?i:id|index)$|[a-z]I[dD]$", str(values.name)):
        return False
    distinct = values.dropna().astype(str).drop_duplicates()
    if distinct.empty:
        return False
    numbers, words = _read_values(distinct)
    is_few_kinds = (is_update or len(distinct) > 1) and len(distinct) <= _MOST_KINDS
    is_short = distinct.str.count(" ").max() < 3
    return bool(
        np.isfinite(numbers).mean() > 0.5 or (words == 0).any() or (is_few_kinds and is_short)
    )
