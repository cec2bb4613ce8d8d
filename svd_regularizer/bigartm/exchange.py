"""Moving `φ`, `θ` and the plugins' pull between a BigARTM model and arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from lda_baseline.runtime.threads import map_row_blocks
from svd_regularizer.bigartm.native import artm, call, fetch_matrix, request
from svd_regularizer.bigartm.state import Pull
from svd_regularizer.io import wire
from svd_regularizer.io.wire import BYTES, Fields

# Field numbers in BigARTM's messages.proto.
_PHI_TOPIC, _PHI_TOKEN, _PHI_CLASS_ID = 3, 4, 6
_THETA_TOPIC, _THETA_TITLE = 4, 6
_MASTER_REGULARIZER, _REGULARIZER_CONFIG = 5, 3
_CONFIG_TITLE, _CONFIG_ROW = 4, 5

_RECONFIGURE = "ArtmReconfigureMasterModel"
_MAX_MESSAGE_BYTES = 2**31 - 1
_ABSENT_TITLE = "svd-regularizer: no document has this title"


class PhiReader:
    """Reads `φ`, and keeps the same `vocabulary` object for as long as the words are the same."""

    def __init__(self) -> None:
        self._header = b""
        self.vocabulary = self.modalities = np.array([], dtype=object)
        # A loaded φ brings its own topics, whatever the model's settings say.
        self.topic_names: list[str] = []

    def read(self, master: Any) -> np.ndarray:
        arguments = artm.messages.GetTopicModelArgs(model_name=master._config.pwt_name)
        header = request(master, "ArtmRequestTopicModelExternal", arguments)
        if header != self._header:
            fields, self._header = Fields.of(header), header
            self.topic_names, words, modalities = (
                fields.select(field, BYTES).strings()
                for field in (_PHI_TOPIC, _PHI_TOKEN, _PHI_CLASS_ID)
            )
            if words != self.vocabulary.tolist() or modalities != self.modalities.tolist():
                self.vocabulary = np.array(words, dtype=object)
                self.modalities = np.array(modalities, dtype=object)
        phi = fetch_matrix(master, (len(self.vocabulary), len(self.topic_names)))
        if not phi.size:
            raise ValueError(
                "BigARTM's phi is empty. fit_online drops loaded topics that are not among the "
                "model's topic_names, so make the model with the names that were saved."
            )
        if not np.isfinite(phi).all():
            raise FloatingPointError(
                "BigARTM's phi holds NaN. Check the weights in the batches and the tau of every "
                "regularizer, then initialize the model again."
            )
        return phi


class DocumentExchange:
    """Reads `θ` and writes the pull by title, since BigARTM keeps documents in no set order."""

    def __init__(self, titles: pd.Index) -> None:
        """`titles` names each row of the arrays."""
        self._titles = titles
        # In "pol" mode with power 1, BigARTM computes n_ta (1 + coefficient), and in "log" mode,
        # n_ta + coefficient.
        self._encoders = (
            _RowEncoder(titles, "pol", neutral=1),
            _RowEncoder(titles, "log", neutral=0),
        )
        self._header, self._rows = b"", np.array([], int)
        self._cached_topics: list[str] = []

    def read_theta(
        self, master: Any, topic_names: list[str]
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """Return the rows that BigARTM's cache holds once, and their `θ`.

        Return None if the cache holds other topics than these.
        """
        arguments = artm.messages.GetThetaMatrixArgs()
        try:
            header = request(master, "ArtmRequestThetaMatrixExternal", arguments)
        except artm.wrapper.exceptions.InternalError:  # some batches were cached under other topics
            return None
        if header != self._header:
            fields = Fields.of(header)
            self._cached_topics = fields.select(_THETA_TOPIC, BYTES).strings()
            cached = pd.Index(fields.select(_THETA_TITLE, BYTES).strings(), dtype=object)
            # A title cached twice comes from two sets of batches, and either copy may be stale.
            self._rows = np.where(
                cached.duplicated(keep=False), -1, self._titles.get_indexer(cached)
            )
            self._header = header
        theta = fetch_matrix(master, (len(self._rows), len(self._cached_topics)))
        if self._cached_topics != topic_names:
            return None
        usable = self._rows >= 0
        return (self._rows, theta) if usable.all() else (self._rows[usable], theta[usable])

    @contextmanager
    def applying(self, master: Any, pull: Pull, cache_theta: bool) -> Iterator[None]:
        """Give the model stock regularizers that carry out `pull`, for a while.

        Outside this block the model holds no rows, so they cannot reach held-out documents
        through `transform`, whatever their titles, nor leave a frozen matrix in a dump.
        """
        own, working = master._config, type(master._config)()
        working.CopyFrom(own)
        working.cache_theta |= cache_theta
        try:
            self._configure(master, working, pull)
            yield
        finally:
            self._configure(master, own, Pull())
            if cache_theta and not own.cache_theta and not own.reuse_theta:
                master.clear_theta_cache()

    def _configure(self, master: Any, config: Any, pull: Pull) -> None:
        message = np.frombuffer(config.SerializeToString(), np.uint8)
        for encoder, matrix in zip(self._encoders, pull, strict=True):
            if matrix is not None:
                message = encoder.append(message, matrix)
        call(master, _RECONFIGURE, message)

    def __deepcopy__(self, memo: dict[int, Any]) -> "DocumentExchange":
        # A copied message's matrix would be no view of its bytes.
        return DocumentExchange(self._titles)


class _RowEncoder:
    """Encodes a matrix as a `SmoothSparseThetaRegularizer` with a row for each document."""

    def __init__(self, titles: pd.Index, mode: str, neutral: float) -> None:
        """`neutral` is the value in the matrix that changes nothing."""
        self._titles, self._neutral = titles, neutral
        stock = artm.SmoothSparseThetaRegularizer(kl_function_info=artm.KlFunctionInfo(mode, 1))
        entry = artm.messages.RegularizerConfig(
            name=f"svd-regularizer: {mode} rows", type=stock.type, tau=1
        )
        self._entry, self._mode = entry.SerializeToString(), stock.config.SerializeToString()
        self._pulled, self._pulled_titles = np.array([], int), b""
        self._nesting: list[tuple[bytes, int]] = []

    def append(self, config: np.ndarray, matrix: np.ndarray) -> np.ndarray:
        """Return the bytes of a model's config, with this regularizer added."""
        pulled = self._choose_pulled(matrix)
        if not len(pulled):  # with no titles, the regularizer would apply to every document
            return config
        if not np.isfinite(matrix.sum()):
            raise FloatingPointError("The pull on the topics is not finite. Lower tau.")
        nesting = [
            (config.tobytes(), _MASTER_REGULARIZER),
            (self._entry, _REGULARIZER_CONFIG),
            (self._mode + self._pulled_titles, _CONFIG_ROW),
        ]
        if nesting != self._nesting:  # fresh memory costs more than filling it
            self._message = wire.FloatRows(nesting, (len(pulled), matrix.shape[1]))
            self._nesting = nesting
        if self._message.encoded.nbytes > _MAX_MESSAGE_BYTES:
            raise ValueError(
                f"{len(pulled):,} pulled documents × {matrix.shape[1]} topics is more than "
                'BigARTM accepts in one message. Use fewer topics, or engine="numba".'
            )
        coefficients, neutral = self._message.matrix, self._neutral
        map_row_blocks(
            lambda rows: np.subtract(matrix[pulled[rows]], neutral, out=coefficients[rows]),
            len(pulled),
        )
        return self._message.encoded

    def _choose_pulled(self, matrix: np.ndarray) -> np.ndarray:
        """Leave out the neutral rows: BigARTM takes a fifth longer over a listed document."""
        changes = map_row_blocks(lambda rows: (matrix[rows] != self._neutral).any(1), len(matrix))
        pulled = np.flatnonzero(np.concatenate(changes))
        if not np.array_equal(pulled, self._pulled):
            listed = wire.string_fields(_CONFIG_TITLE, self._titles[pulled].tolist())
            self._pulled, self._pulled_titles = pulled, b"".join(listed)
        return pulled


def resting_config() -> Any:
    """Return a config that names one document that does not exist, and so does nothing."""
    config = artm.messages.SmoothSparseThetaConfig(item_title=[_ABSENT_TITLE])
    config.item_topic_multiplier.add().value.append(0)
    return config


def names_documents(entry: Any) -> bool:
    """Whether a smoothing of `θ` lists titles. Parsing all of its rows could take seconds."""
    return bool(Fields.of(entry.config).select(_CONFIG_TITLE, BYTES).strings())


def find_regularizer(master_config: Any, name: str) -> Any:
    return next((entry for entry in master_config.regularizer_config if entry.name == name), None)
