"""A planted corpus with two modalities, and regularizers for it."""

import numpy as np

from svd_regularizer import (
    Corpus,
    DecorrelatePhi,
    SmoothSparsePhi,
    SmoothSparseTheta,
    ThetaRegularizer,
)

N_TOPICS = 6
WEIGHTS = {"@word": 1, "@tag": 3}


def planted(n_documents=300, n_words=120, n_tags=15):
    """The first document is empty. Words and tags take turns in the first columns."""
    rng = np.random.default_rng(0)
    theta = rng.dirichlet([0.2] * N_TOPICS, n_documents)
    is_tag = np.isin(np.arange(n_words + n_tags), np.arange(n_tags) * 2)
    counts = np.zeros((n_documents, len(is_tag)))
    for columns, length in (~is_tag, 40), (is_tag, 3):
        phi = rng.dirichlet([0.2] * columns.sum(), N_TOPICS)
        counts[:, columns] = rng.poisson(length * theta @ phi)
    counts[0], counts[1] = 0, counts[1] + (counts.sum(axis=0) == counts[0])
    words = [f"w{n}" for n in range(len(is_tag))]
    ids = [f"d{n}" for n in range(n_documents)]
    return Corpus(counts, words, ids, np.where(is_tag, "@tag", "@word"))


def words_only(corpus):
    return corpus.with_words(np.flatnonzero(corpus.modalities == "@word"))


def usual_regularizers():
    subjects = range(N_TOPICS - 1)
    return [
        SmoothSparsePhi(0.3, topics=N_TOPICS - 1),
        SmoothSparsePhi(-0.1, topics=subjects),
        SmoothSparseTheta(-0.5, topics=subjects),
        DecorrelatePhi(100, topics=subjects),
    ]


class Favour(ThetaRegularizer):
    """Adds `n_words` to one topic in documents with even numbers, whatever their θ."""

    def __init__(self, topic, n_words):
        self.topic, self.n_words = topic, n_words

    def gradient(self, item_ids, theta):
        gradient = np.zeros(theta.shape)
        gradient[[int(name[1:]) % 2 == 0 for name in item_ids], self.topic] = self.n_words
        return gradient / theta
