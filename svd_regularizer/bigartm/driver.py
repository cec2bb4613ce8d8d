"""Training in real BigARTM, in memory, for `SVDARTM(engine="bigartm")`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lda_baseline.runtime.compiled import thread_count
from lda_baseline.runtime.progress import progress
from svd_regularizer.bigartm.batches import BATCH_SIZE, make_dictionary
from svd_regularizer.bigartm.coupling import Coupling
from svd_regularizer.bigartm.native import artm, call
from svd_regularizer.bigartm.regularizer import SVDRegularizer
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.schema import Tables
from svd_regularizer.io import wire
from svd_regularizer.io.batch_format import encode_batches
from svd_regularizer.models.model import Model
from svd_regularizer.models.settings import Settings

_IMPORTED_BATCH = 3  # the field's number in ImportBatchesArgs


@contextmanager
def model_in_memory(
    corpus: Corpus, phi: np.ndarray, n_threads: int | None
) -> Iterator[tuple[Any, list[str]]]:
    """Yield an `artm.ARTM` that starts from `phi` and holds the corpus, and its batch ids."""
    dictionary, n_threads = make_dictionary(corpus), thread_count(n_threads)
    batch_size = min(BATCH_SIZE, -(-len(corpus) // n_threads))  # a thread takes a whole batch
    with artm.ARTM(
        num_topics=phi.shape[1], num_processors=n_threads, dictionary=dictionary
    ) as model:
        _, live_phi = model.master.attach_model(model.model_pwt)  # must outlive the model
        live_phi[:] = phi
        batch_ids = []
        for batch_id, batch in encode_batches(corpus, batch_size):
            call(model.master, "ArtmImportBatches", wire.bytes_field(_IMPORTED_BATCH, batch))
            batch_ids.append(batch_id)
        yield model, batch_ids


def train_in_bigartm(
    corpus: Corpus,
    tables: Tables,
    phi: np.ndarray,
    settings: Settings,
    n_passes: int,
) -> Model:
    coupling = Coupling(tables, settings)
    with model_in_memory(corpus, phi, settings.n_threads) as (model, batch_ids):
        model.regularizers.add(SVDRegularizer._coupled("svd", coupling, corpus))
        for _ in progress(range(n_passes), "Training in BigARTM"):
            model.master.fit_offline(batch_ids, num_collection_passes=1)
    return coupling.model()
