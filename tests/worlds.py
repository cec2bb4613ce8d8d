"""Small synthetic catalogues whose right lists are plain to see."""

import numpy as np
import pandas as pd

from svd_regularizer import SVDARTM

N_GROUPS = 5
DAY = 86_400


def small(estimator=SVDARTM, **settings):
    return estimator(**{"n_topics": 6, "n_passes": 4, "n_factors": 8, "max_splits": 2, **settings})


def babble(n_texts, rng, stem="noise", n_words=50, length=12):
    return [
        " ".join(f"{stem}{w}" for w in rng.integers(n_words, size=length)) for _ in range(n_texts)
    ]


def catalogue(n_items, rng, telling=True):
    """Item `a` is in group `a % N_GROUPS`. Its text shows that only if it is `telling`."""
    texts = [babble(1, rng, f"group{a % N_GROUPS * telling}x")[0] for a in range(n_items)]
    return pd.DataFrame({"item_id": range(n_items), "text": texts})


def likes_in_group(n_users, n_items, n_each, rng):
    """User `i` likes only items of group `i % N_GROUPS`."""
    own = [np.arange(user % N_GROUPS, n_items, N_GROUPS) for user in range(n_users)]
    liked = [rng.choice(items, n_each, replace=False) for items in own]
    return pairs(np.arange(n_users).repeat(n_each), np.concatenate(liked))


def pairs(users, items, **columns):
    return pd.DataFrame({"user_id": users, "item_id": items, **columns})


def share_in_group(lists):
    return (lists["user_id"] % N_GROUPS == lists["item_id"] % N_GROUPS).mean()


def news(rng, n_days=300, n_likes=5000, life=8):
    """An article a day, which its group reads for `life` days."""
    items = catalogue(n_days, rng).assign(published=np.arange(n_days) * DAY)
    read = rng.integers(n_days, size=n_likes)
    readers = rng.integers(40, size=n_likes) * N_GROUPS + read % N_GROUPS
    likes = pairs(readers, read, timestamp=(read + rng.uniform(0, life, n_likes)) * DAY)
    return items, likes[likes["timestamp"] < n_days * DAY].drop_duplicates(["user_id", "item_id"])


def stranger(model, name=-1):
    model.add_ratings(None, pd.DataFrame({"user_id": [name]}))
    return name
