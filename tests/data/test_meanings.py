"""No column is dropped or misread in silence, and no value changes on the way in."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st

from svd_regularizer import Corpus
from svd_regularizer.data.ratings import parse_ratings, ratings_from_matrix
from svd_regularizer.data.tables import id_strings
from svd_regularizer.data.values import thousands_mark, to_numbers
from tests.worlds import catalogue, likes_in_group, pairs, small

RNG = np.random.default_rng(0)
ITEMS, LIKES = catalogue(60, RNG), likes_in_group(30, 60, 5, RNG)


def weights_of(model, user):
    return model.model_.users.plain["weights"][[model.user_ids.get_loc(user)]].data.tolist()


@pytest.mark.parametrize(
    "values",
    [
        RNG.random(150),
        range(150),
        [3] * 150,
        ["up", "meh"] * 75,
        ["downvote"] * 150,
        [True, False] * 75,
    ],
)
def test_a_column_that_may_hold_opinions_is_refused(values):
    with pytest.raises(ValueError, match=r"'mine' looks like one.*--column mine="):
        parse_ratings(LIKES.assign(mine=values))


def test_ids_remarks_and_constants_are_no_opinions():
    others = {"session_id": range(150), "logId": range(150), "site": "web"}
    assert parse_ratings(LIKES.assign(**others, remark=[f"note {n}" for n in range(150)]))[
        "rating"
    ].all()


def test_an_update_is_not_taken_for_likes_when_its_opinion_has_another_name():
    model = small(like_from=4).fit(ITEMS, LIKES.assign(stars=[5, 1] * 75))
    for name, value in ("my_stars", 1), ("kind", "skip"):
        with pytest.raises(ValueError, match=name):
            model.add_ratings(pairs([99], [0], **{name: value}))
    model.add_ratings(pairs([99, 99], [0, 1], liked=[1, 0])).add_ratings(pairs([99], [2], stars=1))
    assert weights_of(model, 99) == [1, -1, -1]


@pytest.mark.parametrize(
    "times", [["23:00", "01:00"], ["11:00 PM", "01:00 AM"], [datetime.time(23), datetime.time(1)]]
)
def test_a_date_and_a_time_of_day_are_one_timestamp(times):
    table = pairs([1, 1], [2, 2], rating=[0, 1], Time=times)
    for dates in ["2024-01-13", "2024-01-14"], pd.to_datetime(["2024-01-13", "2024-01-14"]):
        (row,) = parse_ratings(table.assign(Date=dates)).itertuples()
        assert (row.rating, row.timestamp) == (True, pd.Timestamp("2024-01-14 01:00", tz="UTC"))
    with pytest.raises(ValueError, match="has no day"):
        parse_ratings(table)


def test_every_text_column_and_every_token_of_a_list_counts():
    tokens = [f"word{n}" for n in range(1500)]
    table = pd.DataFrame({"id": [1], "Abstract": [np.array(tokens)], "body": [["one\ntwo", None]]})
    table["summary"] = "café".encode()
    assert set(Corpus.from_texts(table, stop_words=None).vocabulary) == {
        *tokens,
        "one",
        "two",
        "café",
    }
    model = small().fit(ITEMS.rename(columns={"text": "abstract"}).assign(body="comet"), LIKES)
    assert model.columns_["use"].tolist()[:3] == ["ids", "words", "words"]


@given(
    st.lists(st.integers(0, 10**9), min_size=1), st.sampled_from(["", "$"]), st.sampled_from(", '")
)
def test_grouped_numbers_keep_their_value(cents, currency, mark):
    prices = np.array(cents) / 100
    english = pd.Series([f"{currency}{price:,.2f}".replace(",", mark) for price in prices])
    german = pd.Series([f"{price:_.2f}".replace(".", ",").replace("_", ".") for price in prices])
    whole = pd.Series([f"{cent:,}" for cent in cents])
    for written, expected in (english, prices), (german, prices), (whole, cents):
        np.testing.assert_allclose(to_numbers(written, thousands=thousands_mark(written)), expected)


def test_a_matrix_keeps_its_repeats_its_precision_and_its_empty_rows():
    stars = sp.coo_array((np.float32([3, 2, 4.1]), ([0, 0, 2], [1, 1, 0])), (4, 60))
    parsed = parse_ratings(ratings_from_matrix(stars, pd.RangeIndex(60)), like_from=4.1)
    assert parsed.to_numpy().tolist() == [[0, 1, False], [2, 0, True]]
    assert sorted(small(like_from=4.1).fit(ITEMS, stars).user_ids) == [0, 1, 2, 3]


@pytest.mark.parametrize(("offset", "dtype"), [(2**60, "f8"), (2**25, "f4")])
def test_ids_that_floats_have_rounded_are_refused(offset, dtype):
    with pytest.raises(ValueError, match="too large to keep all their digits"):
        small().fit(ITEMS, LIKES.assign(user_id=(LIKES["user_id"] + offset).astype(dtype)))


@pytest.mark.parametrize(
    ("kind", "other"), [(int, "999"), (int, "7.0"), (str, 999), (str, 7.0), (str, "7.0")]
)
def test_one_id_cannot_become_two_users(kind, other):
    likes = LIKES.astype({"user_id": kind})
    with pytest.raises(ValueError, match="type or spelling"):
        small().fit(ITEMS, likes).add_ratings(pairs([other], [0]))
    twins = pairs(pd.Series([kind(float(other).__trunc__()), other], dtype=object), [0, 1])
    with pytest.raises(ValueError, match="type or spelling"):
        small().fit(ITEMS, twins)


def test_binary_ids_are_spelled_as_text_or_in_hex():
    assert id_strings([b"a", "é".encode(), b"\xff\x00"]).tolist() == ["a", "é", "ff00"]


def test_counts_take_the_models_stop_words_and_tokenizer():
    corpus = Corpus(np.ones((60, 3)), ["New York", "tea", "the"])
    model = small(stop_words=["Tea"], tokenizer=lambda text: text.split("/")).fit(corpus, LIKES)
    model.add_items(pd.DataFrame({"item_id": [60], "text": ["New York/tea/New York"]}))
    assert model.corpus.vocabulary.tolist() == ["New York", "the"]
    assert model.corpus.counts[[60]].toarray().tolist() == [[2, 0]]
    assert corpus.tokenizer is None
    with pytest.raises(ValueError, match="stop_words needs words"):
        small(stop_words=["tea"]).fit(corpus.counts, LIKES)


@pytest.mark.parametrize("convert", [pl.from_pandas, pa.Table.from_pandas])
def test_polars_and_arrow_tables_give_the_same_model(convert):
    items = ITEMS.assign(
        tags=[["a", f"b{n % 5}"] for n in range(60)], embedding=np.eye(60, 3).tolist()
    )
    users = pd.DataFrame({"user_id": range(30), "job": ["x", "y"] * 15})

    def lists(form):
        model = small().fit(form(items[:59]), form(LIKES[LIKES["item_id"] < 59]), form(users))
        model.add_items(form(items[59:])).add_ratings(form(pairs([77], [59])))
        return model.recommend(form(users)["user_id"], exclude=form(pairs([0], [5])))

    pd.testing.assert_frame_equal(lists(convert), lists(lambda table: table))


def test_empty_batches_change_nothing():
    model = small().fit(ITEMS, LIKES)
    before = model.recommend()
    model.add_ratings(LIKES[:0]).add_ratings(pd.DataFrame()).add_items(ITEMS[:0])
    pd.testing.assert_frame_equal(model.recommend(), before)
