"""Fitting a model on a split, and scoring its answers to the split's tasks."""

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from svd_regularizer.comparison.metrics import list_metrics, probability_metrics
from svd_regularizer.comparison.splits import Split, Task
from svd_regularizer.comparison.user_clusters import with_clusters
from svd_regularizer.data.report import quietly
from svd_regularizer.data.tables import PAIR

# A visit is one user in one task. It gets one list, and one row of scores.
_VISIT = ["task", "user_id"]


class Measures(NamedTuple):
    scores: pd.DataFrame  # for each visit: `split`, `period`, `task`, `user` and the metrics
    coverage: dict[str, float]  # by split


def fit(model: Any, split: Split) -> None:
    items = split.items if hasattr(model, "add_items") else split.every_item
    users = split.users
    if getattr(model, "taste", None) == "cluster":
        users = with_clusters(users, split.ratings)
    with quietly():
        model.fit(items, split.ratings.astype({"rating": int}), users=users)


def measure(model: Any, split: Split, k: int) -> Measures:
    """Put each task to a fitted model. In a replay, the model is updated on the way."""
    likes_only = not split.has_dislikes
    pairs, lists = [], []
    for number, task in enumerate(split.tasks):
        if task.items_before is not None and hasattr(model, "add_items"):
            model.add_items(task.items_before)
        if task.pairs["rating"].any():
            lists.append(_lists(model, task, k).assign(task=number))
        probabilities = _probabilities(model, task.pairs, likes_only)
        pairs.append(task.pairs.assign(task=number, period=task.period, probability=probabilities))
        if task.ratings_after is not None and hasattr(model, "add_ratings"):
            model.add_ratings(task.ratings_after.astype({"rating": int}))
    asked, listed = pd.concat(pairs, ignore_index=True), pd.concat(lists, ignore_index=True)

    visits = asked[[*_VISIT, "split", "period"]].drop_duplicates(_VISIT, ignore_index=True)
    numbered = visits[[*_VISIT, "split"]].reset_index(names="visit")
    asked, listed = asked.merge(numbered), listed.merge(numbered)
    scores = visits.join(list_metrics(asked[asked["rating"]], listed, k, by="visit"))
    if asked["probability"].notna().all():
        found = probability_metrics(asked, asked["probability"], by="visit")
        # With likes alone the share of "dislikes" is our own choice, so log loss means nothing.
        is_calibrated = getattr(model, "is_calibrated", True) and not likes_only
        scores = scores.join(found if is_calibrated else found[["AUC"]])
    n_listed = listed.groupby("split").agg(items=("item_id", "nunique"), task=("task", "max"))
    coverage = n_listed["items"] / [len(split.tasks[last].among) for last in n_listed["task"]]
    return Measures(scores.rename(columns={"user_id": "user"}), coverage.to_dict())


def _lists(model: Any, task: Task, k: int) -> pd.DataFrame:
    user_ids = task.pairs["user_id"][task.pairs["rating"]].drop_duplicates().to_numpy()
    lists = model.recommend(user_ids, k=k, among=task.among.to_numpy())
    if "rank" in lists:
        lists = lists.sort_values("rank", kind="stable")
    elif "score" in lists:
        lists = lists.sort_values("score", ascending=False, kind="stable")
    return lists[PAIR].drop_duplicates().groupby("user_id").head(k)


def _probabilities(model: Any, pairs: pd.DataFrame, likes_only: bool) -> np.ndarray:
    name = type(model).__name__
    try:
        found = model.predict_proba(pairs["user_id"].to_numpy(), pairs["item_id"].to_numpy())
    except (AttributeError, NotImplementedError) as error:
        if not likes_only:
            raise
        # A model that saw no dislike may have fitted no probabilities at all.
        warnings.warn(f"{name} gets no AUC: its predict_proba raised {error!r}.", stacklevel=2)
        return np.full(len(pairs), np.nan)
    probabilities = np.asarray(found, float)
    if probabilities.shape != (len(pairs),) or not np.isfinite(probabilities).all():
        raise ValueError(f"{name}.predict_proba must return one finite number for each pair.")
    return probabilities
