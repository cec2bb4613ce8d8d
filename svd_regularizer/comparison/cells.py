"""One cell of a grid: a model tuned, trained and measured on one split."""

import time
import warnings
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.comparison import topic_quality
from svd_regularizer.comparison.metrics import LIST_LENGTH, NDCG, list_metrics, probability_metrics
from svd_regularizer.comparison.splits import Split, Splitter, Task
from svd_regularizer.comparison.tuning import copy_with
from svd_regularizer.data.corpus import Items, count_like
from svd_regularizer.data.demo import demo_data
from svd_regularizer.data.report import quietly
from svd_regularizer.data.tables import as_index
from svd_regularizer.estimators import TopicRecommender

_WORDS_FOR_COHERENCE, _WORDS_FOR_DIVERSITY = 10, 25

Tables = tuple[Items, pd.DataFrame, pd.DataFrame | None]  # the ratings come from `parse_ratings`


@dataclass(frozen=True)
class Cell:
    model: Any
    candidates: list[dict[str, Any]]
    splitter: Splitter
    seed: int


@dataclass(frozen=True)
class Outcome:
    scores: pd.DataFrame  # `split`, `user` (a number) and a column for each metric
    figures: dict[str, float]  # of the whole model
    settings: dict[str, str]  # what tuning chose
    topics: list[list[str]]


def run_cell(cell: Cell, tables: Tables) -> Outcome:
    split = cell.splitter(*tables, cell.seed)
    settings = _tune(cell, split)
    model = copy_with(cell.model, **{"random_state": cell.seed, **settings})
    if isinstance(model, TopicRecommender):
        estimator: type = type(model)
        given = model.get_params()
        _compile_kernels(estimator, given["method"], given.get("engine"), _likes_only(split))
    start = time.perf_counter()
    _fit(model, split)
    figures = {"fit seconds": time.perf_counter() - start}
    topics: list[list[str]] = []
    if split.unread is not None and isinstance(model, TopicRecommender) and model.topic_word_.size:
        quality, topics = _judge_topics(model, split.unread, cell.seed)
        figures |= quality
    scores = _score(model, split)
    scores["user"] = as_index(tables[1]["user_id"].unique()).get_indexer(scores["user"])
    return Outcome(scores, figures, {name: str(value) for name, value in settings.items()}, topics)


def _tune(cell: Cell, split: Split) -> dict[str, Any]:
    """Return the best candidate on a second split, made from the training data alone."""
    if len(cell.candidates) == 1:
        return cell.candidates[0]
    validation = cell.splitter(split.items, split.ratings, split.users, cell.seed + 1)

    def merit(settings: dict[str, Any]) -> float:
        model = copy_with(cell.model, **{"random_state": cell.seed, **settings})
        _fit(model, validation)
        means = _score(model, validation).groupby("split").mean(numeric_only=True)
        return means.filter([NDCG] if _likes_only(split) else [NDCG, "AUC"]).mean().sum()

    return max(cell.candidates, key=merit)


@cache
def _compile_kernels(estimator: type, method: str, engine: str | None, likes_only: bool) -> None:
    """Keep compilation and imports out of the first fit's time."""
    items, ratings, users = demo_data(80, 40)
    model = copy_with(estimator(), n_topics=2, n_passes=2, method=method, engine=engine)
    with quietly():
        model.fit(items, ratings[ratings["rating"] == 1] if likes_only else ratings, users)


def _likes_only(split: Split) -> bool:
    return bool(split.ratings["rating"].all())


def _fit(model: Any, split: Split) -> None:
    with quietly():
        model.fit(split.items, split.ratings.astype({"rating": int}), users=split.users)


def _score(model: Any, split: Split) -> pd.DataFrame:
    scores = {
        name: _score_lists(model, task).join(
            _score_pairs(model, task, _likes_only(split)), how="outer"
        )
        for name, task in split.tasks.items()
    }
    return pd.concat(scores, names=["split", "user"]).reset_index()


def _score_lists(model: Any, task: Task) -> pd.DataFrame:
    likes = task.ratings[task.ratings["rating"]]
    user_ids = likes["user_id"].drop_duplicates().to_numpy()
    lists = model.recommend(user_ids, k=LIST_LENGTH, among=task.among.to_numpy())
    if "rank" in lists:
        lists = lists.sort_values("rank", kind="stable")
    elif "score" in lists:
        lists = lists.sort_values("score", ascending=False, kind="stable")
    return list_metrics(likes, lists)


def _score_pairs(model: Any, task: Task, likes_only: bool) -> pd.DataFrame:
    pairs, name = task.pairs, type(model).__name__
    try:
        found = model.predict_proba(pairs["user_id"].to_numpy(), pairs["item_id"].to_numpy())
    except (AttributeError, NotImplementedError) as error:
        if not likes_only:
            raise
        # A model that saw no dislike may have fitted no probabilities at all.
        warnings.warn(f"{name} gets no AUC: its predict_proba raised {error!r}.", stacklevel=2)
        return pd.DataFrame()
    probabilities = np.asarray(found, float)
    if probabilities.shape != (len(pairs),) or not np.isfinite(probabilities).all():
        raise ValueError(f"{name}.predict_proba must return one finite number for each pair.")
    scores = probability_metrics(pairs, probabilities)
    # With likes alone the share of "dislikes" is our own choice, so log loss would mean nothing.
    return scores if getattr(model, "is_calibrated", True) and not likes_only else scores[["AUC"]]


def _judge_topics(
    model: TopicRecommender, unread: Items, seed: int
) -> tuple[dict[str, float], list[list[str]]]:
    corpus, topic_word = model.corpus, model.topic_word_
    words = topic_quality.best_words(topic_word, _WORDS_FOR_DIVERSITY)
    first = words[:, :_WORDS_FOR_COHERENCE]
    quality = {
        "perplexity": topic_quality.perplexity(topic_word, count_like(unread, corpus).counts, seed),
        "NPMI": topic_quality.npmi(first, corpus.counts),
        "diversity": topic_quality.diversity(words),
    }
    return quality, corpus.vocabulary[first].tolist()
