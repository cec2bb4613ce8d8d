"""A corpus as BigARTM batches and a dictionary."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lda_baseline.runtime.checks import check_has_words, check_positive_integers
from svd_regularizer.bigartm.native import artm, call, log_to_standard_error
from svd_regularizer.data.corpus import Corpus, as_corpus
from svd_regularizer.io import wire
from svd_regularizer.io.batch_format import BATCH_SIZE, encode_batches


def write_batches(
    items: pd.DataFrame | Corpus, folder: str | Path, batch_size: int = BATCH_SIZE
) -> Any:
    """Write items as batch files titled by `item_id`, and return their `artm.BatchVectorizer`.

    Parameters
    ----------
    items : DataFrame with `item_id` and `text`, or a Corpus
    folder : str or Path
        It is made if need be, and must hold no batches yet.
    batch_size : int
        The most documents in one file.

    Returns
    -------
    artm.BatchVectorizer
        Its `dictionary` is ready.
    """
    check_positive_integers(batch_size=batch_size)
    folder, corpus = Path(folder), as_corpus(items)
    check_has_words(corpus.counts)
    if any(folder.glob("*.batch")):
        raise FileExistsError(f"{folder} already holds batches. Choose a new or empty folder.")
    folder.mkdir(parents=True, exist_ok=True)
    names = []
    for batch_id, batch in encode_batches(corpus, batch_size):
        names.append(f"{batch_id}.batch")
        (folder / names[-1]).write_bytes(batch)
    vectorizer = artm.BatchVectorizer(batches=names, data_path=str(folder), batch_size=batch_size)
    vectorizer._dictionary = make_dictionary(corpus)
    return vectorizer


def make_dictionary(corpus: Corpus) -> Any:
    """Return an `artm.Dictionary` with the corpus's words, in their order."""
    log_to_standard_error()
    dictionary, counts = artm.Dictionary(), corpus.counts
    frequency = counts.sum(axis=0, dtype=np.float64)
    modality = pd.factorize(corpus.modalities)[0]
    share = frequency / np.bincount(modality, frequency).clip(1e-30)[modality]
    header = artm.messages.DictionaryData(name=dictionary.name, num_items_in_collection=len(corpus))
    number = {field.name: field.number for field in header.DESCRIPTOR.fields}
    parts = [
        header.SerializeToString(),
        *wire.string_fields(number["token"], corpus.vocabulary),
        *wire.string_fields(number["class_id"], corpus.modalities),
        wire.float_fields(number["token_value"], share),
        wire.float_fields(number["token_tf"], frequency),
        wire.float_fields(number["token_df"], np.bincount(counts.indices, minlength=len(share))),
    ]
    call(dictionary._master, "ArtmCreateDictionary", b"".join(parts))
    return dictionary
