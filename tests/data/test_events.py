"""Repeated events, the clock, tags and vectors, each against a naive twin."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.interactions import Events, History, Interactions
from svd_regularizer.data.item_columns import ItemColumns, parse_items
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.data.times import TimeScale

WEIGHTS = {"view": 1, "buy": 5, "hide": -2, "shown": 0}
few = st.integers(0, 2)
events = st.tuples(few, few, st.sampled_from([*WEIGHTS, True, False]), st.integers(1, 3), few)


@given(st.lists(events, min_size=1))
def test_a_rating_replaces_and_an_event_adds(rows):
    rows, expected = [*rows, (9, 9, "buy", 1, 0)], {}
    for user, item, kind, weight, time in sorted(rows, key=lambda row: row[4]):
        if isinstance(kind, bool):
            expected[user, item] = (weight if kind else -weight), time
        elif WEIGHTS[kind]:
            expected[user, item] = (
                expected.get((user, item), (0,))[0] + WEIGHTS[kind] * weight,
                time,
            )
    table = pd.DataFrame(rows, columns=["user_id", "item_id", "event", "weight", "timestamp"])
    table["rating"] = [kind if isinstance(kind, bool) else None for kind in table["event"]]
    parsed = parse_ratings(table, None, WEIGHTS)
    assert len(parsed) == len(expected)
    for row in parsed.itertuples():
        total, time = expected[row.user_id, row.item_id]
        assert (row.rating, row.timestamp) == (total > 0, time)
        assert row.weight == pytest.approx(abs(total), abs=1e-6)
    pd.testing.assert_frame_equal(parse_ratings(parsed), parsed)


@given(st.lists(st.lists(st.integers(0, 3), max_size=6), max_size=8))
def test_a_position_is_the_number_of_events_so_far(gaps):
    times = np.arange(12.0)
    clock, positions = Clock.start(times, times)
    assert positions.tolist() == list(range(1, 13))
    for batch in gaps:
        later = (times[-1] + np.cumsum(batch))[::-1]
        times = np.sort(np.r_[times, later])
        clock, positions = clock.after(later)
        assert positions.tolist() == [(times <= time).sum() for time in later]
    assert clock.now == len(times)
    assert clock.position_of(np.array([-5, times[-1] + 1])).tolist() == [0, np.inf]


def test_a_long_clock_stays_small_and_nearly_exact():
    times = np.cumsum(np.random.default_rng(0).exponential(size=200_000))
    clock, _ = Clock.start(times[:100_000], times[:100_000])
    for batch in np.split(times[100_000:], 100):
        clock, _ = clock.after(batch)
    ages = np.arange(len(times))[::-1]
    assert len(clock.times) <= 4096
    assert (np.abs(clock.now - clock.position_of(times) - ages) <= 0.05 * ages + 1).all()


@given(st.dictionaries(st.tuples(few, st.integers(0, 9)), st.integers(1, 5), min_size=1))
def test_later_events_are_counted_within_each_history(cells):
    users, items = np.array(list(cells)).T
    log = Interactions.of(
        Events(users, items, np.ones(len(cells), "f"), np.array([*cells.values()], float)), (3, 10)
    )
    expected = [
        sum(other == user and later > time for (other, _), later in cells.items())
        for (user, _), time in sorted(cells.items())
    ]
    assert History.gather(log, {}, {}).n_later.tolist() == expected


tags = st.lists(st.sampled_from(["noir", "sci fi", "children's", "é", "a,b"]), unique=True)
SPELLINGS = [
    list,
    np.array,
    "|".join,
    " | ".join,
    str,
    json.dumps,
    lambda cell: str(np.array(cell)),
]


@given(st.lists(tags, min_size=1, max_size=5), st.sampled_from(SPELLINGS))
@example([["é", "children's"]], json.dumps)
def test_tags_read_alike_however_they_are_written(cells, spell):
    cells = cells * 2
    table = pd.DataFrame({"item_id": range(len(cells)), "genre": pd.Series(map(spell, cells))})
    items = parse_items(table, None)
    columns = ItemColumns.learn(items)
    levels = columns.read(items, items.index, TimeScale(1))["attribute_levels"]
    for row, cell in enumerate(cells):
        assert set(columns.level_names(levels[[row]].indices)) == {f"genre: {tag}" for tag in cell}


@given(
    st.lists(st.floats(-1e6, 1e6, width=32), min_size=1, max_size=5),
    st.sampled_from([list, np.array, tuple, str, json.dumps, lambda v: " ".join(map(str, v))]),
)
def test_vectors_read_alike_however_they_are_written(vector, spell):
    table = pd.DataFrame({"item_id": [0, 1], "embedding": [spell(vector), None]})
    found, missing = parse_items(table, None)["embedding"]
    assert found.tolist() == vector
    assert missing is None
