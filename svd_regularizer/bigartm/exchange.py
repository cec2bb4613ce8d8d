"""Moving `φ`, `θ` and the multipliers between a BigARTM model and arrays."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.bigartm.native import artm, fetch_matrix, request
from svd_regularizer.data import wire
from svd_regularizer.data.wire import BYTES, Fields

# Field numbers in BigARTM's messages.proto.
_PHI_TOKEN, _PHI_CLASS_ID = 4, 6
_THETA_TITLE = 6
_CONFIG_TITLE, _CONFIG_ROW = 4, 5
_MAX_MESSAGE_BYTES = 2**31 - 1


class PhiReader:
    """Reads `φ`, and decodes its words only when they have changed."""

    def __init__(self) -> None:
        self._header = b""
        self.vocabulary = self.modalities = np.array([], dtype=object)

    def read(self, master: Any) -> np.ndarray:
        arguments = artm.messages.GetTopicModelArgs(model_name=master._config.pwt_name)
        header = request(master, "ArtmRequestTopicModelExternal", arguments)
        if header != self._header:
            fields, self._header = Fields.of(header), header
            self.vocabulary, self.modalities = (
                np.array(fields.select(field, BYTES).strings(), dtype=object)
                for field in (_PHI_TOKEN, _PHI_CLASS_ID)
            )
        phi = fetch_matrix(master, (len(self.vocabulary), len(master._config.topic_name)))
        if not np.isfinite(phi).all():
            raise FloatingPointError(
                "BigARTM's phi holds NaN. Check the weights in the batches and the tau of every "
                "regularizer, then initialize the model again."
            )
        return phi


class DocumentExchange:
    """Reads `θ` and writes multipliers by title, since BigARTM keeps documents in no set order."""

    def __init__(self, titles: pd.Index, pulled: np.ndarray) -> None:
        """`titles` names each row of the arrays, and `pulled` lists the rows to regularize."""
        self._titles, self._pulled = titles, pulled
        self._pulled_titles = b"".join(wire.string_fields(_CONFIG_TITLE, titles[pulled].tolist()))
        self._header, self._rows = b"", np.array([], int)

    def read_theta(self, master: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the rows that BigARTM's cache holds exactly once, and their `θ`."""
        arguments = artm.messages.GetThetaMatrixArgs()
        header = request(master, "ArtmRequestThetaMatrixExternal", arguments)
        if header != self._header:
            cached = pd.Index(Fields.of(header).select(_THETA_TITLE, BYTES).strings(), dtype=object)
            # A title cached twice comes from two sets of batches, and either copy may be stale.
            self._rows = np.where(
                cached.duplicated(keep=False), -1, self._titles.get_indexer(cached)
            )
            self._header = header
        theta = fetch_matrix(master, (len(self._rows), len(master._config.topic_name)))
        usable = (self._rows >= 0) & (theta.sum(axis=1) > 0.5)  # sparsing can zero a whole row
        return (self._rows, theta) if usable.all() else (self._rows[usable], theta[usable])

    @contextmanager
    def applying(self, master: Any, name: str, multiplier: np.ndarray | None) -> Iterator[None]:
        """Make the named regularizer multiply `n_ta` by `multiplier`, and cache `θ`, for a while.

        Outside this block the regularizer holds no rows, so it cannot reach held-out documents
        through `transform`, whatever their titles, nor leave a frozen matrix in a dump.
        """
        resting = master._config
        working = type(resting)()
        working.CopyFrom(resting)
        working.cache_theta = True
        if multiplier is not None:
            entry = find_regularizer(working, name)
            entry.config, entry.tau = self._encode(multiplier), 1.0
        try:
            _reconfigure(master, working)
            yield
        finally:
            _reconfigure(master, resting)
            if not resting.cache_theta and not resting.reuse_theta:
                master.clear_theta_cache()

    def _encode(self, multiplier: np.ndarray) -> bytes:
        coefficients = multiplier[self._pulled]
        coefficients -= 1  # in "pol" mode with power 1, BigARTM computes n_ta (1 + coefficient)
        if not np.isfinite(coefficients).all():
            raise FloatingPointError("The ratings' pull on the topics is not finite. Lower tau.")
        mode = artm.SmoothSparseThetaRegularizer(kl_function_info=artm.KlFunctionInfo("pol", 1))
        rows = wire.float_rows(_CONFIG_ROW, coefficients)
        if len(rows) + len(self._pulled_titles) > _MAX_MESSAGE_BYTES:
            raise ValueError(
                f"{len(coefficients):,} rated documents × {coefficients.shape[1]} topics is more "
                'than BigARTM accepts in one message. Use fewer topics, or engine="numba".'
            )
        return b"".join([mode.config.SerializeToString(), self._pulled_titles, rows])


def find_regularizer(master_config: Any, name: str) -> Any:
    return next((entry for entry in master_config.regularizer_config if entry.name == name), None)


def _reconfigure(master: Any, config: Any) -> None:
    master._config = config
    master._lib.ArtmReconfigureMasterModel(master.master_id, config)
