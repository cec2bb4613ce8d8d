"""Attributes, embeddings, weights and events, from the tables to the lists."""

import pickle

import numpy as np
import pandas as pd
import pytest

from svd_regularizer import SVDARTM, SVDLDA, load
from tests.worlds import N_GROUPS, catalogue, likes_in_group, news, pairs, share_in_group, small

GROUPS = np.arange(300) % N_GROUPS
WEIGHTS = {"view": 1, "buy": 5, "hide": -1}


class GroupEncoder:
    """It knows what no count of words shows: a text's group is its number of trailing dots."""

    def encode(self, texts):
        return np.eye(N_GROUPS)[[len(text) - len(text.rstrip(".")) for text in texts]]


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def mute(rng):
    return catalogue(300, rng, telling=False), likes_in_group(200, 240, 12, rng)


def new_item_lists(model, items, likes):
    return (
        model.fit(items[:240], likes).add_items(items[240:]).recommend(k=5, among=range(240, 300))
    )


COLUMNS = {
    "a category": {"genre": [f"genre {group}" for group in GROUPS]},
    "joined tags": {"genre": [f"film|genre {group}" for group in GROUPS]},
    "a list": {"genre": [["film", f"genre {group}"] for group in GROUPS]},
    "a number": {"price": GROUPS * 10 + np.arange(300) * 77 % 300 / 300},
    "vectors": {"embedding": list(np.eye(N_GROUPS)[GROUPS] * 1e-6 + 1e-6)},
}


@pytest.mark.parametrize("name", COLUMNS)
@pytest.mark.parametrize("estimator", [SVDARTM, SVDLDA])
def test_a_column_places_new_items_whose_texts_say_nothing(mute, name, estimator):
    items, likes = mute
    lists = new_item_lists(small(estimator), items.assign(**COLUMNS[name]), likes)
    assert share_in_group(lists) > 0.9


def test_an_encoder_embeds_at_fit_and_in_updates_and_is_asked_for_after_a_load(mute, tmp_path):
    items, likes = mute
    items["text"] += ["." * group for group in GROUPS]
    model = small(encoder=GroupEncoder())
    assert share_in_group(new_item_lists(model, items, likes)) > 0.9
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(model)).recommend(), model.recommend())
    model.save(tmp_path / "m.npz")
    later = items[:N_GROUPS].assign(item_id=range(300, 300 + N_GROUPS))
    with pytest.raises(ValueError, match="pass the encoder again"):
        load(tmp_path / "m.npz").add_items(later)
    loaded = load(tmp_path / "m.npz", encoder=GroupEncoder()).add_items(later)
    assert share_in_group(loaded.recommend(k=1, among=later["item_id"])) > 0.9


def test_columns_of_noise_do_no_harm(demo, rng):
    items, ratings, _ = demo
    is_new = ratings["item_id"].isin(items["item_id"][320:])
    hidden = ratings[is_new & (ratings["rating"] == 1)]
    noise = {"author": rng.integers(150, size=400).astype(str) + "x", "price": rng.random(400)}
    noise |= {"shelf": rng.integers(4, size=400), "embedding": list(rng.normal(size=(400, 32)))}

    def recall(table):
        model = SVDARTM(n_topics=12).fit(table[:320], ratings[~is_new]).add_items(table[320:])
        return len(model.recommend(k=15, among=items["item_id"][320:]).merge(hidden)) / len(hidden)

    assert recall(items.assign(**noise)) > 0.96 * recall(items)


def test_an_attribute_is_named_in_explanations_that_still_add_up(mute):
    items, likes = mute
    model = small()
    best = new_item_lists(model, items.assign(**COLUMNS["a category"]), likes).iloc[0]
    parts = model.explain(best["user_id"], best["item_id"])
    assert parts.query("kind == 'attribute'")["name"].tolist() == ["genre: genre 0"]
    assert parts["contribution"].sum() == pytest.approx(best["score"], abs=1e-4)


def two_tastes(rng):
    """Each user looks as often at the next group, but only glances at it."""
    own, other = likes_in_group(200, 300, 8, rng), likes_in_group(201, 300, 8, rng)[8:]
    return own, other.assign(user_id=other["user_id"] - 1)


@pytest.mark.parametrize("unit", [1e-4, 1, 1e6])
def test_strong_events_count_for_more_in_any_unit(rng, unit):
    own, other = two_tastes(rng)
    events = pd.concat([own.assign(weight=40 * unit), other.assign(weight=unit)])
    model = small().fit(catalogue(300, rng), events)
    model.add_ratings(events[events["user_id"] < 20].assign(user_id=lambda e: e["user_id"] + 1000))
    assert share_in_group(model.recommend(range(200))) > 0.9
    assert share_in_group(model.recommend(range(1000, 1020))) > 0.9


def test_events_repeats_and_weights_are_one_thing(rng):
    items, (own, other) = catalogue(300, rng), two_tastes(rng)
    weighted = pd.concat([own.assign(weight=5), other.assign(weight=1)])
    named = pd.concat([own.assign(event="Buy "), other.assign(event="view")])
    expected = small().fit(items, weighted).recommend()
    for model, table in (
        (small(event_weights=WEIGHTS), named),
        (small(), pd.concat([own] * 5 + [other])),
    ):
        pd.testing.assert_frame_equal(model.fit(items, table).recommend(), expected)


def stored(model, user, item):
    weights = model.model_.users.plain["weights"]
    return weights[model.user_ids.get_loc(user), model.item_ids.get_loc(item)]


def test_later_events_add_up_also_after_a_load(mute, tmp_path):
    items, likes = mute
    small(event_weights=WEIGHTS).fit(items, likes.assign(event="view")).save(tmp_path / "m.npz")
    model, totals = load(tmp_path / "m.npz"), []
    for event in "view", "hide", "hide", "buy":
        totals.append(stored(model.add_ratings(pairs([777], [3], event=event)), 777, 3))
    assert totals == pytest.approx([1, 0, -1, 4], abs=1e-6)
    assert totals[1] < 0
    with pytest.raises(ValueError, match=r"'share'.*lacks them"):
        model.add_ratings(pairs([777], [3], event="share"))


def test_a_later_rating_replaces_and_a_bare_like_overrules_a_dislike(mute):
    items, likes = mute
    model = small(like_from=4).fit(items, likes.assign(rating=np.resize([5, 5, 1], len(likes))))
    tables = [{"rating": 5}, {"rating": 5}, {"rating": 1}, {}]
    assert [stored(model.add_ratings(pairs([777], [3], **t)), 777, 3) for t in tables] == [
        1,
        1,
        -1,
        1,
    ]


def test_dates_in_any_form_give_one_model(rng):
    items, likes = news(rng, 60, 900)
    start = 1_700_000_000
    seconds = items["published"] + start, likes["timestamp"].round() + start
    dates = [pd.to_datetime(times, unit="s") for times in seconds]
    forms = [
        dates,
        (dates[0].astype(str), seconds[1]),
        (dates[0], seconds[1] * 1000),
        (seconds[0], dates[1].astype(str)),
    ]

    def lists(published, timestamp):
        return (
            small()
            .fit(items.assign(published=published), likes.assign(timestamp=timestamp))
            .recommend()
        )

    for form in forms:
        pd.testing.assert_frame_equal(lists(*form), lists(*seconds), atol=0.02)


def test_a_fit_says_what_it_made_of_each_column(mute, caplog, tmp_path):
    items, likes = mute
    items = items.assign(Genre=GROUPS, url=[f"page {a}" for a in range(300)], **COLUMNS["a number"])
    model = small().fit(
        items.assign(**{"Release date": "2020-01-31"}), likes.assign(device="phone", Weight=2)
    )
    model.save(tmp_path / "m.npz")
    uses = load(tmp_path / "m.npz").columns_.set_index("column")["use"]
    assert uses[["Genre", "url", "price", "Release date", "device", "Weight"]].tolist() == [
        "5 categories",
        "unused: no value repeats",
        "a number, in 16 bins",
        "dates of 300 items",
        "unused",
        "strengths",
    ]
    assert all(f"{column} ({use})" in caplog.text for column, use in uses.items())
    with pytest.warns(UserWarning) as warned:
        model.add_items(items[:1].drop(columns="price").assign(item_id=999, colour="red"))
    assert ["'colour'" in str(warned[0].message), "'price'" in str(warned[1].message)] == [True] * 2


ITEMS = pd.DataFrame({"item_id": [1, 2], "text": ["comet orbit", "garlic sauce"]})
LIKES = pairs(["u", "v"], [1, 2])


@pytest.mark.parametrize(
    ("item_columns", "rating_columns", "settings", "cause"),
    [
        ({}, {"event": ["view", "buy"]}, {}, "'view', 'buy'.*event_weights is not set"),
        ({}, {"event": ["view", None]}, {"event_weights": WEIGHTS}, "row 1.*lacks them"),
        ({}, {}, {"event_weights": WEIGHTS}, "no event column"),
        ({}, {"event": "view"}, {"event_weights": {"view": "much"}}, "give each kind.*a number"),
        ({}, {"event": "view"}, {"event_weights": {"view": 0}}, "no event has a weight"),
        ({}, {"weight": [1, -2]}, {}, "-2 in its weight column, first at row 1"),
        ({}, {"weight": [1, None]}, {}, "missing.*weight"),
        ({}, {"timestamp": ["01/02/2024", "03/04/2024"]}, {}, "timestamp.*no one clear reading"),
        ({"published": ["soon", "2024-01-01"]}, {}, {}, "published.*'soon'"),
        ({"published": "2024-01-01"}, {"timestamp": [3, 4]}, {}, "not Unix time"),
        ({"published": 1.7e12}, {"timestamp": 1.7e9}, {}, "one unit"),
        ({"embedding": [[1, 2], [1, 2, 3]]}, {}, {}, "row 1 has 3 numbers"),
        ({"embedding": ["[1 2]", "[1 ... 9]"]}, {}, {}, "row 1 is not a list of finite"),
        ({}, {}, {"encoder": "all-MiniLM"}, "encoder must be an object"),
    ],
)
def test_a_bad_column_names_its_cause(item_columns, rating_columns, settings, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        SVDARTM(**settings).fit(ITEMS.assign(**item_columns), LIKES.assign(**rating_columns))
