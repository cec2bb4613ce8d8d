"""Training and measuring every model on one split."""

import time
from typing import Any

import pandas as pd

from svd_regularizer.comparison.baselines import case_study_models
from svd_regularizer.comparison.metrics import LIST_LENGTH, list_metrics, probability_metrics
from svd_regularizer.comparison.results import WHOLE_MODEL, Comparison
from svd_regularizer.comparison.splits import Split, Task, split_at_random
from svd_regularizer.comparison.topic_quality import perplexity
from svd_regularizer.data.corpus import Items, count_like
from svd_regularizer.data.demo import demo_data
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.models.estimators import SVDARTM, SVDLDA
from svd_regularizer.progress import progress


def compare(
    items: Items,
    ratings: pd.DataFrame,
    users: pd.DataFrame | None = None,
    *,
    like_from: float | None = None,
    random_state: int = 0,
    **settings: Any,
) -> Comparison:
    """Train SVD-ARTM, SVD-LDA and their baselines on one split, and measure them side by side.

    The tables are those of `SVDARTM.fit`. `settings`, such as `n_topics`, go to every model.
    """
    split = split_at_random(items, parse_ratings(ratings, like_from), users, random_state)
    models = case_study_models(random_state=random_state, **settings)
    _compile_kernels()
    rows = [
        (name, task, random_state, metric, value)
        for name, model in progress(models.items(), "Comparing", "model")
        for (task, metric), value in _measure(model, split, random_state).items()
    ]
    return Comparison(pd.DataFrame(rows, columns=["model", "split", "seed", "metric", "value"]))


def _compile_kernels() -> None:
    """Keep compilation out of the first model's time."""
    for estimator in (SVDARTM, SVDLDA):
        estimator(n_topics=2, n_passes=1).fit(*demo_data(40, 20))


def _measure(model: Any, split: Split, seed: int) -> dict[tuple[str, str], float]:
    start = time.perf_counter()
    model.fit(split.items, split.ratings, users=split.users)
    seconds = time.perf_counter() - start
    figures = {
        (name, metric): value
        for name, task in split.tasks.items()
        for metric, value in _score_users(model, task).mean().items()
    }
    figures[WHOLE_MODEL, "fit seconds"] = seconds
    if model.topic_word_.size:
        unread = count_like(split.unread, model.recommender_.corpus)
        figures[WHOLE_MODEL, "perplexity"] = perplexity(model.topic_word_, unread.counts, seed)
    return figures


def _score_users(model: Any, task: Task) -> pd.DataFrame:
    pairs, likes = task.pairs, task.ratings[task.ratings["rating"]]
    probabilities = model.predict_proba(pairs["user_id"].to_numpy(), pairs["item_id"].to_numpy())
    lists = model.recommend(likes["user_id"].unique(), k=LIST_LENGTH, among=task.among.to_numpy())
    return probability_metrics(pairs, probabilities).join(list_metrics(likes, lists))
