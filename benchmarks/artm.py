"""`ARTM` against BigARTM: a whole fit, a regularized pass, and a pass from disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benchmarks.em import perplexity
from benchmarks.timing import Figures, seconds, take_turns
from svd_regularizer import ARTM, DecorrelatePhi, SmoothSparsePhi, SmoothSparseTheta, write_batches
from svd_regularizer.bigartm.driver import model_in_memory
from svd_regularizer.bigartm.exchange import PhiReader
from svd_regularizer.bigartm.native import artm
from svd_regularizer.bigartm.stock import as_native
from svd_regularizer.data.corpus import as_corpus
from svd_regularizer.engines.em import random_phi

_THEIR_PASSES, _TOLERANCE = 30, 1.01
# Enough passes are timed together, on top of a fit's first, to outweigh the noise in its start.
_FEWEST_PASSES, _PASSES_TIMES_TOPICS = 5, 1280
# The best of those that docs/speed-topics.md lists: iterations on a document, and kappa.
_ONLINE, _UPDATES_PER_PASS = [(10, 0.3), (5, 0.3), (10, 0.1)], 6
_ONLINE_PATIENCE = 15  # times our own time


def compare_fits(counts: sp.csr_array, n_topics: int, n_threads: int, n_rounds: int) -> Figures:
    """Ours is the whole of `fit`. BigARTM's is its passes alone, timed once, on batches in memory.

    Every `φ` is scored alike, with `θ` from ten plain iterations.
    """
    start = random_phi(counts.shape[1], n_topics, 0)
    with model_in_memory(as_corpus(counts), start, n_threads) as (model, batch_ids):
        run = partial(model.master.fit_offline, batch_ids, num_collection_passes=_THEIR_PASSES)
        theirs = seconds(run)
        goal = perplexity(counts, PhiReader().read(model.master))
    ours = ARTM(n_topics=n_topics, n_passes=1, n_threads=n_threads)
    while perplexity(counts, ours.fit(counts).topic_word_.T) > _TOLERANCE * goal:
        ours.n_passes += 1
        if ours.n_passes > 2 * _THEIR_PASSES:
            raise RuntimeError(f"ARTM does not reach BigARTM's perplexity at {n_topics} topics.")
    fit = take_turns({"ours": lambda: ours.fit(counts)}, n_rounds)["ours"]
    patience = _ONLINE_PATIENCE * fit.median()
    fit_online = partial(_fit_online, counts, n_topics, n_threads, _TOLERANCE * goal, patience)
    runs = [fit_online(*setting) for setting in _ONLINE]
    return {
        "passes": ours.n_passes,
        "fit, s": fit,
        "BigARTM / ours": theirs / fit,
        "online, when stopped / ours": min(elapsed for elapsed, _ in runs) / fit.median(),
        "its best perplexity / offline": min(reached for _, reached in runs) / goal,
    }


def compare_regularized_passes(
    counts: sp.csr_array, n_topics: int, n_threads: int, n_rounds: int
) -> Figures:
    """Two smooth background topics, and sparse, decorrelated subjects. Batches are in memory."""
    corpus, start = as_corpus(counts), random_phi(counts.shape[1], n_topics, 0)
    with model_in_memory(corpus, start, n_threads) as (model, batch_ids):
        subjects, background = model.topic_names[:-2], model.topic_names[-2:]
        regularizers = [
            SmoothSparsePhi(0.3, topics=background),
            SmoothSparsePhi(-0.01, topics=subjects),
            SmoothSparseTheta(-0.01, topics=subjects),
            DecorrelatePhi(2000, topics=subjects),
        ]
        for native in as_native(regularizers, model.topic_names, corpus.modalities):
            model.regularizers.add(native)
        ours = ARTM(n_topics=n_topics, regularizers=regularizers, n_threads=n_threads)
        theirs = partial(model.master.fit_offline, batch_ids, num_collection_passes=1)
        return _compare_passes(ours, counts, theirs, n_rounds)


def compare_streamed_passes(
    counts: sp.csr_array, n_topics: int, n_threads: int, n_rounds: int
) -> Figures:
    """Both read one folder, and iterate ten times on each document."""
    batch_size = min(1000, -(-counts.shape[0] // n_threads))  # BigARTM's thread takes a whole batch
    ours = ARTM(n_topics=n_topics, n_document_passes=10, n_threads=n_threads)
    with _model_on_disk(counts, n_topics, n_threads, batch_size) as (model, batches):
        return _compare_passes(
            ours, batches.data_path, lambda: model.fit_offline(batches), n_rounds
        )


def _time_a_pass(model: ARTM, source: Any) -> float:
    """Return a pass's seconds, as the difference between a longer fit and one of a single pass."""
    fit = partial(model.fit, source)
    n_passes = max(_FEWEST_PASSES, _PASSES_TIMES_TOPICS // model.n_topics)
    model.n_passes = 1
    shorter = seconds(fit)
    model.n_passes += n_passes
    return (seconds(fit) - shorter) / n_passes


def _compare_passes(ours: ARTM, source: Any, theirs: Callable[[], Any], n_rounds: int) -> Figures:
    """The first pass of each is not timed."""
    ours.set_params(n_passes=1).fit(source)
    theirs()
    rounds = [(_time_a_pass(ours, source), seconds(theirs)) for _ in range(n_rounds)]
    times = pd.DataFrame(rounds, columns=["ours", "BigARTM"])
    return {"pass, s": times["ours"], "BigARTM / ours": times["BigARTM"] / times["ours"]}


def _fit_online(
    counts: sp.csr_array,
    n_topics: int,
    n_threads: int,
    goal: float,
    patience: float,
    n_iterations: int,
    kappa: float,
) -> tuple[float, float]:
    """Return BigARTM's seconds and perplexity once it has reached `goal` or run out of time."""
    batch_size = -(-counts.shape[0] // (_UPDATES_PER_PASS * n_threads))
    elapsed, reached = 0.0, np.inf
    with _model_on_disk(counts, n_topics, n_threads, batch_size) as (model, batches):
        model.num_document_passes = n_iterations
        run = partial(model.fit_online, batches, update_every=n_threads, tau0=1, kappa=kappa)
        while reached > goal and elapsed < patience:
            elapsed += seconds(run)
            with np.errstate(divide="ignore"):
                reached = perplexity(counts, PhiReader().read(model.master))
    return elapsed, reached


@contextmanager
def _model_on_disk(
    counts: sp.csr_array, n_topics: int, n_threads: int, batch_size: int
) -> Iterator[tuple[Any, Any]]:
    with TemporaryDirectory() as folder:
        batches = write_batches(as_corpus(counts), folder, batch_size)
        settings = {"num_topics": n_topics, "num_processors": n_threads}
        with artm.ARTM(dictionary=batches.dictionary, **settings) as model:
            yield model, batches
