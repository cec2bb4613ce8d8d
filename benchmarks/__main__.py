"""Time the product beside its peers. A figure is the median of some rounds, and their range."""

from argparse import Namespace
from collections.abc import Callable
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks import (
    apart,
    artm,
    em,
    fold_in,
    gibbs,
    growth,
    held_out,
    memory,
    parity,
    plugin,
    reading,
    serving,
    streaming,
    supervised,
)
from benchmarks.generated import generate
from benchmarks.recommenders import Contest
from benchmarks.timing import shown, table_of
from experiments.common import load_data, make_parser
from svd_regularizer import SVDARTM, demo_data
from svd_regularizer.comparison.sources import Source
from svd_regularizer.comparison.splits import AtRandom, Split
from svd_regularizer.data.corpus import Corpus, as_corpus
from svd_regularizer.data.ratings import parse_ratings
from svd_regularizer.io.lines import InputFile


class Benchmarks:
    def __init__(self, options: Namespace) -> None:
        self._options, self._rounds = options, options.rounds

    def parity(self) -> pd.DataFrame:
        """ARTM's largest difference from BigARTM, from the same φ"""
        if not self._options.modal_texts:
            return pd.DataFrame({"": ["Pass --modal-texts to measure this."]})
        return parity.compare_models(self._options.modal_texts)

    def em(self) -> pd.DataFrame:
        """An EM pass, against BigARTM's"""
        return self._cells(em.compare_passes, "BigARTM / ours", "pass, s")

    def fit(self) -> pd.DataFrame:
        """Default ARTM's time to the perplexity of BigARTM's 30 passes"""
        return self._cells(artm.compare_fits, "BigARTM / ours", "fit, s")

    def regularized(self) -> pd.DataFrame:
        """A pass with the usual regularizers, against BigARTM's"""
        return self._cells(artm.compare_regularized_passes, "BigARTM / ours", "pass, s")

    def streamed(self) -> pd.DataFrame:
        """A pass over a folder of batches, against BigARTM's"""
        return self._cells(artm.compare_streamed_passes, "BigARTM / ours", "pass, s")

    def held_out(self) -> pd.DataFrame:
        """Time to the held-out perplexity of other libraries' LDA"""
        return self._cells(held_out.compare_fits, "closest peer / ours", "fit, s")

    def stream_memory(self) -> pd.DataFrame:
        """Synthetic texts from disk at 128 topics, and a tenth of them"""
        return streaming.measure_memory(self._options.streamed_texts)

    def cluster(self) -> pd.DataFrame:
        """A pass over synthetic texts at 128 topics, on Dask workers of one thread"""
        figures = streaming.compare_workers(self._options.streamed_texts, self._rounds)
        return table_of({"": figures}).T

    def gibbs(self) -> pd.DataFrame:
        """A Gibbs sweep, against tomotopy's"""
        return self._cells(gibbs.compare_sweeps, "tomotopy / ours", "ns / token")

    def supervised(self) -> pd.DataFrame:
        """SupervisedLDA, against tomotopy's SLDAModel"""
        return self._cells(supervised.compare_fits, "tomotopy / ours", "fit, s")

    def responses(self) -> pd.DataFrame:
        """SupervisedLDA's predictions, against tomotopy's"""
        if self._options.responses:
            texts = pd.read_csv(self._options.responses)
        else:  # synthetic: each text's share of likes
            items, ratings, _ = demo_data()
            texts = items.merge(ratings.groupby("item_id", as_index=False)["rating"].mean())
        figures = supervised.compare_predictions(texts["text"], texts["rating"], self._rounds)
        return table_of({"": figures}).T

    def plugin(self) -> pd.DataFrame:
        """BigARTM with the plugin at 128 topics, and writing its batches"""
        corpus, like_from = as_corpus(self._source.items), self._options.like_from
        rows = {
            n: plugin.compare_plugin(corpus, self._source.ratings, like_from, n, self._rounds)
            for n in self._options.threads
        }
        rows[min(rows)] |= plugin.compare_batches(corpus, self._rounds)
        return table_of(rows).rename_axis("threads").T

    def peers(self) -> pd.DataFrame:
        """Accuracy on random splits, against ALS, EASE and a blend of them with the texts"""
        return self._contest.at_random(self._options.seeds)

    def live_peers(self) -> pd.DataFrame:
        """Accuracy in time order, against the same peers and trends"""
        return self._contest.by_time(self._options.seeds)

    def slow_peers(self) -> pd.DataFrame:
        """Accuracy on one random split, against LightFM and cornac's CTR at their best"""
        return self._contest.slow_peers(self._options.peer_seconds)

    def peer_times(self) -> pd.DataFrame:
        """A fit from raw text, against ALS, EASE and the blend"""
        return self._contest.times(self._rounds)

    def recommenders(self) -> pd.DataFrame:
        """A trained model's lists, against implicit's"""
        return table_of({"": self._contest.calls(self._rounds)}).T

    def serving(self) -> pd.DataFrame:
        """A live model's calls on synthetic data, against implicit's"""
        return serving.measure_serving(self._options.catalogue, self._rounds)

    def reading(self) -> pd.DataFrame:
        """Reading CSV files, against pandas"""
        return reading.compare_reading(self._rounds)

    def updates(self) -> pd.DataFrame:
        """Recall after add_items and add_ratings, against a refit's"""
        return fold_in.compare_with_refit(self._split)

    def growth(self) -> pd.DataFrame:
        """Each step on small and large synthetic data"""
        return growth.measure_growth(self._rounds)

    def memory(self) -> pd.DataFrame:
        """Peak memory in GB, at 128 topics"""
        return pd.DataFrame({name: memory.measure_memory(c) for name, c in self._corpora.items()})

    def compilation(self) -> pd.DataFrame:
        """Compilation, which no other figure includes"""
        return apart.measure_compilation()

    def scale(self) -> pd.DataFrame:
        """A million synthetic texts at 128 topics, and a tenth of that"""
        return apart.measure_scale()

    def _cells(self, compare: Callable[..., Any], ratio: str, time: str) -> pd.DataFrame:
        rows = {
            (name, *cell): compare(corpus.counts, *cell, self._rounds)
            for name, corpus in self._corpora.items()
            for cell in product(self._options.topics, self._options.threads)
        }
        for (name, n_topics, n_threads), row in rows.items():
            if n_threads > 1 and 1 in self._options.threads:
                row["1 thread / these"] = rows[name, n_topics, 1][time] / row[time]
        mean = np.exp(np.mean([np.log(row[ratio].median()) for row in rows.values()]))
        print(f"{ratio}, geometric mean: {mean:.3g}")
        return table_of(rows).rename_axis(["texts", "topics", "threads"])

    @cached_property
    def _source(self) -> Source:
        if self._options.data or self._options.items:
            return load_data(self._options)
        return Source("synthetic", *generate(8000, n_words=20_000), None)

    @cached_property
    def _contest(self) -> Contest:
        return Contest(self._source, self._options.like_from, self._options.out)

    @cached_property
    def _corpora(self) -> dict[str, Corpus]:
        options, corpora = self._options, {}
        if options.data or options.items or not options.texts:
            corpora[self._source.name] = as_corpus(self._source.items)
        for path in options.texts:
            lines = pd.DataFrame({"text": InputFile(path).lines()})
            corpora[path.parent.name] = as_corpus(lines.assign(item_id=lines.index))
        return corpora

    @cached_property
    def _split(self) -> Split:
        source = self._source
        ratings = parse_ratings(source.ratings, self._options.like_from)
        return AtRandom()(source.items, ratings, source.users, 0)


def main() -> None:
    parts = [name for name in vars(Benchmarks) if not name.startswith("_")]
    parser = make_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, help="by default, all but scale")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--topics", type=int, nargs="+", default=[32, 128, 512])
    parser.add_argument("--catalogue", type=int, default=10_000, help="items, for serving")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--streamed-texts", type=int, default=200_000, help="how many to generate")
    parser.add_argument("--texts", type=Path, nargs="+", default=[], help="one text on each line")
    parser.add_argument("--modal-texts", type=Path, help="a Vowpal Wabbit file, for parity")
    parser.add_argument("--responses", type=Path, help="a CSV file with text and rating")
    parser.add_argument("--seeds", type=int, default=3, help="for peers and live_peers")
    parser.add_argument("--peer-seconds", type=float, default=60, help="for each of slow_peers")
    options = parser.parse_args()
    SVDARTM(n_topics=8).fit(*demo_data(300, 200)).recommend()  # compiles
    benchmarks = Benchmarks(options)
    for name in options.only or [part for part in parts if part != "scale"]:
        measure = getattr(benchmarks, name)
        print(f"\n{measure.__doc__}", flush=True)
        print(measure().map(shown).to_string(), flush=True)


if __name__ == "__main__":
    main()
