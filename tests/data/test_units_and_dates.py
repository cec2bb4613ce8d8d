"""Numbers with units or grouped digits, and dates as a spreadsheet counts them."""

import numpy as np
import pandas as pd
import pytest

from svd_regularizer import load
from svd_regularizer.data.attributes import Attribute
from svd_regularizer.data.times import TimeScale
from svd_regularizer.data.values import to_times
from tests.worlds import catalogue, likes_in_group, small

NUMBERS = np.arange(1, 41) * 317


def learned(cells):
    return Attribute.learn(pd.Series(cells, name="size"), 4, 64)


@pytest.mark.parametrize("form", ["{} cm", "{}min", "{:,} m²", "{} °C", "${}", "{} руб."])
def test_one_unit_beside_every_number(form):
    attribute = learned([*map(form.format, NUMBERS), "n/a", "unknown"])
    assert attribute.edges == learned(NUMBERS).edges
    later = pd.Series([form.format(12_000), "400", "2 miles", "inf"])
    assert attribute.levels(later).tolist() == [3, 0, -1, -1]


def test_numbers_in_several_units_are_not_compared():
    assert not learned([f"{n} {'min' if n % 2 else 'h'}" for n in NUMBERS]).edges


def test_points_between_thousands_are_remembered():
    attribute = learned([f"{n:,}".replace(",", ".") for n in NUMBERS])
    assert attribute.edges == learned(NUMBERS).edges
    assert attribute.levels(pd.Series(["12.000"])).tolist() == [3]


@pytest.mark.parametrize("form", ["{:.3f}", "{:g}", "{:.5e}"])
def test_decimals_are_not_thousands_and_an_exponent_is_no_unit(form):
    numbers = np.append(10 + NUMBERS / 1000, 15)
    assert learned(map(form.format, numbers)).edges == pytest.approx(learned(numbers).edges)


def test_a_saved_model_keeps_a_columns_unit(tmp_path):
    rng = np.random.default_rng(0)
    items = catalogue(60, rng).assign(length=[f"{60 + n} min" for n in range(60)])
    small().fit(items, likes_in_group(30, 60, 5, rng)).save(tmp_path / "m.npz")
    model = load(tmp_path / "m.npz")
    assert "a number of min, in 16 bins" in model.columns_["use"].tolist()
    (attribute,) = model.model_.shared.schema.item_columns.attributes
    assert attribute.levels(pd.Series(["119 min"])).tolist() == [15]


# Noon on 1 January 2024, and the midnight that starts 3 January.
SPELLINGS = {
    "dates": ["2024-01-01 12:00", "2024-01-03 00:00"],
    "unix": ["1704110400", "1704240000"],
    "serial": ["45292.5", "45294"],
}


@pytest.mark.parametrize("rated", SPELLINGS)
@pytest.mark.parametrize("published", SPELLINGS)
def test_serial_dates_join_dates_and_unix_time(rated, published):
    times = {name: to_times(pd.Series(cells)) for name, cells in SPELLINGS.items()}
    scale = TimeScale.learn(times[rated], times[published].copy())
    expected = [45292.5, 45294] if rated == "serial" else [1704110400, 1704240000]
    for column in times.values():
        assert scale.numbers(column).tolist() == pytest.approx(expected, rel=1e-12)


def test_a_counter_that_looks_like_serial_dates_keeps_its_values():
    scale = TimeScale.learn(pd.Series([30_000, 40_000]), None)
    assert scale.numbers(pd.Series([41_000, 90_000])).tolist() == [41_000, 90_000]


def test_serial_dates_give_the_lists_that_dates_give():
    rng = np.random.default_rng(0)
    items, likes = catalogue(60, rng), likes_in_group(30, 60, 5, rng)
    published, rated = rng.integers(45_000, 45_100, 60), rng.integers(45_100, 45_300, len(likes))

    def lists(spell):
        tables = items.assign(published=spell(published)), likes.assign(timestamp=spell(rated))
        return small().fit(*tables).recommend()

    dates = lists(lambda days: pd.to_datetime(days, unit="D", origin="1899-12-30"))
    pd.testing.assert_frame_equal(lists(lambda days: days), dates, rtol=1e-4)
