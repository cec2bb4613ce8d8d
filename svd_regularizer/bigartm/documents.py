"""The documents that a BigARTM model is fitted on, as BigARTM itself counts them."""

import re
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from svd_regularizer.data.corpus import Corpus, count_like
from svd_regularizer.data.tables import as_index, examples, id_strings, ids_like
from svd_regularizer.io.batch_format import (
    check_titles,
    decode_batches,
    merge_corpora,
    read_batches,
)


class DocumentSource:
    """Every document fitted so far: read from the batch files, or given by the user."""

    def __init__(self, given: Corpus | Sequence[Any] | None) -> None:
        if given is not None and not isinstance(given, Corpus):
            if not len(given) or not all(hasattr(batch, "SerializeToString") for batch in given):
                raise TypeError("corpus must be a Corpus or a list of artm.messages.Batch.")
            given = decode_batches((batch.id, batch.SerializeToString()) for batch in given)
        self._is_given, self._corpus = given is not None, given
        self.key = uuid.uuid4()  # a copy has it too
        self._files_read: set[tuple[str, int, int]] = set()

    def corpus_for(self, batch_names: Sequence[str]) -> Corpus:
        """Return the same object as before, unless these batches bring something new."""
        if not self._is_given:
            if not batch_names or not all(Path(name).is_file() for name in batch_names):
                raise ValueError(
                    "These batches are not files, so the regularizer cannot read their words. "
                    "For batches in memory, give them to the regularizer too, as corpus=batches."
                )
            stats = {name: Path(name).stat() for name in batch_names if not _is_parent(name)}
            files = {(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()}
            if not files <= self._files_read:
                new = read_batches(sorted(stats))
                self._corpus = new if self._corpus is None else merge_corpora(self._corpus, new)
                self._files_read |= files
        assert self._corpus is not None
        return self._corpus


def _is_parent(batch_name: str) -> bool:
    """hARTM adds such a batch, whose documents are the parent level's topics."""
    return bool(re.fullmatch(r"phi\d+\.batch", Path(batch_name).name))


def as_the_model_counts(
    corpus: Corpus,
    vocabulary: np.ndarray,
    modalities: np.ndarray,
    class_weights: dict[str, float],
) -> Corpus:
    """Return the corpus in the model's words, weighted by modality."""
    check_titles(id_strings(corpus.item_ids))
    words = Corpus(np.zeros((0, len(vocabulary))), vocabulary, modalities=modalities)
    words.tokenizer, words.stop_words, words.rare = corpus.tokenizer, corpus.stop_words, corpus.rare
    if class_weights:  # a modality that is not listed counts for nothing
        words.modality_weights = {name: class_weights.get(name, 0.0) for name in set(modalities)}
    counts = count_like(corpus, words).counts
    if not counts.nnz:
        raise ValueError(
            "The vocabulary is empty: no word of the documents is in the model's dictionary with "
            f"a weight above 0. Their modalities are {examples(np.unique(corpus.modalities))}; "
            "check class_ids and the dictionary."
        )
    words.modality_weights = words.modality_weights or corpus.modality_weights  # already counted
    return words.with_counts(counts, corpus.item_ids)


def with_ids_of(corpus: Corpus, items: pd.DataFrame) -> pd.DataFrame:
    """Return a parsed table of items with its ids in the corpus's form."""
    if not len(items):
        return items
    item_ids = ids_like(items.index, corpus.item_ids)
    if not item_ids.isin(corpus.item_ids).any():
        raise ValueError(
            "items has no id in common with the documents' titles: it names "
            f"{examples(item_ids)}, and the titles are {examples(corpus.item_ids)}. An item_id "
            "must be its document's title."
        )
    return items.set_axis(item_ids)


def with_rated_ids(corpus: Corpus, rated_ids: pd.Series) -> Corpus:
    """Return the corpus with its ids in the form that the ratings use, such as `7` for `"7"`."""
    titles, rated = id_strings(corpus.item_ids), as_index(rated_ids.unique())
    if not titles.isin(id_strings(rated)).any():
        raise ValueError(
            f"The ratings have no item id in common with the documents' titles: they name "
            f"{examples(rated)}, and the titles are {examples(titles)}. An item_id must be its "
            "document's title. Untitled documents are numbered: from 0 in bow_n_wd, from 1 in UCI."
        )
    return corpus.with_counts(corpus.counts, ids_like(corpus.item_ids, rated))
