"""Training in real BigARTM, in memory, for `SVDARTM(engine="bigartm")`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from lda_baseline.runtime.compiled import thread_count
from lda_baseline.runtime.progress import progress
from svd_regularizer.bigartm.batches import make_dictionary
from svd_regularizer.bigartm.coupling import Coupling
from svd_regularizer.bigartm.native import artm, call
from svd_regularizer.bigartm.regularizer import SVDRegularizer
from svd_regularizer.bigartm.theta_regularizer import ThetaRegularizer
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.schema import Tables
from svd_regularizer.io import wire
from svd_regularizer.io.batch_format import BATCH_SIZE, encode_batches
from svd_regularizer.models.model import Model
from svd_regularizer.models.settings import Settings
from svd_regularizer.regularizers.gradient import GradientRegularizer, total_gradient
from svd_regularizer.regularizers.problem import Problem

_IMPORTED_BATCH = 3  # the field's number in ImportBatchesArgs


@contextmanager
def model_in_memory(
    corpus: Corpus, phi: np.ndarray, n_threads: int | None, topic_names: list[str] | None = None
) -> Iterator[tuple[Any, list[str]]]:
    """Yield an `artm.ARTM` that starts from `phi` and holds the corpus, and its batch ids."""
    dictionary, n_threads = make_dictionary(corpus), thread_count(n_threads)
    batch_size = min(BATCH_SIZE, -(-len(corpus) // n_threads))  # a thread takes a whole batch
    with artm.ARTM(
        num_topics=phi.shape[1],
        topic_names=topic_names,
        num_processors=n_threads,
        dictionary=dictionary,
    ) as model:
        _, live_phi = model.master.attach_model(model.model_pwt)  # must outlive the model
        live_phi[:] = phi
        batch_ids = []
        for batch_id, batch in encode_batches(corpus, batch_size):
            call(model.master, "ArtmImportBatches", wire.bytes_field(_IMPORTED_BATCH, batch))
            batch_ids.append(batch_id)
        yield model, batch_ids


class _OwnRegularizers(ThetaRegularizer):
    """Stands for all of a user's own, whose names may clash with each other's or with ours."""

    def __init__(self, regularizers: list[GradientRegularizer]) -> None:
        super().__init__(name="own")
        self._regularizers = regularizers

    def gradient(self, item_ids: Any, theta: np.ndarray) -> np.ndarray:
        return total_gradient(self._regularizers, item_ids, theta)


def train_in_bigartm(
    problem: Problem,
    stock: list[Any],
    tables: Tables,
    phi: np.ndarray,
    settings: Settings,
    n_passes: int,
) -> Model:
    """`stock` holds BigARTM's own regularizers, for those that `problem` has added up."""
    corpus, coupling = problem.corpus, Coupling(tables, settings)
    regularizers = [*stock, SVDRegularizer._coupled("svd", coupling, corpus)]
    if problem.own_regularizers:
        regularizers.append(_OwnRegularizers(problem.own_regularizers))
    with model_in_memory(corpus, phi, settings.n_threads, problem.topic_names) as (model, batches):
        for regularizer in regularizers:
            model.regularizers.add(regularizer)
        for _ in progress(range(n_passes), "Training in BigARTM"):
            model.master.fit_offline(batches, num_collection_passes=1)
    return coupling.model()
