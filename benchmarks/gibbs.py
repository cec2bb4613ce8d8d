"""Time Gibbs sweeps against tomotopy's."""

import warnings
from time import perf_counter

import numpy as np
import scipy.sparse as sp
import tomotopy
from scipy.special import gammaln

from lda_baseline import GibbsChain


def compare_sweeps(
    counts: sp.csr_array, n_topics: int, n_threads: int, n_sweeps: int
) -> dict[str, float]:
    """Run three chains from random starts, taking turns of ten sweeps.

    Returns `<name>_seconds` (wall time of a sweep) and `<name>_log_likelihood` (log p(words,
    topics) for a token, at the end) for `ours`, `tilted` and `tomotopy`. Set-up and compilation
    are not timed. The tilt is mild, so that its chain does comparable work.
    """
    alpha, beta, turn = 0.1, 0.01, 10
    # tomotopy drops empty documents and unused words, which would change its W.
    counts = sp.csr_array(counts).astype(np.int64)
    counts = counts[counts.sum(axis=1) > 0][:, counts.sum(axis=0) > 0]
    n_docs, n_words = counts.shape

    GibbsChain(np.ones((1, 1)), n_topics=n_topics, alpha=alpha, beta=beta).sweep()
    ours, tilted = (
        GibbsChain(counts, n_topics=n_topics, alpha=alpha, beta=beta, n_threads=n_threads)
        for _ in range(2)
    )
    tilt = np.exp(np.random.default_rng(0).normal(0, 0.1, (n_docs, n_topics))).astype(np.float32)
    theirs = tomotopy.LDAModel(k=n_topics, alpha=alpha, eta=beta, seed=0)
    theirs.optim_interval = 0
    for doc in range(n_docs):
        cells = slice(counts.indptr[doc], counts.indptr[doc + 1])
        theirs.add_doc(np.repeat(counts.indices[cells], counts.data[cells]).astype(str).tolist())

    runs = {
        "ours": lambda n: ours.sweep(n_sweeps=n),
        "tilted": lambda n: tilted.sweep(tilt, n),
        "tomotopy": lambda n: theirs.train(n, workers=n_threads),
    }
    result = {f"{name}_seconds": 0.0 for name in runs}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The training result may differ")
        runs["tomotopy"](0)
        for done in range(0, n_sweeps, turn):
            for name, run in runs.items():
                start = perf_counter()
                run(min(turn, n_sweeps - done))
                result[f"{name}_seconds"] += (perf_counter() - start) / n_sweeps

    their_docs = np.zeros((n_docs, n_topics), np.int64)
    their_words = np.zeros((n_words, n_topics), np.int64)
    for doc, document in enumerate(theirs.docs):
        topics = np.asarray(document.topics)
        their_docs[doc] = np.bincount(topics, minlength=n_topics)
        np.add.at(their_words, (np.asarray(document.words), topics), 1)

    for name, doc_topic, word_topic in [
        ("ours", ours.doc_topic_counts, ours.word_topic_counts),
        ("tilted", tilted.doc_topic_counts, tilted.word_topic_counts),
        ("tomotopy", their_docs, their_words),
    ]:
        total = 0.0
        for table, prior in [(doc_topic, alpha), (word_topic.T, beta)]:
            mass = table.shape[1] * prior
            total += (gammaln(table[table > 0] + prior) - gammaln(prior)).sum()
            total -= (gammaln(table.sum(axis=1) + mass) - gammaln(mass)).sum()
        result[f"{name}_log_likelihood"] = float(total / counts.sum())
    return result
