"""Accuracy, user by user. `by` names another column to group by, such as a replay's visits."""

import numpy as np
import pandas as pd

LIST_LENGTH = 50
COVERAGE, TWIN_TOPICS, FIT_SECONDS = "coverage", "twin topics", "fit seconds"
LOWER_IS_BETTER = ("log loss", "perplexity", TWIN_TOPICS, FIT_SECONDS)
_PRECISION_AT = (1, 3, 5)
_SMALLEST_PROBABILITY = 1e-9
# Smaller differences are of no practical size. For a list's metrics it is a share of the figure.
PAIR_MARGIN, LIST_MARGIN = 0.01, 0.05


def ndcg_name(k: int) -> str:
    return f"NDCG@{k}"


def margin_of(metric: str, figures: np.ndarray) -> np.ndarray:
    if metric in ("AUC", "log loss"):
        return np.full(len(figures), PAIR_MARGIN)
    return LIST_MARGIN * figures


def probability_metrics(
    pairs: pd.DataFrame, predicted: np.ndarray | pd.Series, by: str = "user_id"
) -> pd.DataFrame:
    """Return each user's AUC and log loss. AUC is NaN without both a like and a dislike."""
    liked, groups = pairs["rating"].astype(bool), pairs[by]
    probabilities = pd.Series(predicted, pairs.index)
    ranks = probabilities.groupby(groups).rank()
    right = probabilities.where(liked, 1 - probabilities).clip(_SMALLEST_PROBABILITY)
    rows = pd.DataFrame({"likes": liked, "n": 1, "ranks": ranks * liked, "loss": -np.log(right)})
    sums = rows.groupby(groups).sum()
    wins = sums["ranks"] - sums["likes"] * (sums["likes"] + 1) / 2
    contests = (sums["likes"] * (sums["n"] - sums["likes"])).replace(0, np.nan)
    return pd.DataFrame({"AUC": wins / contests, "log loss": sums["loss"] / sums["n"]})


def list_metrics(
    likes: pd.DataFrame, lists: pd.DataFrame, k: int = LIST_LENGTH, by: str = "user_id"
) -> pd.DataFrame:
    """Return each user's NDCG, MAP and recall at `k`, and precision at 1, 3 and 5.

    Both tables hold `by` and `item_id`. Each list has its best item first.
    """
    lists = lists[[by, "item_id"]].assign(rank=lists.groupby(by).cumcount() + 1)
    hits = lists[lists["rank"] <= k].merge(likes[[by, "item_id"]]).sort_values("rank")
    rank, n_likes = hits["rank"], likes.groupby(by).size()
    gains = {
        "NDCG": 1 / np.log2(rank + 1),
        "MAP": (hits.groupby(by).cumcount() + 1) / rank,
        "recall": np.ones(len(hits)),
        **{f"P@{n}": (rank <= n) / n for n in _PRECISION_AT if n <= k},
    }
    sums = pd.DataFrame(gains).groupby(hits[by]).sum().reindex(n_likes.index, fill_value=0)
    most_hits = n_likes.clip(upper=k)
    sums["NDCG"] /= np.cumsum(1 / np.log2(np.arange(most_hits.max()) + 2))[most_hits - 1]
    sums["MAP"] /= most_hits
    sums["recall"] /= n_likes
    return sums.rename(columns={name: f"{name}@{k}" for name in ("NDCG", "MAP", "recall")})
