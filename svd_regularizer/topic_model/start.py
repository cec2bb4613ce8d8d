"""The `φ` that training starts from, as words × topics."""

from typing import Any

import numpy as np
import pandas as pd

from lda_baseline.runtime.simd import empty_rows
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.sparse import row_sums, rows_of_entries
from svd_regularizer.data.tables import examples
from svd_regularizer.topic_model.collection import Collection
from svd_regularizer.topic_model.passes import Rules

# Each topic is nearly the whole collection, so that topics grow where many documents agree. With
# 0.1, short texts are held out 5% worse; with 0.001, long texts need half as many passes again.
_SEED_SHARE = 0.02
_NOISE = 0.005  # parts topics whose seeds are alike or empty


def seeded_phi(collection: Collection, rules: Rules, random_state: int | None) -> np.ndarray:
    """Lean each topic towards a random document. EM spends many passes on parting random topics."""
    rng, n_topics = np.random.default_rng(random_state), rules.n_topics
    rows = rng.choice(collection.n_documents, min(n_topics, collection.n_documents), replace=False)
    seeds = collection.take(np.sort(rows))
    phi = rng.random(dtype=np.float32, out=empty_rows(len(rules.word_shares), n_topics))
    phi[:, n_topics:] = 0
    weights = phi[:, :n_topics]
    weights += (1 - _NOISE) / (2 * _NOISE)
    weights *= 2 * _NOISE * rules.word_shares[:, None]
    topics = rows_of_entries(seeds)
    np.add.at(phi, (seeds.indices, topics), _SEED_SHARE * seeds.data / row_sums(seeds)[topics])
    rules.regularization.without_regularizers().maximise(phi, phi)  # this only normalises
    return weights


def given_phi(
    init: Any, words: Corpus, columns: np.ndarray, n_read: int, n_topics: int
) -> np.ndarray:
    """Copy a user's start. The model's `words` are those `columns` of the `n_read` words read."""
    if isinstance(init, pd.DataFrame):
        phi = _by_word(init, words)
    elif np.ndim(init) == 2:
        phi = np.asarray(init, np.float32).T
        phi = phi[columns] if len(phi) == n_read else phi
    else:
        raise TypeError(f"init must be a topics × words matrix or a DataFrame; got {init!r}.")
    if phi.shape != (len(columns), n_topics):
        raise ValueError(
            f"init has {phi.shape[1]} topics and {len(phi)} words, but the model has {n_topics} "
            f"and {len(columns)}. An array is topics × words, as topic_word_ is, and a DataFrame "
            "is words × topics, as BigARTM's get_phi() is."
        )
    if not (phi.min() >= 0 and 0 < phi.max() < np.inf):
        raise ValueError("init must hold probabilities: finite, not negative and not all zero.")
    return phi.copy()


def _by_word(table: pd.DataFrame, words: Corpus) -> np.ndarray:
    """BigARTM 0.9 labels a row with its word, and 0.10 with its modality and word."""
    has_modalities = all(isinstance(label, tuple) for label in table.index)
    labels = pd.Index(["\n".join(label) if has_modalities else str(label) for label in table.index])
    if labels.has_duplicates:
        raise ValueError(
            f"init repeats {examples(table.index[labels.duplicated()])}. Label each row with a "
            "pair of its modality and its word."
        )
    rows = labels.get_indexer(words.words if has_modalities else words.vocabulary)
    if (rows < 0).any():
        raise ValueError(
            f"init has no row for {examples(words.vocabulary[rows < 0])}. Give it a row for each "
            "word, or leave those words out with min_df, max_df or modalities."
        )
    return table.to_numpy(np.float32)[rows]
