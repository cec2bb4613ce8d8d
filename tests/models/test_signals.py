"""Each signal has planted data that the model gets right with it, and not without it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from svd_regularizer.models.hybrid.signals import SIGNALS
from tests.worlds import (
    DAY,
    N_GROUPS,
    babble,
    catalogue,
    likes_in_group,
    pairs,
    share_in_group,
    small,
    stranger,
)


def age(rng):
    """Of two unread copies of a text, the one that much traffic has passed by is the worse bet."""
    items, likes = catalogue(450, rng), likes_in_group(1800, 400, 15, rng)
    likes = likes[rng.random(len(likes)) < rng.random(400)[likes["item_id"]] ** 2]  # some are duds
    model = small().fit(items[:400], likes[:4500]).add_items(items[400:]).add_ratings(likes[4500:])
    model.add_items(items[400:].assign(item_id=range(450, 500)))
    scores = model.recommend(0, 100, range(400, 500)).sort_values("item_id")["score"].to_numpy()
    return (scores[50:] > scores[:50] + 0.3).mean()


def recent_counts(rng):
    """Old items come into fashion, ten at a time."""
    season = np.arange(8000) // 400
    fashions = rng.permutation(200).reshape(20, 10)
    liked = np.where(
        rng.random(8000) < 0.7,
        fashions[season, rng.integers(10, size=8000)],
        rng.integers(200, size=8000),
    )
    likes = pairs(rng.integers(2000, size=8000), liked, timestamp=np.arange(8000))
    model = small().fit(catalogue(200, rng, telling=False), likes)
    return model.recommend(stranger(model))["item_id"].isin(fashions[-1]).mean()


def leaning(rng):
    """Even users like old films and odd users recent ones. The texts say nothing."""
    items = catalogue(600, rng, telling=False)
    items["published"] = np.where(items["item_id"] % 2, -rng.integers(30, size=600), -9000) * DAY
    users = rng.integers(300, size=5000)
    liked = rng.integers(250, size=5000) * 2 + users % 2
    likes = pairs(users, liked, timestamp=rng.integers(100 * DAY, size=5000))
    lists = small().fit(items[:500], likes).add_items(items[500:]).recommend(among=range(500, 600))
    return (lists["user_id"] % 2 == lists["item_id"] % 2).mean()


def predicted_popularity(rng):
    """Long texts draw five times the likes, from everyone alike."""
    is_long = np.arange(700) % 2
    texts = [babble(1, rng, length=40 if long else 20)[0] for long in is_long]
    items = pd.DataFrame({"item_id": range(700), "text": texts})
    chances = 1 + 4 * is_long[:600]
    likes = pairs(rng.integers(3000, size=6000), rng.choice(600, 6000, p=chances / chances.sum()))
    model = small().fit(items[:600], likes).add_items(items[600:])
    return is_long[model.recommend(stranger(model), 50, range(600, 700))["item_id"]].mean()


def implicit_factors(rng):
    """New items with empty talk for texts find their group through their first likes."""
    items, likes = catalogue(350, rng, telling=False), likes_in_group(300, 300, 15, rng)
    model = small().fit(items[:300], likes).add_items(items[300:])
    first = likes_in_group(100, 50, 5, rng)
    model.add_ratings(first.assign(item_id=first["item_id"] + 300))
    return share_in_group(model.recommend(range(100, 300), 5, range(300, 350)))


def explicit_factors(rng):
    """Everyone rates everything alike, and likes only their own half."""
    users, items = np.nonzero(rng.random((200, 200)) < 0.25)
    ratings = pairs(users, items, rating=users % 2 == items % 2).sample(frac=1, random_state=0)
    model, hidden = small().fit(catalogue(200, rng, telling=False), ratings[1000:]), ratings[:1000]
    return roc_auc_score(
        hidden["rating"], model.predict_proba(hidden["user_id"], hidden["item_id"])
    )


def group_opinion(rng):
    """Each occupation likes one group's texts, and strangers bring nothing but their occupation."""
    users, items = np.nonzero(rng.random((400, 400)) < 0.03)
    ratings = pairs(users, items, rating=users % N_GROUPS == items % N_GROUPS)
    jobs = pd.DataFrame({"user_id": range(450), "job": np.arange(450) % N_GROUPS})
    texts = catalogue(450, rng)
    model = small().fit(texts[:400], ratings, jobs).add_items(texts[400:])
    users, items = np.divmod(np.arange(2500), 50)
    return roc_auc_score(users % 5 == items % 5, model.predict_proba(users + 400, items + 400))


def ease(rng):
    """Items go in 150 pairs: far more than two factors can hold."""
    firsts = 2 * rng.integers(150, size=6000)
    likes = pairs(np.tile(np.arange(6000) // 3, 2), np.r_[firsts, firsts + 1])
    model = small(n_factors=2).fit(catalogue(300, rng, telling=False), likes)
    model.add_ratings(pairs(np.arange(150) + 5000, 2 * np.arange(150)))
    return (model.recommend(np.arange(150) + 5000, 1)["item_id"] == 2 * np.arange(150) + 1).mean()


def similarity(rng):
    """Each reader follows a name of their own, which no one else cares for."""
    names = [f"{text} name{a % 300}" for a, text in enumerate(babble(1500, rng))]
    items = pd.DataFrame({"item_id": range(1500), "text": names})
    model = small(n_factors=2).fit(items[:1200], pairs(np.arange(1200) % 300, range(1200)))
    lists = model.add_items(items[1200:]).recommend(k=1, among=range(1200, 1500))
    return (lists["item_id"] % 300 == lists["user_id"]).mean()


def content_embedding(rng):
    """Readers change their group now and then. Each group's texts use two separate vocabularies."""
    texts = [babble(1, rng, f"kind{a % (2 * N_GROUPS)}x", 20)[0] for a in range(450)]
    items = pd.DataFrame({"item_id": range(450), "text": texts})
    users, turns = np.divmod(np.arange(250 * 48), 48)
    groups = np.where(turns < 24, users, users + 1 + users // N_GROUPS % 4) % N_GROUPS
    liked = rng.integers(400 // N_GROUPS, size=len(users)) * N_GROUPS + groups
    likes = pairs(users, liked, timestamp=users * 5 + turns * 10)
    model = small(n_topics=1).fit(items[:400], likes).add_items(items[400:])
    # These visitors read much in group 1, and lately the first vocabulary of group 0.
    history = np.c_[rng.integers(40, size=(30, 20)) * 10 + 1, rng.integers(40, size=(30, 11)) * 10]
    visitors = np.arange(30) + 1000
    model.add_ratings(
        pairs(visitors.repeat(31), history.ravel(), timestamp=np.tile(np.arange(31), 30) + 9999)
    )
    other_vocabulary = [a for a in range(400, 450) if a % 10 >= 5]
    return (model.recommend(visitors, 3, other_vocabulary)["item_id"] % 10 == 5).mean()


def neighbours(rng):
    """An item's group is the sum of its two words' numbers, which no linear map can see."""
    first = rng.integers(N_GROUPS, size=700)
    second = (np.arange(700) - first) % N_GROUPS
    texts = [f"first{a} second{b}" for a, b in zip(first, second, strict=True)]
    items, likes = (
        pd.DataFrame({"item_id": range(700), "text": texts}),
        likes_in_group(400, 600, 20, rng),
    )
    lists = small().fit(items[:600], likes).add_items(items[600:]).recommend(among=range(600, 700))
    return share_in_group(lists)


@pytest.mark.parametrize("signal", SIGNALS, ids=lambda signal: signal.name)
def test_a_signal_finds_what_was_planted_for_it_and_nothing_else_does(signal, monkeypatch):
    measure = globals()[signal.name.replace(" ", "_")]
    with_it = measure(np.random.default_rng(0))
    # Its rows stay, since other signals read them, but its terms meet only zeros.
    for method in "list_terms", "opinion_terms":
        terms_of = getattr(signal, method)
        monkeypatch.setattr(
            signal, method, lambda own, terms_of=terms_of: [muted(t) for t in terms_of(own)]
        )
    without_it = measure(np.random.default_rng(0))
    assert with_it >= 0.85 > without_it + 0.1


def muted(term):
    return replace(
        term,
        prior=0,
        user_side=lambda history: np.zeros((len(history), 3), "f"),
        item_side="length",
        link=None,
    )
