"""Reading new texts as the model's own items were read."""

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import Corpus, Items, as_corpus, count_like, move_columns
from svd_regularizer.data.ids import KnownIds, rows_of
from svd_regularizer.data.rows import Matrix
from svd_regularizer.data.sparse import used_columns
from svd_regularizer.models.model import Shared


def read_content(
    shared: Shared, rare_words: KnownIds, texts: Corpus, columns: pd.DataFrame
) -> dict[str, Matrix]:
    """Return the rows that come from the texts, and from what `parse_items` returned for them.

    A rare word that is not among `rare_words` is left out.
    """
    from svd_regularizer.engines.em import infer_topics  # it loads Numba

    schema, (words, counts) = shared.schema, used_columns(texts.counts)
    rare = texts.rare.of_items(texts.item_ids)
    rare_columns = rows_of(rare_words, pd.Index(rare.words, dtype=object))
    return {
        "counts": texts.counts,
        "rare_counts": move_columns(rare.counts, np.asarray(rare_columns), len(rare_words)),
        "theta": infer_topics(counts, shared.inference_phi[words], shared.inference_iterations),
        **schema.item_columns.read(columns, texts.item_ids, schema.times),
    }


def transform(shared: Shared, items: Items) -> np.ndarray:
    """Return the topics of a table's texts, of a `Corpus` or of a matrix of counts."""
    if sp.issparse(items):
        items = _with_words(items, shared.vocabulary)
    return topics_of(shared, count_like(items, shared.vocabulary).counts)


def topics_of(shared: Shared, counts: sp.csr_array) -> np.ndarray:
    """Return `θ` from the words alone, smoothed and sparsed as in training."""
    setup, (words, counts) = shared.topic_setup, used_columns(counts)
    phi = shared.phi[words]
    return setup.refilled(setup.infer(counts, phi), counts, phi)


def _with_words(counts: sp.sparray, known: Corpus) -> Corpus:
    """A matrix has the model's words as columns, or those of the matrix that it was fitted on."""
    if counts.shape[1] == len(known.words):
        return Corpus(counts, known.vocabulary, modalities=known.modalities)
    numbered = as_corpus(counts)
    if not known.words.isin(numbered.words).all():
        raise ValueError(
            f"The matrix has {counts.shape[1]} columns, but the model has {len(known.words)} "
            "words. Pass a Corpus, which names its words, or a table of texts."
        )
    return numbered
