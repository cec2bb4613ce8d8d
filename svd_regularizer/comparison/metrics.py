"""Accuracy, user by user."""

import numpy as np
import pandas as pd

LIST_LENGTH = 50
NDCG = f"NDCG@{LIST_LENGTH}"
LOWER_IS_BETTER = ("log loss", "perplexity", "fit seconds")
_PRECISION_AT = (1, 3, 5)
_SMALLEST_PROBABILITY = 1e-9


def probability_metrics(pairs: pd.DataFrame, probabilities: np.ndarray) -> pd.DataFrame:
    """Return each user's AUC and log loss. AUC is NaN without both a like and a dislike."""
    liked, user = pairs["rating"].to_numpy(bool), pairs["user_id"].to_numpy()
    ranks = pd.Series(probabilities).groupby(user).rank().to_numpy()
    right = np.where(liked, probabilities, 1 - probabilities).clip(_SMALLEST_PROBABILITY)
    rows = pd.DataFrame({"likes": liked, "n": 1, "ranks": ranks * liked, "loss": -np.log(right)})
    sums = rows.groupby(user).sum()
    wins = sums["ranks"] - sums["likes"] * (sums["likes"] + 1) / 2
    contests = (sums["likes"] * (sums["n"] - sums["likes"])).replace(0, np.nan)
    return pd.DataFrame({"AUC": wins / contests, "log loss": sums["loss"] / sums["n"]})


def list_metrics(likes: pd.DataFrame, lists: pd.DataFrame, k: int = LIST_LENGTH) -> pd.DataFrame:
    """Return each user's NDCG, MAP and recall at `k`, and precision at 1, 3 and 5.

    `lists` holds `user_id` and `item_id`, with each user's best first.
    """
    pair = ["user_id", "item_id"]
    lists = lists[pair].drop_duplicates()
    lists = lists.assign(rank=lists.groupby("user_id").cumcount() + 1)
    hits = lists[lists["rank"] <= k].merge(likes[pair]).sort_values("rank")
    rank, n_likes = hits["rank"], likes.groupby("user_id").size()
    gains = {
        "NDCG": 1 / np.log2(rank + 1),
        "MAP": (hits.groupby("user_id").cumcount() + 1) / rank,
        "recall": np.ones(len(hits)),
        **{f"P@{n}": (rank <= n) / n for n in _PRECISION_AT},
    }
    sums = pd.DataFrame(gains).groupby(hits["user_id"]).sum().reindex(n_likes.index, fill_value=0)
    most_hits = n_likes.clip(upper=k)
    sums["NDCG"] /= np.cumsum(1 / np.log2(np.arange(k) + 2))[most_hits - 1]
    sums["MAP"] /= most_hits
    sums["recall"] /= n_likes
    return sums.rename(columns={name: f"{name}@{k}" for name in ("NDCG", "MAP", "recall")})
