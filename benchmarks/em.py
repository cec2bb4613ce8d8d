"""The Numba EM pass against BigARTM's."""

import numpy as np
import scipy.sparse as sp

from benchmarks.timing import Figures, take_turns
from lda_baseline.runtime.threads import using_threads
from svd_regularizer.bigartm.driver import model_in_memory
from svd_regularizer.bigartm.exchange import PhiReader
from svd_regularizer.data.corpus import as_corpus
from svd_regularizer.engines.em import N_DOCUMENT_PASSES, EMEngine, infer_topics, random_phi
from svd_regularizer.svd.algebra import dot_entries


def compare_passes(counts: sp.csr_array, n_topics: int, n_threads: int, n_rounds: int) -> Figures:
    """Run both from one `φ`, with ten inner iterations and BigARTM's batches in memory.

    The first pass of each is not timed. Perplexity is taken after the last.
    """
    corpus, phi = as_corpus(counts), random_phi(counts.shape[1], n_topics, 0)
    engine = EMEngine(counts, phi)
    with model_in_memory(corpus, phi, n_threads) as (model, batch_ids), using_threads(n_threads):
        work = {
            "ours": lambda: engine.run_pass(None),
            "BigARTM": lambda: model.master.fit_offline(batch_ids, num_collection_passes=1),
        }
        seconds = take_turns(work, 1 + n_rounds)[1:]
        ours, theirs = engine.topics().phi, PhiReader().read(model.master)
    # Each inner iteration, and the M step, takes a dot product and adds a row for every entry.
    n_operations = 2 * (N_DOCUMENT_PASSES + 1) * counts.nnz * n_topics
    return {
        "pass, s": seconds["ours"],
        "BigARTM / ours": seconds["BigARTM"] / seconds["ours"],
        "10⁹ multiply-adds/s": n_operations / 1e9 / seconds["ours"].median(),
        "perplexity, ours / BigARTM": perplexity(counts, ours) / perplexity(counts, theirs),
    }


def perplexity(counts: sp.csr_array, phi: np.ndarray) -> float:
    probabilities = dot_entries(counts, infer_topics(counts, phi), phi).astype(float)
    return float(np.exp(-np.average(np.log(probabilities), weights=counts.data)))
