"""One cell of a grid: a model tuned, trained and measured on one split."""

import time
from dataclasses import dataclass
from functools import cache
from typing import Any

import pandas as pd

from svd_regularizer.comparison import topic_quality, trial
from svd_regularizer.comparison.metrics import FIT_SECONDS, TWIN_TOPICS, ndcg_name
from svd_regularizer.comparison.splits import Split, Splitter
from svd_regularizer.comparison.tuning import copy_with
from svd_regularizer.data.corpus import Items, count_like
from svd_regularizer.data.demo import demo_data
from svd_regularizer.data.report import quietly
from svd_regularizer.data.tables import as_index
from svd_regularizer.estimators import SVDARTM, SVDLDA, TopicRecommender

_WORDS_FOR_COHERENCE, _WORDS_FOR_DIVERSITY = 10, 25

Tables = tuple[Items, pd.DataFrame, pd.DataFrame | None]  # the ratings come from `parse_ratings`


@dataclass(frozen=True)
class Cell:
    model: Any
    candidates: list[dict[str, Any]]
    splitter: Splitter
    seed: int
    k: int

    def model_with(self, settings: dict[str, Any]) -> Any:
        return copy_with(self.model, **{"random_state": self.seed, **settings})


@dataclass(frozen=True)
class Outcome:
    scores: pd.DataFrame  # as in `trial.Measures`, with the users numbered
    coverage: dict[str, float]  # by split
    figures: dict[str, float]  # of the whole model
    settings: dict[str, str]  # what tuning chose
    topics: list[list[str]]


def run_cell(cell: Cell, tables: Tables) -> Outcome:
    split = cell.splitter(*tables, cell.seed)
    settings = _tune(cell, split)
    model = cell.model_with(settings)
    if isinstance(model, TopicRecommender):
        estimator = SVDLDA if isinstance(model, SVDLDA) else SVDARTM
        given = model.get_params()
        _compile_kernels(estimator, given["method"], given.get("engine"), split.has_dislikes)
    start = time.perf_counter()
    trial.fit(model, split)
    figures = {FIT_SECONDS: time.perf_counter() - start}
    topics: list[list[str]] = []
    if split.unread is not None and isinstance(model, TopicRecommender) and model.topic_word_.size:
        quality, topics = _judge_topics(model, split.unread, cell.seed)
        figures |= quality
    scores, coverage = trial.measure(model, split, cell.k)
    scores["user"] = as_index(tables[1]["user_id"].unique()).get_indexer(scores["user"])
    chosen = {name: str(value) for name, value in settings.items()}
    return Outcome(scores, coverage, figures, chosen, topics)


def _tune(cell: Cell, split: Split) -> dict[str, Any]:
    """Return the best candidate on a second split, made from the training data alone."""
    if len(cell.candidates) == 1:
        return cell.candidates[0]
    validation = cell.splitter(split.items, split.ratings, split.users, cell.seed + 1)
    metrics = [ndcg_name(cell.k), "AUC"] if split.has_dislikes else [ndcg_name(cell.k)]

    def merit(settings: dict[str, Any]) -> float:
        model = cell.model_with(settings)
        trial.fit(model, validation)
        scores = trial.measure(model, validation, cell.k).scores
        return scores.groupby("split")[metrics].mean().mean().sum()

    return max(cell.candidates, key=merit)


@cache
def _compile_kernels(estimator: type, method: str, engine: str | None, has_dislikes: bool) -> None:
    """Keep compilation and imports out of the first fit's time."""
    items, ratings, users = demo_data(80, 40)
    model = copy_with(estimator(), n_topics=2, n_passes=2, method=method, engine=engine)
    with quietly():
        model.fit(items, ratings if has_dislikes else ratings[ratings["rating"] == 1], users)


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
        TWIN_TOPICS: topic_quality.count_twins(first),
    }
    return quality, corpus.vocabulary[first].tolist()
