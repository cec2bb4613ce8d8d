"""Time Gibbs sweeps against tomotopy's."""

import warnings
from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp
import tomotopy

from benchmarks.timing import Figures, take_turns
from lda_baseline import GibbsChain
from lda_baseline.chain import log_joint
from svd_regularizer.engines.gibbs import SWEEPS_PER_PASS

_ALPHA, _BETA = 0.1, 0.01


def compare_sweeps(counts: sp.csr_array, n_topics: int, n_threads: int, n_rounds: int) -> Figures:
    """Run a plain chain, a tilted one and tomotopy's from random starts, ten sweeps a round.

    A round is a pass of `SVDLDA`, which checks its tilt once. The tilt is mild, so that its chain
    does comparable work. The log-likelihood is log p(words, topics) after the last round.
    """
    counts = without_empty(counts)
    spare, plain, tilted = (
        GibbsChain(counts, n_topics=n_topics, alpha=_ALPHA, beta=_BETA, n_threads=n_threads)
        for _ in range(3)
    )
    spare.sweep()  # compiles
    shape = plain.doc_topic_counts.shape
    tilt = np.random.default_rng(0).lognormal(0, 0.1, shape).astype(np.float32)
    theirs = tomotopy.LDAModel(k=n_topics, alpha=_ALPHA, eta=_BETA, seed=0)
    theirs.optim_interval = 0
    for words in word_lists(counts):
        theirs.add_doc(words)
    train(theirs, 0, n_threads)

    work = {
        "plain": lambda: plain.sweep(None, SWEEPS_PER_PASS),
        "tilted": lambda: tilted.sweep(tilt, SWEEPS_PER_PASS),
        "tomotopy": lambda: train(theirs, SWEEPS_PER_PASS, n_threads),
    }
    seconds = take_turns(work, n_rounds)
    return {
        "ns / token": 1e9 * seconds["plain"] / SWEEPS_PER_PASS / counts.sum(),
        "tomotopy / ours": seconds["tomotopy"] / seconds["plain"],
        "tilted / plain": seconds["tilted"] / seconds["plain"],
        "log-likelihood, ours / tomotopy": plain.log_likelihood() / _log_likelihood(theirs),
    }


def without_empty(counts: sp.csr_array) -> sp.csr_array:
    """tomotopy drops empty documents and unused words, which would change its W."""
    return counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0].astype(np.int64)


def word_lists(counts: sp.csr_array) -> Iterator[list[str]]:
    """Yield each document's tokens, as tomotopy takes them."""
    names = np.arange(counts.shape[1]).astype(str).astype(object)
    tokens = names[np.repeat(counts.indices, counts.data)]
    for words in np.split(tokens, np.cumsum(counts.sum(axis=1))[:-1]):
        yield words.tolist()


def train(model: tomotopy.LDAModel, n_sweeps: int, n_threads: int) -> None:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The training result may differ")
        model.train(n_sweeps, workers=n_threads)


def _log_likelihood(model: tomotopy.LDAModel) -> float:
    doc_topic = np.zeros((len(model.docs), model.k), np.int64)
    word_topic = np.zeros((len(model.used_vocabs), model.k), np.int64)
    for doc, document in enumerate(model.docs):
        topics = np.asarray(document.topics)
        doc_topic[doc] = np.bincount(topics, minlength=model.k)
        np.add.at(word_topic, (np.asarray(document.words), topics), 1)
    return log_joint(doc_topic, word_topic, _ALPHA, _BETA)
