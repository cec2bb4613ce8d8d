"""Choosing the peers' settings on a split inside the training ratings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from benchmarks.blend import ALS, PARTS, TIME_PARTS, Blend, weighted_sum
from svd_regularizer.comparison import trial
from svd_regularizer.comparison.baselines import EASE
from svd_regularizer.comparison.metrics import list_metrics, ndcg_name
from svd_regularizer.comparison.splits import WARM_ITEMS, AtRandom, ByTime, Split, Splitter
from svd_regularizer.serving.top_k import best_columns

# A search starts in the middle of each row.
_ALS_VALUES = {
    "confidence": (1, 2, 4, 8, 16, 32, 64, 128, 256),
    "regularization": (5, 10, 20, 40, 80, 160, 320, 640),
}
_EASE_VALUES = {"ridge": (3, 10, 30, 100, 300, 1000, 3000)}
_WEIGHTS = (0, *(2.0**power for power in range(-4, 6)))
_MOST_USERS_IN_A_TASK, _MOST_LISTS = 1000, 3000


def tuned_peers(split: Split, splitter: Splitter, k: int) -> dict[str, Any]:
    """Return the peers by name, with the settings that gain most NDCG@`k` on validation."""
    training = split.items, split.ratings, split.users
    warm = sampled(AtRandom()(*training, 1), [WARM_ITEMS])

    def on_warm_items(model: Any) -> float:
        trial.fit(model, warm)
        return trial.measure(model, warm, k).scores[ndcg_name(k)].mean()

    als = _climb(_ALS_VALUES, lambda **settings: on_warm_items(ALS(**settings)))
    ease = _climb(_EASE_VALUES, lambda **settings: on_warm_items(EASE(**settings)))
    parts = PARTS + TIME_PARTS if isinstance(splitter, ByTime) else PARTS
    blend = Blend(dict.fromkeys(parts, 1), ease_ridge=ease["ridge"], **als)
    weights = _best_weights(blend, sampled(splitter(*training, 1)), k)
    return {
        "ALS": ALS(**als),
        "EASE": EASE(**ease),
        "Blend": Blend(weights, ease_ridge=ease["ridge"], **als),
    }


def sampled(split: Split, names: Sequence[str] | None = None) -> Split:
    """Return the split with a sample of the users to ask, in all kinds of task or those named."""
    rng, tasks = np.random.default_rng(0), []
    n_users = min(_MOST_USERS_IN_A_TASK, _MOST_LISTS // len(split.tasks))
    for task in split.tasks:
        pairs = task.pairs
        if names is None or pairs["split"].isin(names).all():
            asked = rng.permutation(pairs["user_id"][pairs["rating"]].unique())[:n_users]
            tasks.append(replace(task, pairs=pairs[pairs["user_id"].isin(asked)]))
    return replace(split, tasks=tasks)


class _Answer(NamedTuple):
    """The blend's parts for one task, before they are weighted."""

    parts: dict[str, np.ndarray]
    rated: tuple[np.ndarray, np.ndarray]  # the cells that no list may hold
    first_visit: int
    likes: pd.DataFrame  # `visit`, `split`, and the parts' column as `item_id`


def _best_weights(blend: Blend, split: Split, k: int) -> dict[str, float]:
    answers = list(_answers(blend, split))
    likes = pd.concat([answer.likes for answer in answers])
    split_of_visit = likes.groupby("visit")["split"].first()

    def merit(**weights: float) -> float:
        lists = []
        for answer in answers:
            scores = weighted_sum(answer.parts, weights)
            scores[answer.rated] = -np.inf
            rows, columns, _ = best_columns(scores, k)
            lists.append(pd.DataFrame({"visit": answer.first_visit + rows, "item_id": columns}))
        gains = list_metrics(likes, pd.concat(lists, ignore_index=True), k, by="visit")[
            ndcg_name(k)
        ]
        return gains.groupby(split_of_visit).mean().sum()

    return _climb(dict.fromkeys(blend.weights, _WEIGHTS), merit)


def _answers(blend: Blend, split: Split) -> Iterator[_Answer]:
    """Fit the blend and go through the tasks once, so that trying weights takes no new fit."""
    trial.fit(blend, split)
    n_visits = 0
    for task in split.tasks:
        if task.items_before is not None:
            blend.add_items(task.items_before)
        likes = task.pairs[task.pairs["rating"]]
        if len(likes):
            rows, user_ids = pd.factorize(likes["user_id"])
            users = blend.user_ids_.get_indexer(user_ids)
            items = blend.item_ids_.get_indexer(task.among)
            likes = likes.assign(
                visit=n_visits + rows, item_id=task.among.get_indexer(likes["item_id"])
            )
            rated = blend.signs_[users][:, items].nonzero()
            yield _Answer(blend.parts(users, items), rated, n_visits, likes)
            n_visits += len(users)
        if task.ratings_after is not None:
            blend.add_ratings(task.ratings_after)


def _climb(values: Mapping[str, Sequence[float]], merit: Callable[..., float]) -> dict[str, float]:
    """Move one setting at a time to a neighbouring value, until no such move gains."""
    merit, before = cache(merit), None
    best = {name: row[len(row) // 2] for name, row in values.items()}
    while best != before:
        before = best
        for name, row in values.items():
            place = row.index(best[name])
            neighbours = [best | {name: value} for value in row[max(place - 1, 0) : place + 2]]
            best = max([best, *neighbours], key=lambda settings: merit(**settings))
    return best
