"""Peak memory of each topic engine, in a process of its own that imports only that engine."""

from itertools import pairwise

import numpy as np
import pandas as pd

from benchmarks.apart import with_peak_memory
from svd_regularizer.data.corpus import Corpus

_TOPICS = 128


def measure_memory(corpus: Corpus) -> pd.Series:
    runs = {"the corpus alone": len, "EM": _em, "BigARTM": _bigartm}
    runs |= {"Gibbs": _gibbs, "tomotopy": _tomotopy}
    return pd.Series({name: with_peak_memory(run, corpus)[1] for name, run in runs.items()})


def _em(corpus: Corpus) -> None:
    from svd_regularizer import PLSA

    PLSA(n_topics=_TOPICS, n_passes=2).fit(corpus.counts)


def _bigartm(corpus: Corpus) -> None:
    from svd_regularizer.bigartm.driver import model_in_memory

    phi = np.full((len(corpus.vocabulary), _TOPICS), 1 / len(corpus.vocabulary), np.float32)
    with model_in_memory(corpus, phi, None) as (model, batch_ids):
        model.master.fit_offline(batch_ids, num_collection_passes=1)


def _gibbs(corpus: Corpus) -> None:
    from lda_baseline import LDA

    LDA(n_topics=_TOPICS, n_sweeps=2).fit(corpus.counts)


def _tomotopy(corpus: Corpus) -> None:
    import tomotopy

    model, counts = tomotopy.LDAModel(k=_TOPICS), corpus.counts
    for start, stop in pairwise(counts.indptr):
        words = corpus.vocabulary[counts.indices[start:stop]]
        model.add_doc(words.repeat(counts.data[start:stop].astype(int)).tolist())
    model.train(2)
