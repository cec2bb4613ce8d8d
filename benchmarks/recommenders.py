"""Training and serving, beside other recommenders."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.blend import ALS, Blend
from benchmarks.serving import compare_calls
from benchmarks.timing import Figures, table_of, take_turns
from lda_baseline.runtime.compiled import thread_count
from svd_regularizer import SVDARTM, Corpus, compare
from svd_regularizer.comparison.metrics import LIST_LENGTH, list_metrics
from svd_regularizer.comparison.outcome import Comparison
from svd_regularizer.comparison.sources import Source
from svd_regularizer.comparison.splits import Split
from svd_regularizer.data.item_texts import item_texts
from svd_regularizer.data.report import quietly
from svd_regularizer.data.sparse import likes_of
from svd_regularizer.serving.recommender import Recommender
from svd_regularizer.serving.top_k import best_columns

QUICK = {"n_topics": 16, "n_passes": 3, "tau": 0, "n_factors": 64, "max_splits": 1}
_PEER_BUDGET = 30  # times the quick fit
_OURS, _PEERS = ("default", "quick"), ("ALS", "blend")
_TASKS, _RECALL = ("warm items", "new items"), f"recall@{LIST_LENGTH}"

Recommend = Callable[[np.ndarray, int, np.ndarray], pd.DataFrame]


def as_texts(items: pd.DataFrame | Corpus) -> pd.DataFrame:
    """Return `item_id` and `text`, with a bag of words written out again."""
    if isinstance(items, Corpus):
        counts = items.counts.astype(np.int64)
        words = items.vocabulary[counts.indices.repeat(counts.data)]
        texts = map(" ".join, np.split(words, counts.sum(axis=1).cumsum()[:-1]))
        return pd.DataFrame({"item_id": items.item_ids, "text": list(texts)})
    item_ids, texts = item_texts(items)
    return pd.DataFrame({"item_id": item_ids, "text": texts.array})


def compare_recommenders(
    source: Source, split: Split, like_from: float | None, n_seeds: int, n_rounds: int
) -> pd.DataFrame:
    """Measure recall on `n_seeds` random splits, and times on `split`.

    All models are fitted on the ratings and the raw texts, with no attributes and no timestamps.
    """
    models = {"default": SVDARTM(), "quick": SVDARTM(**QUICK), "ALS": ALS(), "blend": Blend()}
    result = compare(
        as_texts(source.items),
        source.ratings,
        models=models,
        like_from=like_from,
        n_seeds=n_seeds,
        by_time=False,
    )
    columns = {name: _accuracy(result, name) for name in models}
    for name, figures in _times(models, split, n_rounds).items():
        columns[name] |= figures
    columns["default"] |= compare_calls(models["default"], n_rounds)
    columns["default"] |= _command(models["default"], 2 * n_rounds)
    print("The peers' settings on the timed split:", models["blend"].settings_)
    return table_of(columns).T


def _accuracy(result: Comparison, name: str) -> Figures:
    """Return a model's recalls and, for one of ours, how far they are ahead of each peer's."""

    def recalls(table: pd.DataFrame) -> Iterator[Any]:
        return table[table["split"].isin(_TASKS) & (table["metric"] == _RECALL)].itertuples()

    summary = result.summary()
    own = summary[summary["model"] == name]
    found: Figures = {f"{row.split}: {_RECALL}": f"{row.mean:.3f}" for row in recalls(own)}
    for peer in _PEERS if name in _OURS else ():
        for row in recalls(result.difference(name, peer)):
            gap = f"{row.mean:+.3f} ({row.low:+.3f} to {row.high:+.3f}), {row.verdict}"
            found[f"{row.split}: less {peer}'s"] = gap
    return found


def _times(models: dict[str, Any], split: Split, n_rounds: int) -> dict[str, Figures]:
    """Our times include the fit's own validation. The peers' leave out their choice of settings."""
    items, ratings = _training_tables(split)
    users, every_item = ratings["user_id"].unique(), items["item_id"].to_numpy()
    models["blend"].fit(items, ratings)  # chooses both peers' settings
    steps = {
        "fit": {name: partial(model.fit, items, ratings) for name, model in models.items()},
        f"top {LIST_LENGTH} for all": {
            name: partial(model.recommend, users, LIST_LENGTH, every_item)
            for name, model in models.items()
        },
    }
    found: dict[str, Figures] = {name: {} for name in models}
    for step, work in steps.items():
        with quietly():
            times = take_turns(work, n_rounds)
        for name in models:
            found[name][f"{step}, s"] = times[name]
        for name, peer in product(_OURS, _PEERS):
            found[name][f"{step}, {peer} / ours"] = times[peer] / times[name]
    return found


def _training_tables(split: Split) -> tuple[pd.DataFrame, pd.DataFrame]:
    return as_texts(split.items), split.ratings.astype({"rating": int})


def _recalls(split: Split, recommend: Recommend) -> np.ndarray:
    found = []
    for task in (split.tasks[name] for name in _TASKS):
        likes = task.ratings[task.ratings["rating"]]
        lists = recommend(likes["user_id"].unique(), LIST_LENGTH, task.among.to_numpy())
        found.append(list_metrics(likes, lists)[_RECALL].mean())
    return np.round(found, 3)


def compare_slow_peers(split: Split, n_rounds: int) -> Figures:
    """Train LightFM and CTR to their best, beside the quick setting."""
    quick = SVDARTM(**QUICK)
    with quietly():
        fits = take_turns({"quick": partial(quick.fit, *_training_tables(split))}, n_rounds)
    quick_seconds, ratings = fits["quick"].median(), quick.model_.users["weights"].sign()

    def judge(scores: peers.Scores) -> np.ndarray:
        def recommend(user_ids: np.ndarray, k: int, among: np.ndarray) -> pd.DataFrame:
            users, items = quick.user_ids.get_indexer(user_ids), quick.item_ids.get_indexer(among)
            products = scores.users[users] @ scores.items[items].T
            products[ratings[users][:, items].nonzero()] = -np.inf
            rows, columns, _ = best_columns(products, k)
            return pd.DataFrame({"user_id": user_ids[rows], "item_id": among[columns]})

        return _recalls(split, recommend)

    found: Figures = {
        "quick: fit, s": fits["quick"],
        "quick: warm, new-item recall": _recalls(split, quick.recommend),
    }
    for name, peer in ("LightFM", peers.lightfm), ("CTR", peers.ctr):
        epochs = peer(quick.corpus.counts, likes_of(ratings), thread_count(None))
        with threadpool_limits(1, "blas"):  # CTR's solves are too small for more
            best = peers.train_to_best(epochs, judge, _PEER_BUDGET * quick_seconds)
        ratio = f"{'over ' * best.was_still_gaining}{best.seconds / quick_seconds:.3g}"
        found[f"{name} to its best / quick"] = ratio
        found[f"{name}: warm, new-item recall"] = best.recalls
    return found


def _command(model: Recommender, n_rounds: int) -> Figures:
    def python(*arguments: Any) -> Callable[[], object]:
        command = [sys.executable, "-c", *map(str, arguments)]
        return partial(subprocess.run, command, check=True, capture_output=True)

    with TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.npz"))
        program = "from svd_regularizer.cli import main; main()"
        ours = python(program, "recommend", path, "--user", model.user_ids[0])
        times = take_turns({"ours": ours, "pandas": python("import pandas")}, 1 + n_rounds)[1:]
    return {
        "recommend command, s": times["ours"],
        "recommend command / import pandas": times["ours"] / times["pandas"],
    }
