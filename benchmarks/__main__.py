"""`python -m benchmarks [ITEMS]` times the engines on a corpus, or on a synthetic one."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from benchmarks.em import compare_passes
from benchmarks.gibbs import compare_sweeps
from svd_regularizer.data.corpus import Corpus, as_corpus
from svd_regularizer.data.files import read_items


def synthetic_corpus(n_documents: int = 20_000, n_words: int = 20_000, length: int = 40) -> Corpus:
    """Return documents that each draw on three of a hundred topics, each a Zipf law."""
    rng = np.random.default_rng(0)
    rows = np.repeat(np.arange(n_documents), length)
    topics = rng.integers(100, size=(n_documents, 3))[rows, rng.integers(3, size=len(rows))]
    ranks = (n_words ** rng.random(len(rows))).astype(int)
    columns = (ranks + topics * (n_words // 100)) % n_words
    counts = sp.csr_array((np.ones(len(rows)), (rows, columns)), shape=(n_documents, n_words))
    return Corpus(counts, [f"w{n}" for n in range(n_words)])


def main() -> None:
    name = sys.argv[1] if sys.argv[1:] else "synthetic"
    corpus = as_corpus(read_items(Path(name))) if sys.argv[1:] else synthetic_corpus()
    rows = {}
    for n_topics in (32, 128):
        for n_threads in (1, 2):
            em = compare_passes(corpus, n_topics, n_threads, n_passes=5)
            gibbs = compare_sweeps(corpus.counts, n_topics, n_threads, n_sweeps=30)
            rows[n_topics, n_threads] = {
                "EM pass, s": em["ours"],
                "BigARTM / ours": em["bigartm"] / em["ours"],
                "largest φ difference": em["difference"],
                "exchange / BigARTM pass": em["exchange"] / em["bigartm"],
                "Gibbs sweep, s": gibbs["ours_seconds"],
                "tomotopy / ours": gibbs["tomotopy_seconds"] / gibbs["ours_seconds"],
                "log-likelihood, ours / tomotopy": gibbs["ours_log_likelihood"]
                / gibbs["tomotopy_log_likelihood"],
                "tilted / plain sweep": gibbs["tilted_seconds"] / gibbs["ours_seconds"],
            }
    table = pd.DataFrame(rows).rename_axis(columns=["topics", "threads"])
    print(f"{name}: {corpus}\n{table.to_string(float_format='{:.3g}'.format)}")


main()
