"""How far `ARTM` is from real BigARTM, when both start from the same φ."""

from functools import partial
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
_PASSES, _BATCH_SIZES, _MINOR_WEIGHT = (1, 10), (1000, 100), 5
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
        cuts = [
            artm.BatchVectorizer(
                data_path=str(path),
                data_format="vowpal_wabbit",
                target_folder=f"{folder}/{size}",
                batch_size=size,
            )
            for size in _BATCH_SIZES
        ]
        rows = {name: _differences(path, cuts, weights, some) for name, some in cases.items()}
    return pd.DataFrame(rows).T


def _differences(
    path: Path, cuts: list[Any], weights: dict[str, int], regularizers: list[Any]
) -> dict[str, float]:
    """Other batches change only BigARTM's order of adding, which shows its own rounding."""
    batches, other_batches = cuts
    new_model = partial(_new_model, batches.dictionary, weights, regularizers)
    found, n_done = {}, 0
    with new_model() as theirs, new_model() as again:
        settings = {"regularizers": regularizers, "modalities": weights, "init": _phi(theirs)}
        for n_passes in _PASSES:
            ours = ARTM(n_topics=len(_NAMES), n_passes=n_passes, **settings).fit(path)
            theirs.fit_offline(batches, n_passes - n_done)
            n_done, titles = n_passes, ours.item_ids_.astype(str)
            phi = _phi(theirs).loc[list(zip(ours.modalities_, ours.vocabulary_, strict=True))]
            theta = theirs.get_theta()[titles]
            found[f"φ, pass {n_passes}"] = _largest(ours.topic_word_.T - phi)
            found[f"θ, pass {n_passes}"] = _largest(ours.doc_topic_.T - theta)
        again.fit_offline(other_batches, n_done)
        return found | {"its θ from itself": _largest(again.get_theta()[titles] - theta)}


def _largest(differences: pd.DataFrame) -> float:
    return float(np.abs(differences.to_numpy()).max())


def _new_model(dictionary: Any, weights: dict[str, int], regularizers: list[Any]) -> Any:
    return artm.ARTM(
        topic_names=_NAMES,
        dictionary=dictionary,
        class_ids=weights,
        regularizers=as_native(regularizers, _NAMES, np.array(list(weights), object)),
        cache_theta=True,
        theta_columns_naming="title",
    )


def _phi(model: Any) -> pd.DataFrame:
    """Label rows with modality and word, which `get_phi` does only from BigARTM 0.10 on."""
    return pd.concat(
        {name: _words_alone(model.get_phi(class_ids=[name])) for name in model.class_ids}
    )


def _words_alone(phi: pd.DataFrame) -> pd.DataFrame:
    return phi.set_axis([label[1] if isinstance(label, tuple) else label for label in phi.index])
