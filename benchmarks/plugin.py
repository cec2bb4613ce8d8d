"""BigARTM with the plugin against BigARTM without it, and writing BigARTM's batches."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import pandas as pd
import scipy.sparse as sp

from benchmarks.timing import Figures, take_turns
from svd_regularizer import SVDRegularizer, write_batches
from svd_regularizer.bigartm.exchange import DocumentExchange, PhiReader
from svd_regularizer.bigartm.native import artm
from svd_regularizer.data.corpus import Corpus

_TOPICS, _PASSES = 128, 15
_BATCHED_DOCUMENTS = 5000


def compare_plugin(
    corpus: Corpus, ratings: pd.DataFrame, like_from: float | None, n_threads: int, n_rounds: int
) -> Figures:
    """Time `fit_offline` from batch files. The plugin's time includes making the regularizer."""
    exchanges = []
    with TemporaryDirectory() as folder:
        batches = write_batches(corpus, folder)

        def fit(*regularizers: Any) -> None:
            settings = {"num_processors": n_threads, "dictionary": batches.dictionary}
            with artm.ARTM(num_topics=_TOPICS, regularizers=regularizers, **settings) as model:
                model.fit_offline(batches, _PASSES)

        def fit_with_plugin() -> None:
            with _timing_exchange() as spans:
                fit(SVDRegularizer(ratings, like_from=like_from))
            exchanges.append(sum(spans))

        seconds = take_turns({"plugin": fit_with_plugin, "stock": fit}, n_rounds)
    return {
        "fit with the plugin, s": seconds["plugin"],
        "with / without": seconds["plugin"] / seconds["stock"],
        "exchange, % of the fit": 100 * pd.Series(exchanges) / seconds["plugin"],
    }


@contextmanager
def _timing_exchange() -> Iterator[list[float]]:
    """Yield a list that gains the seconds of each read from BigARTM and each write to it."""
    spans = []

    def timed(function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            start = time.perf_counter()
            result = function(*arguments)
            spans.append(time.perf_counter() - start)
            return result

        return call

    with (
        patch.object(PhiReader, "read", timed(PhiReader.read)),
        patch.object(DocumentExchange, "_configure", timed(DocumentExchange._configure)),
    ):
        yield spans


def compare_batches(corpus: Corpus, n_rounds: int) -> Figures:
    """Write the first documents as batch files with their dictionary, both ways.

    `bow_n_wd` gets a sparse matrix, which it reads faster than a dense one.
    """
    counts = corpus.counts[:_BATCHED_DOCUMENTS]
    some, n_wd = Corpus(counts, corpus.vocabulary), sp.csc_matrix(counts.T)
    vocabulary = dict(enumerate(corpus.vocabulary))

    def ours() -> None:
        with TemporaryDirectory() as folder:
            write_batches(some, folder)

    def theirs() -> None:
        with TemporaryDirectory() as folder:
            artm.BatchVectorizer(
                data_format="bow_n_wd",
                n_wd=n_wd,
                vocabulary=vocabulary,
                target_folder=f"{folder}/new",
            )

    seconds = take_turns({"ours": ours, "bow_n_wd": theirs}, n_rounds)
    return {"batches, bow_n_wd / ours": seconds["bow_n_wd"] / seconds["ours"]}
