"""The models of the case study."""

from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.sparse as sp

from svd_regularizer.engines.base import Engine, Topics
from svd_regularizer.models.estimators import SVDARTM, SVDLDA


class SVDAlone(SVDARTM):
    """The same loop with no topics, so that all new items tie."""

    def _start_engine(self, counts: sp.csr_array) -> Engine:
        return _NoTopics(counts)


class _NoTopics:
    def __init__(self, counts: sp.csr_array) -> None:
        self._topics = Topics(*(np.zeros((size, 0), np.float32) for size in counts.shape))

    def topics(self) -> Topics:
        return self._topics

    def run_pass(self, multiplier: np.ndarray | None) -> None:
        pass


def has_bigartm() -> bool:
    return find_spec("artm") is not None


def case_study_models(**settings: Any) -> dict[str, Any]:
    """Return the comparison's models by name. BigARTM's row is there if BigARTM is installed."""
    apart = {**settings, "tau": 0}
    models = {
        "SVD": SVDAlone(**{**apart, "method": "paper"}),
        "LDA, then SVD": SVDLDA(**apart),
        "ARTM, then SVD": SVDARTM(**apart),
        "SVD-LDA": SVDLDA(**settings),
        "SVD-ARTM": SVDARTM(**settings),
    }
    if has_bigartm():
        models["SVD-ARTM in BigARTM"] = SVDARTM(engine="bigartm", **settings)
    return models
