"""How far `ARTM` is from real BigARTM, when both start from the same φ."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer import ARTM, DecorrelatePhi, SmoothSparsePhi, SmoothSparseTheta, read_items
from svd_regularizer.bigartm.native import artm, log_to_standard_error
from svd_regularizer.bigartm.stock import as_native

_NAMES = [f"topic_{number}" for number in range(32)]
_SUBJECTS, _BACKGROUND = _NAMES[:-2], _NAMES[-2:]
_PASSES, _MINOR_WEIGHT = 10, 5
_REGULARIZERS = {
    "smooth φ": SmoothSparsePhi(0.3, topics=_BACKGROUND),
    "sparse φ": SmoothSparsePhi(-0.05, topics=_SUBJECTS),
    "smooth θ": SmoothSparseTheta(0.5, topics=_BACKGROUND),
    "sparse θ": SmoothSparseTheta(-0.5, topics=_SUBJECTS),
    "decorrelation": DecorrelatePhi(2000, topics=_SUBJECTS),
}


def compare_models(path: Path) -> pd.DataFrame:
    """Each reads the Vowpal Wabbit file by itself. The largest modality weighs 1, the others 5."""
    log_to_standard_error()
    largest, *others = read_items(path).modality_shares.index
    weights = {largest: 1} | dict.fromkeys(others, _MINOR_WEIGHT)
    cases = {"none": [], **{name: [one] for name, one in _REGULARIZERS.items()}}
    cases["all together"] = list(_REGULARIZERS.values())
    with TemporaryDirectory() as folder:
        batches = artm.BatchVectorizer(
            data_path=str(path), data_format="vowpal_wabbit", target_folder=folder
        )
        rows = {name: _differences(path, batches, weights, some) for name, some in cases.items()}
    return pd.DataFrame(rows).T


def _differences(
    path: Path, batches: Any, weights: dict[str, int], regularizers: list[Any]
) -> dict[str, float]:
    with artm.ARTM(
        topic_names=_NAMES,
        dictionary=batches.dictionary,
        class_ids=weights,
        regularizers=as_native(regularizers, _NAMES, np.array(list(weights), object)),
        cache_theta=True,
        theta_columns_naming="title",
    ) as theirs:
        settings = {"regularizers": regularizers, "modalities": weights, "init": _phi(theirs)}
        ours = ARTM(n_topics=len(_NAMES), n_passes=_PASSES, **settings).fit(path)
        theirs.fit_offline(batches, _PASSES)
        phi = _phi(theirs).loc[list(zip(ours.modalities_, ours.vocabulary_, strict=True))]
        theta = theirs.get_theta()[ours.item_ids_.astype(str)]
    return {
        "φ": float(np.abs(ours.topic_word_.T - phi.to_numpy()).max()),
        "θ": float(np.abs(ours.doc_topic_.T - theta.to_numpy()).max()),
    }


def _phi(model: Any) -> pd.DataFrame:
    """Label rows with modality and word, which `get_phi` does only from BigARTM 0.10 on."""
    return pd.concat(
        {name: _words_alone(model.get_phi(class_ids=[name])) for name in model.class_ids}
    )


def _words_alone(phi: pd.DataFrame) -> pd.DataFrame:
    return phi.set_axis([label[1] if isinstance(label, tuple) else label for label in phi.index])
