"""Translating stock regularizers to BigARTM's own, and reading its regularizers of `θ` back."""

from collections.abc import Collection, Sequence
from itertools import compress
from typing import Any

import numpy as np

from svd_regularizer.bigartm.exchange import names_documents
from svd_regularizer.bigartm.native import artm
from svd_regularizer.models.topic_setup import TopicSetup
from svd_regularizer.regularizers.stock import (
    DecorrelatePhi,
    PhiRegularizer,
    SmoothSparsePhi,
    StockRegularizer,
)

_CONSTANTS = artm.wrapper.constants
_THETA_TYPES = {
    number
    for name, number in vars(_CONSTANTS).items()
    if name.startswith("RegularizerType_") and name.endswith(("Theta", "Ptdw"))
}


def as_native(
    regularizers: Sequence[Any], topic_names: list[str], modalities: np.ndarray
) -> list[Any]:
    """Return BigARTM's own for each stock regularizer among these. `modalities` has each word's."""
    names = list(dict.fromkeys(modalities))
    native = []
    for regularizer in regularizers:
        if isinstance(regularizer, PhiRegularizer) and regularizer.modalities is not None:
            # In the modalities that it skips, BigARTM 0.9.2 adds its τ times the values of the
            # regularizer before it. One with τ = 0 that covers every cell wipes those.
            native.append(artm.SmoothSparsePhiRegularizer(tau=0))
        if isinstance(regularizer, StockRegularizer):
            native.append(_as_native(regularizer, topic_names, names))
    return native


def _as_native(regularizer: StockRegularizer, topic_names: list[str], modalities: list[str]) -> Any:
    settings: dict[str, Any] = {
        "tau": regularizer.checked_tau(),
        "topic_names": list(compress(topic_names, regularizer.topic_mask(topic_names))),
    }
    if isinstance(regularizer, PhiRegularizer):
        settings["class_ids"] = list(compress(modalities, regularizer.modality_mask(modalities)))
    if isinstance(regularizer, SmoothSparsePhi):
        return artm.SmoothSparsePhiRegularizer(**settings)
    if isinstance(regularizer, DecorrelatePhi):
        return artm.DecorrelatorPhiRegularizer(**settings)
    return artm.SmoothSparseThetaRegularizer(**settings)


def read_setup(config: Any, topic_names: list[str]) -> TopicSetup:
    """Return as much of a model's E step as applies to any document, and Numba can repeat."""
    shift = np.zeros(len(topic_names), np.float32)
    for entry in config.regularizer_config:
        if smoothing := _smoothing_of(entry):
            # Of weights that change from one iteration to the next, the last shapes θ most.
            weight = entry.tau * (smoothing.alpha_iter[-1] if smoothing.alpha_iter else 1)
            is_chosen = np.isin(topic_names, list(smoothing.topic_name) or topic_names)
            rows = [list(row.value) for row in smoothing.item_topic_multiplier]
            has_coefficients = len(rows) == 1 and len(rows[0]) == len(topic_names)
            shift += weight * is_chosen * np.array(rows[0] if has_coefficients else 1)
    return TopicSetup(topic_names, shift if shift.any() else None, config.num_document_passes)


def can_repeat_e_step(config: Any, plugin_names: Collection[str]) -> bool:
    """Whether `read_setup` and the plugins' pull say all about how the model infers `θ`."""
    others = [entry for entry in config.regularizer_config if entry.name not in plugin_names]
    smoothings = [_smoothing_of(entry) for entry in others if entry.type in _THETA_TYPES]
    is_plain = all(smoothing and not smoothing.alpha_iter for smoothing in smoothings)
    return is_plain and not config.reuse_theta


def _smoothing_of(entry: Any) -> Any:
    """Return a regularizer's config if it adds the same constants to every document, else None."""
    if entry.type != _CONSTANTS.RegularizerType_SmoothSparseTheta or names_documents(entry):
        return None
    smoothing = artm.messages.SmoothSparseThetaConfig.FromString(entry.config)
    adds_constants = smoothing.transform_config.type == (
        _CONSTANTS.TransformConfig_TransformType_Constant
    )
    return smoothing if adds_constants else None
