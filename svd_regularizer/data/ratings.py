"""From a table of ratings to likes and dislikes."""

import re
from collections.abc import Mapping
from numbers import Real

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
_VERDICTS = "like", "liked", "label", "feedback"
_MOST_KINDS = 21
_FLOAT32_ERROR = 2e-7


def parse_ratings(
    ratings: pd.DataFrame,
    like_from: float | None = None,
    event_weights: EventWeights = None,
    *,
    names_at_fit: Mapping[str, str] | None = None,
    default_weight: float = 1,
) -> pd.DataFrame:
    """Return one row for each pair: its ids, a boolean `rating`, and any `weight` and `timestamp`.

    In time order, or else by row, a rating replaces all before it and an event adds to it. The
    total's sign is `rating` and its size is `weight`. Parsing the result again changes nothing.

    An update gives `names_at_fit`, as in `Tables`. It may be empty or lack the fit's columns, and
    `default_weight` stands in for `weight`.
    Its result has `is_rating` too: whether a pair's total replaces an earlier one.
    """
    ratings, is_update = in_pandas(ratings), names_at_fit is not None
    if is_update and isinstance(ratings, pd.DataFrame) and not len(ratings):
        return no_ratings()
    table = standard_columns(ratings, "ratings")
    if table.empty:
        raise ValueError("There are no ratings: the table is empty. Pass at least one like.")
    for column in PAIR:
        check_complete(table[column], "ratings")
    if not is_update:
        check_has_events(table, event_weights)
    values = event_values(table, event_weights)
    is_rating = np.zeros(len(table), bool)
    if "rating" in table:
        if event_weights is None or "event" not in table:
            check_complete(table["rating"], "ratings")
        is_rating = table["rating"].notna().to_numpy()
        name = str(ratings.columns[table.columns.get_loc("rating")])
        if (
            names_at_fit is not None
            and name != names_at_fit.get("rating")
            and plain_name(name) in _VERDICTS
        ):
            like_from = None  # a column of yes and no, whatever scale the fit's had
        values[is_rating] = np.where(_likes(table["rating"][is_rating], like_from), 1, -1)
    else:
        _check_holds_likes_alone(table, None if is_update else like_from, names_at_fit)
    check_events_are_known(table, values, event_weights)
    rows = table[PAIR].assign(
        value=values * strengths_given(table, default_weight), is_rating=is_rating
    )
    if "timestamp" in table:
        rows["timestamp"] = to_times(_timestamps(table)).array
    totals = total_by_pair(rows.reset_index(drop=True))
    parsed = totals[PAIR].assign(rating=totals["value"] > 0)
    if (totals["value"].abs() != 1).any():
        parsed["weight"] = totals["value"].abs().clip(SMALLEST_WEIGHT)
    return parsed.join(totals.filter(["timestamp", "is_rating"] if is_update else ["timestamp"]))


def check_has_likes(ratings: pd.DataFrame) -> None:
    if ratings.empty:
        raise ValueError("There are no ratings: no event has a weight above or below 0.")
    if not ratings["rating"].any():
        raise ValueError(
            "Every rating is a dislike, so there is no taste to learn. Pass some likes, "
            "or lower like_from."
        )


def no_ratings() -> pd.DataFrame:
    return pd.DataFrame(
        {"user_id": [], "item_id": [], "rating": np.zeros(0, bool), "is_rating": np.zeros(0, bool)}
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
    times, dates = table["timestamp"], spelled_as(table.columns.drop("timestamp"), "timestamp")
    if not dates or not is_time_of_day(times).any():
        return times
    days = table[dates[0]].astype("string").str.replace(r"[ T]00:00:00$", "", regex=True)
    return (days + " " + times.astype("string").fillna("00:00:00")).rename("timestamp")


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
    for name, values in table.drop(columns=known, errors="ignore").items():
        was_harmless = (
            names_at_fit is not None and name in names_at_fit and "rating" not in names_at_fit
        )
        if not was_harmless and _may_be_an_opinion(values, is_update=names_at_fit is not None):
            raise ValueError(
                f"ratings has no rating column, but {name!r} looks like one, or like a weight or "
                f"a kind of event. {how_to_name('rating')}, or likewise to weight, event or "
                f"timestamp. If every row is a like, drop it (--column {name}=)."
            )


def _may_be_an_opinion(values: pd.Series, is_update: bool) -> bool:
    """Numbers may, and so may a few kinds of word. An update can be too short to show its kinds."""
    distinct = values.dropna().astype(str).drop_duplicates()
    if distinct.empty or re.search(r"(^|[\W_])(?i:id|index)$|[a-z]I[dD]$", str(values.name)):
        return False
    numbers, words = _read_values(distinct)
    is_few_kinds = (is_update or len(distinct) > 1) and len(distinct) <= _MOST_KINDS
    is_short = distinct.str.count(" ").max() < 3
    return bool(
        np.isfinite(numbers).mean() > 0.5 or (words == 0).any() or (is_few_kinds and is_short)
    )
