"""Hypothesis strategies that several test files use."""

import numpy as np
from hypothesis import strategies as st

from svd_regularizer import Corpus

names = st.text(st.characters(codec="utf-8", exclude_characters="\0\n"), min_size=1, max_size=5)


@st.composite
def corpora(draw):
    ids = draw(st.lists(names | st.just("long" * 50), min_size=1, max_size=6, unique=True))
    words = draw(st.lists(names, min_size=1, max_size=6, unique=True))
    words += [f"filler{n}" for n in range(draw(st.sampled_from([0, 300])))]
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    counts = rng.poisson(rng.random((len(ids), 1)), (len(ids), len(words))) / 4
    return Corpus(counts, words, ids, rng.choice(["@default_class", "@tag"], len(words)))


def cells(corpus):
    """The corpus as {(id, modality, word): count}."""
    entries = corpus.counts.tocoo()
    return {
        (corpus.item_ids[row], corpus.modalities[column], corpus.vocabulary[column]): count
        for row, column, count in zip(entries.row, entries.col, entries.data, strict=True)
    }
