"""From a corpus and a user's settings to what an EM engine needs."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from lda_baseline.runtime.checks import check_has_words
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.sparse import entries_per_column, scale_columns
from svd_regularizer.data.tables import examples
from svd_regularizer.engines.regularization import Regularization
from svd_regularizer.regularizers.gradient import GradientRegularizer
from svd_regularizer.regularizers.stock import (
    DecorrelatePhi,
    SmoothSparsePhi,
    SmoothSparseTheta,
    StockRegularizer,
)


class Problem(NamedTuple):
    """What to fit: `EMEngine(corpus.counts, phi, regularization=regularization)`."""

    corpus: Corpus  # the kept words, with counts times their modality's weight
    topic_names: list[str]
    regularization: Regularization  # the modalities and the stock regularizers
    own_regularizers: list[GradientRegularizer]
    is_regularized: bool = False  # whether any regularizer acts


def pose_problem(
    corpus: Corpus,
    n_topics: int,
    *,
    regularizers: Sequence[Any] | None = None,
    modalities: Mapping[str, float] | None = None,
    topic_names: Sequence[str] | None = None,
    min_df: float = 1,
    max_df: float = 1.0,
    frequencies: tuple[np.ndarray, int] | None = None,
) -> Problem:
    """Check the settings, choose and weight the words, and add up the stock regularizers.

    `count_like` counts later texts in the same way, given the returned corpus. If `corpus` only
    stands for a larger one, `frequencies` has each word's number of documents, and their total.
    """
    names = _checked_topic_names(topic_names, n_topics)
    stock, own = _sort_regularizers(regularizers)
    check_has_words(corpus.counts)
    modality, found = pd.factorize(corpus.modalities)
    modality_names = found.tolist()
    weights = _modality_weights(modalities, modality_names)
    is_kept = weights[modality] > 0
    is_kept &= _has_frequency_within(corpus, min_df, max_df, frequencies)
    if not is_kept.any():
        raise ValueError(
            f"No word is left with min_df={min_df!r} and max_df={max_df!r}. Widen the range: an "
            "integer counts documents, and a float is a share of them."
        )
    if not is_kept.all():
        corpus, modality = corpus.with_words(np.flatnonzero(is_kept)), modality[is_kept]
    if (weights[modality] != 1).any():
        corpus = corpus.with_counts(
            scale_columns(corpus.counts, weights[modality]), corpus.item_ids
        )
        corpus.modality_weights = dict(zip(modality_names, weights.tolist(), strict=True))
    regularization = _add_up(stock, names, modality_names, modality)
    return Problem(corpus, names, regularization, own, bool(own) or any(r.tau for r in stock))


def word_weights(corpus: Corpus) -> np.ndarray:
    """Return the weight of each word's modality."""
    modality, names = pd.factorize(corpus.modalities)
    return np.array([corpus.modality_weights.get(name, 1) for name in names], np.float32)[modality]


def _checked_topic_names(topic_names: Sequence[str] | None, n_topics: int) -> list[str]:
    if topic_names is None:
        return [f"topic_{number}" for number in range(n_topics)]  # BigARTM's
    names = list(topic_names) if isinstance(topic_names, Iterable) else [topic_names]
    if isinstance(topic_names, str) or not all(isinstance(name, str) for name in names):
        raise TypeError(f"topic_names must be a list of strings; got {topic_names!r}.")
    if len(names) != n_topics:
        raise ValueError(
            f"topic_names has {len(names)} names, but n_topics is {n_topics}. "
            f"Pass n_topics={len(names)}, or a name for each topic."
        )
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise ValueError(f"topic_names repeats {repeated!r}. Give each topic its own name.")
    return [str(name) for name in names]


def _sort_regularizers(
    regularizers: Any,
) -> tuple[list[StockRegularizer], list[GradientRegularizer]]:
    """Return the stock regularizers, and the user's own."""
    if not isinstance(regularizers, list | tuple | None):
        raise TypeError(f"regularizers must be a list; got {regularizers!r}. Put it in brackets.")
    stock: list[StockRegularizer] = []
    own: list[GradientRegularizer] = []
    for regularizer in regularizers or ():
        if isinstance(regularizer, SmoothSparsePhi | SmoothSparseTheta | DecorrelatePhi):
            stock.append(regularizer)
        elif isinstance(regularizer, GradientRegularizer):
            own.append(regularizer)
        else:
            raise TypeError(
                f"regularizers holds {regularizer!r}. Pass instances of SmoothSparsePhi, "
                "SmoothSparseTheta, DecorrelatePhi or a subclass of ThetaRegularizer, all from "
                "svd_regularizer."
            )
    return stock, own


def _modality_weights(modalities: Mapping[str, float] | None, names: list[str]) -> np.ndarray:
    """As in BigARTM, all weigh 1 by default, but a modality that is left off a list weighs 0."""
    if modalities is None:
        return np.ones(len(names))
    if not isinstance(modalities, Mapping):
        raise TypeError(
            f"modalities must map names to weights, as in {{{names[0]!r}: 1}}; got {modalities!r}."
        )
    for name, weight in modalities.items():
        if name not in names:
            raise ValueError(
                f"modalities has {name!r}, but the documents have only {examples(pd.Index(names))}."
            )
        if not isinstance(weight, Real) or not 0 <= float(weight) < np.inf:
            raise ValueError(f"The weight of {name!r} must be a number from 0 up; got {weight!r}.")
    if not any(modalities.values()):
        raise ValueError("modalities gives no modality a weight above 0. Pass None to use all.")
    return np.array([modalities.get(name, 0) for name in names], float)


def _has_frequency_within(
    corpus: Corpus, min_df: float, max_df: float, frequencies: tuple[np.ndarray, int] | None
) -> np.ndarray | bool:
    n_documents = len(corpus) if frequencies is None else frequencies[1]
    least = _as_documents("min_df", min_df, n_documents)
    most = _as_documents("max_df", max_df, n_documents)
    # By default even an unused word stays, so that `φ` has a row for each column of a matrix.
    if least <= 1 and most >= n_documents:
        return True
    n_with_word = entries_per_column(corpus.counts) if frequencies is None else frequencies[0]
    return (n_with_word <= most) & ((n_with_word >= least) | (least <= 1))


def _as_documents(name: str, bound: Any, n_documents: int) -> float:
    if isinstance(bound, Integral) and not isinstance(bound, bool) and int(bound) >= 0:
        return int(bound)
    if isinstance(bound, float | np.floating) and 0 <= bound <= 1:
        return round(float(bound) * n_documents, 6)  # 0.07 × 100 is a little over 7
    raise ValueError(
        f"{name} must be a whole number of documents, or a share from 0.0 to 1.0; got {bound!r}."
    )


def _add_up(
    stock: list[StockRegularizer],
    topic_names: list[str],
    modality_names: list[str],
    modality: np.ndarray,
) -> Regularization:
    theta_shift = np.zeros(len(topic_names))
    phi_shift = np.zeros((len(modality_names), len(topic_names)))
    decorrelations = []
    for regularizer in stock:
        tau, topics = regularizer.checked_tau(), regularizer.topic_mask(topic_names)
        if isinstance(regularizer, SmoothSparsePhi):
            phi_shift += tau * np.outer(regularizer.modality_mask(modality_names), topics)
        elif isinstance(regularizer, DecorrelatePhi):
            decorrelations.append((tau * regularizer.modality_mask(modality_names), topics))
        else:
            theta_shift += tau * topics
    return Regularization(modality, theta_shift, phi_shift, decorrelations)
