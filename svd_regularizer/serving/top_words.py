"""Topics' likeliest words as a table."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from svd_regularizer.data.corpus import Corpus
from svd_regularizer.serving.top_k import best_columns


def top_words_table(
    topic_word: np.ndarray, words: Corpus, modalities: Iterable[str], n: int
) -> pd.DataFrame:
    """Return `topic`, `modality`, `rank`, `word` and `probability`.

    A topic is a distribution over each modality, so each of these has its own `n` words.
    """
    tables = []
    for modality in modalities:
        own = np.flatnonzero(words.modalities == modality)
        topics, places, ranks = best_columns(topic_word[:, own], n)
        table = {
            "topic": topics,
            "modality": modality,
            "rank": ranks,
            "word": words.vocabulary[own[places]],
            "probability": topic_word[topics, own[places]].astype(float),
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables).sort_values("topic", kind="stable", ignore_index=True)
