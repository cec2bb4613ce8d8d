"""Numbers and times, as people type them."""

import re
import warnings

import numpy as np
import pandas as pd

from svd_regularizer.data.tables import TEXT, first_place

_DECIMAL_COMMA = r"^([+-]?\d+),(\d{1,2}|\d{4,})$"
_SIGNS = "$€£¥₽% "
_START_OF_UNIT = r"(?![eE][+-]?\d)[^\W\d]|°"  # a letter that starts no exponent
_FEWEST_TO_SHOW_GROUPING = 20  # so many decimals would hardly all have three digits by chance
_TIME_OF_DAY = r"\d{1,2}:\d\d(:\d\d([.,]\d+)?)? ?([ap]\.?m\.?|z|[+-]\d\d:?\d\d)?"


def to_numbers(values: pd.Series, *, thousands: str | None = None) -> np.ndarray:
    """Return floats, with NaN for what is no number. `3,5` is 3.5; `3,500` could be either.

    For prices and counts, `thousands` is the comma or the point that groups their digits.
    """
    if not pd.api.types.is_numeric_dtype(values):
        text = _as_text(values)
        if thousands:
            text = _without_grouping(text.str.strip(_SIGNS), thousands)
        text = text.str.replace(_DECIMAL_COMMA, r"\1.\2", regex=True)
        values = pd.to_numeric(text, errors="coerce")
    return values.array.to_numpy(float, na_value=np.nan)


def thousands_mark(values: pd.Series) -> str:
    """Return a point if the column shows that points group its digits, and else a comma."""
    if pd.api.types.is_numeric_dtype(values):
        return ","
    text = _distinct(values).str.strip(_SIGNS)
    has_decimal_commas = text.str.fullmatch(r"[+-]?[\d. '’]+,(\d{1,2}|\d{4,})").any()
    has_two_points = text.str.fullmatch(r"[+-]?\d{1,3}(\.\d{3}){2,}").any()
    # 950 beside 1.250 shows that decimals are not padded to three digits.
    pointed = text[text.str.fullmatch(r"[+-]?\d*\.\d+")]
    has_whole_thousands = (
        len(pointed) >= _FEWEST_TO_SHOW_GROUPING
        and pointed.str.fullmatch(r"[+-]?[1-9]\d{0,2}\.\d{3}").all()
        and text.str.fullmatch(r"[+-]?[1-9]\d{0,2}").any()
    )
    return "." if has_decimal_commas or has_two_points or has_whole_thousands else ","


def shared_unit(values: pd.Series) -> str:
    """Return the unit that follows every number of a column, such as `cm`, or else nothing."""
    if pd.api.types.is_numeric_dtype(values):
        return ""
    text = _distinct(values)
    numbers = text[text.str.match(r"[+-]?\d")]
    units = numbers.str.replace(r"^[+-]?[\d,. '’]+", "", regex=True).unique()
    return units[0] if len(units) == 1 and re.match(_START_OF_UNIT, units[0]) else ""


def without_unit(values: pd.Series, unit: str) -> pd.Series:
    return _as_text(values).str.removesuffix(unit) if unit else values


def _distinct(values: pd.Series) -> pd.Series:
    return _as_text(values.astype("string").dropna().drop_duplicates())


def _as_text(values: pd.Series) -> pd.Series:
    return values.astype("string").str.normalize("NFKC").str.strip().str.replace("−", "-")


def _without_grouping(text: pd.Series, mark: str) -> pd.Series:
    is_grouped = text.str.fullmatch(r"[+-]?\d{1,3}([,. '’]\d{3})+([.,]\d+)?", na=False)
    plain = text.str.replace(f"[{mark} '’]", "", regex=True).str.replace(",", ".")
    return text.mask(is_grouped, plain)


def is_time_of_day(values: pd.Series) -> pd.Series:
    return values.astype("string").str.strip().str.fullmatch(_TIME_OF_DAY, case=False, na=False)


def to_times(values: pd.Series) -> pd.Series:
    """Return timestamps as numbers or dates, which sort in time order as text does not."""
    if pd.api.types.is_datetime64_any_dtype(values):
        return values
    if pd.api.types.is_numeric_dtype(values):
        return _finite(values)
    text, is_given = values.astype(TEXT), pd.notna(values.array)
    if not text.str.match(r"\d{4}-\d", na=False).any():  # one date rules numbers out
        numbers = to_numbers(text)
        if not np.isnan(numbers[is_given]).any():
            return _finite(pd.Series(numbers, values.index, name=values.name))
    readings = [pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")]
    if readings[0].count() < is_given.sum():
        if (has_no_day := is_time_of_day(text)).any():  # pandas would take today's date
            raise ValueError(
                f"The {values.name} value {text[has_no_day].iloc[0]!r} at "
                f"{first_place(values, has_no_day)} has no day. Add a column named date."
            )
        with warnings.catch_warnings(action="ignore"):  # pandas says how it guessed
            readings = [
                pd.to_datetime(text, dayfirst=dayfirst, utc=True, errors="coerce")
                for dayfirst in (False, True)
            ]
    whole = [times for times in readings if times.count() == is_given.sum()]
    if whole and whole[0].equals(whole[-1]):
        return whole[0]
    is_unclear = is_given & (whole[0] != whole[-1] if whole else readings[0].isna()).to_numpy()
    raise ValueError(
        f"The {values.name} value {text[is_unclear].iloc[0]!r} at "
        f"{first_place(values, is_unclear)} has no one clear reading. Write dates as 2024-12-31, "
        f"or drop the {values.name} column."
    )


def _finite(times: pd.Series) -> pd.Series:
    is_infinite = np.isinf(to_numbers(times))
    if is_infinite.any():
        raise ValueError(
            f"{times.name} is infinite at {first_place(times, is_infinite)}. Leave it empty "
            "where it is not known."
        )
    return times
