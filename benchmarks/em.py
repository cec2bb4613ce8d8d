"""The Numba EM pass, and the plugin's data exchange, against a BigARTM pass."""

import time
from collections.abc import Callable

import numpy as np

from svd_regularizer.bigartm.driver import model_in_memory
from svd_regularizer.bigartm.exchange import DocumentExchange, PhiReader, read_both
from svd_regularizer.bigartm.native import artm
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.tables import id_strings
from svd_regularizer.engines.em import EMEngine, random_phi
from svd_regularizer.threads import using_threads


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def compare_passes(
    corpus: Corpus, n_topics: int, n_threads: int, n_passes: int
) -> dict[str, float]:
    """Return median seconds for a pass of each engine from one `φ`, and for one exchange.

    The exchange is all that the plugin moves for a pass, with every document rated: it pushes the
    multipliers, reads `θ` and `φ`, and takes the multipliers out again.
    """
    phi = random_phi(len(corpus.vocabulary), n_topics, 0)
    multiplier = np.ones((len(corpus), n_topics), np.float32)
    exchange = DocumentExchange(id_strings(corpus.item_ids), np.arange(len(corpus)))
    engine, reader = EMEngine(corpus.counts, phi), PhiReader()
    with model_in_memory(corpus, phi, n_threads) as (model, batch_ids), using_threads(n_threads):
        model.cache_theta = True
        model.regularizers.add(artm.SmoothSparseThetaRegularizer(name="rows", tau=0))

        def move_data() -> None:
            with exchange.applying(model.master, "rows", multiplier):
                read_both(model.master, reader, exchange)

        work: dict[str, Callable[[], object]] = {
            "ours": lambda: engine.run_pass(None),
            "bigartm": lambda: model.master.fit_offline(batch_ids, num_collection_passes=1),
            "exchange": move_data,
        }
        # The first round compiles and fills caches.
        rounds = [[seconds(step) for step in work.values()] for _ in range(1 + n_passes)][1:]
        difference = np.abs(reader.read(model.master) - engine.topics().phi).max()
    return {**dict(zip(work, np.median(rounds, axis=0), strict=True)), "difference": difference}
