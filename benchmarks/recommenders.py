"""Training and serving, beside other recommenders on one split."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.serving import compare_calls
from benchmarks.timing import Figures, take_turns
from lda_baseline.runtime.compiled import thread_count
from svd_regularizer import SVDARTM, Corpus
from svd_regularizer.comparison.metrics import LIST_LENGTH, list_metrics
from svd_regularizer.comparison.splits import Split
from svd_regularizer.data.item_texts import item_texts
from svd_regularizer.data.sparse import likes_of
from svd_regularizer.serving.recommender import Recommender
from svd_regularizer.serving.top_k import best_columns

QUICK = {"n_topics": 16, "n_passes": 3, "tau": 0, "n_factors": 64, "max_splits": 1}
_PEER_BUDGET = 30  # times the quick fit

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


def compare_recommenders(split: Split, rival: type | None, n_rounds: int) -> Figures:
    """Fit from raw text. A `rival` has `fit(items, ratings)` and `recommend(users, k, among)`."""
    items, ratings = as_texts(split.items), split.ratings.astype({"rating": int})
    models = {"default": SVDARTM(), "quick": SVDARTM(**QUICK)}
    if rival:
        models["rival"] = rival()
    with threadpool_limits(1, "blas"):  # peers built on implicit run their own threads
        fits = take_turns({n: partial(m.fit, items, ratings) for n, m in models.items()}, n_rounds)
    users, every_item = ratings["user_id"].unique(), items["item_id"].to_numpy()
    lists = take_turns(
        {n: partial(m.recommend, users, LIST_LENGTH, every_item) for n, m in models.items()},
        n_rounds,
    )
    found: Figures = {}
    for name, model in models.items():
        found[f"{name}: fit, s"] = fits[name]
        found[f"{name}: warm, new-item recall"] = _recalls(split, model.recommend)
    found["top 50 for all, s"] = lists["default"]
    if rival:
        found["fit, rival / default"] = fits["rival"] / fits["default"]
        found["fit, rival / quick"] = fits["rival"] / fits["quick"]
        found["top 50 for all, rival / ours"] = lists["rival"] / lists["default"]
    found |= compare_calls(models["default"], n_rounds) | _command(models["default"], 2 * n_rounds)
    return found | _to_their_best(split, models["quick"], fits["quick"].median())


def _recalls(split: Split, recommend: Recommend) -> np.ndarray:
    found = []
    for task in split.tasks["warm items"], split.tasks["new items"]:
        likes = task.ratings[task.ratings["rating"]]
        lists = recommend(likes["user_id"].unique(), LIST_LENGTH, task.among.to_numpy())
        found.append(list_metrics(likes, lists)[f"recall@{LIST_LENGTH}"].mean())
    return np.round(found, 3)


def _ratings(model: Recommender) -> sp.csr_array:
    return model.model_.users["weights"].sign()


def _to_their_best(split: Split, quick: Recommender, quick_seconds: float) -> Figures:
    ratings = _ratings(quick)

    def judge(scores: peers.Scores) -> np.ndarray:
        def recommend(user_ids: np.ndarray, k: int, among: np.ndarray) -> pd.DataFrame:
            users, items = quick.user_ids.get_indexer(user_ids), quick.item_ids.get_indexer(among)
            products = scores.users[users] @ scores.items[items].T
            products[ratings[users][:, items].nonzero()] = -np.inf
            rows, columns, _ = best_columns(products, k)
            return pd.DataFrame({"user_id": user_ids[rows], "item_id": among[columns]})

        return _recalls(split, recommend)

    found: Figures = {}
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
