"""Accuracy and times beside other recommenders. docs/peers.md gives the method."""

import subprocess
import sys
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory

from benchmarks import peers
from benchmarks.peer_tuning import tuned_peers
from benchmarks.serving import compare_calls
from benchmarks.timing import Figures, table_of, take_turns
from svd_regularizer import SVDARTM, Corpus, compare
from svd_regularizer.comparison import trial
from svd_regularizer.comparison.baselines import TfidfCosine, Trending
from svd_regularizer.comparison.metrics import ndcg_name
from svd_regularizer.comparison.outcome import Comparison
from svd_regularizer.comparison.sources import Source
from svd_regularizer.comparison.splits import AtRandom, ByTime, Split, Splitter
from svd_regularizer.comparison.tuning import Tunable, copy_with
from svd_regularizer.data.item_texts import item_texts
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.data.tables import standard_columns
from svd_regularizer.serving.recommender import Recommender

QUICK = {"n_topics": 16, "n_passes": 3, "tau": 0, "n_factors": 64, "max_splits": 1}
_OURS, _RIVAL = "SVDARTM", "Blend"
_K_AT_RANDOM, _K_BY_TIME = 50, 10


class Contest:
    """Every model gets the same texts, dates and ratings, and no attributes.

    The peers' settings and finished fits are kept in the folder `out`, so a stopped run resumes.
    """

    def __init__(self, source: Source, like_from: float | None, out: Path) -> None:
        self._items, self._out = as_texts(source.items), out
        self._ratings = parse_ratings(source.ratings, like_from)
        self._remembered = Memory(out / "peers", verbose=0).cache

    def at_random(self, n_seeds: int) -> pd.DataFrame:
        result = self._compare(AtRandom(), {"TF-IDF cosine": TfidfCosine()}, _K_AT_RANDOM, n_seeds)
        return _accuracy(result, peers.TASKS)

    def by_time(self, n_seeds: int) -> pd.DataFrame:
        if "timestamp" not in self._ratings:
            return pd.DataFrame({"": ["These ratings have no timestamps."]}, [""])
        result = self._compare(ByTime(), {"Trending": Trending()}, _K_BY_TIME, n_seeds)
        return _accuracy(result, result.scores["split"].unique())

    def slow_peers(self, most_seconds: float) -> pd.DataFrame:
        train, split, k = self._remembered(peers.train_to_best), self._first_split, _K_AT_RANDOM
        found = {name: train(name, split, k, most_seconds) for name in peers.PEERS}
        for name, model in (_OURS, SVDARTM()), ("SVDARTM, quick", SVDARTM(**QUICK)):
            trial.fit(model, split)
            scores = trial.measure(model, split, k).scores
            found[name] = scores.groupby("split").mean(numeric_only=True).loc[peers.TASKS]
        shown = [ndcg_name(k), f"recall@{k}", "epochs", "seconds", "still gaining"]
        return pd.concat(found)[shown].astype(object).fillna("")

    def times(self, n_rounds: int) -> pd.DataFrame:
        """Our fit includes its own validation. The peers' leave out their choice of settings."""
        split = self._first_split
        models = {_OURS: SVDARTM(), "SVDARTM, quick": SVDARTM(**QUICK)}
        models |= self._tuned(AtRandom(), _K_AT_RANDOM)

        def fit(model: Any) -> None:
            trial.fit(copy_with(model), split)

        fits = take_turns({name: partial(fit, model) for name, model in models.items()}, n_rounds)
        return table_of({name: {"fit, s": fits[name]} for name in models})

    def calls(self, n_rounds: int) -> Figures:
        trial.fit(model := SVDARTM(), self._first_split)
        lists = take_turns({"all": partial(model.recommend, k=_K_AT_RANDOM)}, n_rounds)
        found: Figures = {f"top {_K_AT_RANDOM} for all, s": lists["all"]}
        return found | compare_calls(model, n_rounds) | _command(model, 2 * n_rounds)

    @cached_property
    def _first_split(self) -> Split:
        return AtRandom()(self._items, self._ratings, None, 0)

    def _tuned(self, splitter: Splitter, k: int) -> dict[str, Any]:
        split = splitter(self._items, self._ratings, None, 0)
        tuned = self._remembered(tuned_peers)(split, splitter, k)
        print("The peers' settings:", tuned[_RIVAL].get_params(), flush=True)
        return tuned

    def _compare(
        self, splitter: Splitter, baselines: dict[str, Any], k: int, n_seeds: int
    ) -> Comparison:
        models = baselines | self._tuned(splitter, k) | {_OURS: SVDARTM()}
        rows = {name: Tunable(model, {}, (type(splitter),)) for name, model in models.items()}
        options = {"k": k, "n_seeds": n_seeds, "cache": self._out / "cells"}
        return compare(self._items, self._ratings, models=rows, **options)


def _accuracy(result: Comparison, splits: Any) -> pd.DataFrame:
    """Return each model's NDCG and recall, and how far ours are ahead of the blend's."""
    keys = ["split", "metric"]
    table = result.summary().pivot(index=keys, columns="model", values="mean")[result.models]
    table = table.map("{:.3f}".format)
    gaps = result.difference(_OURS, _RIVAL).set_index(keys)
    table[f"{_OURS} less {_RIVAL}"] = gaps.apply(
        lambda gap: "{mean:+.3f} ({low:+.3f} to {high:+.3f}), {verdict}".format(**gap), axis=1
    )
    return table.loc[list(splits), [ndcg_name(result.k), f"recall@{result.k}"], :]


def as_texts(items: pd.DataFrame | Corpus) -> pd.DataFrame:
    """Return `item_id` and `text`, with a bag of words written out again."""
    if isinstance(items, Corpus):
        counts = items.counts.astype(np.int64)
        words = items.vocabulary[counts.indices.repeat(counts.data)]
        texts = map(" ".join, np.split(words, counts.sum(axis=1).cumsum()[:-1]))
        return pd.DataFrame({"item_id": items.item_ids, "text": list(texts)})
    item_ids, texts = item_texts(items)
    table = pd.DataFrame({"item_id": item_ids, "text": texts.array})
    if isinstance(items, pd.DataFrame) and "published" in (
        items := standard_columns(items, "items")
    ):
        table["published"] = items["published"].array
    return table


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
