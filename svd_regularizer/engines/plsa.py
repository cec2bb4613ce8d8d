"""Plain pLSA as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lda_baseline.runtime.checks import check_counts, check_has_words, check_positive_integers
from lda_baseline.runtime.progress import progress
from lda_baseline.runtime.threads import using_threads
from svd_regularizer.engines.em import N_DOCUMENT_PASSES, EMEngine, infer_topics, random_phi
from svd_regularizer.limits import check_training_fits


class PLSA(TransformerMixin, BaseEstimator):
    """pLSA by offline EM: what `artm.ARTM` computes with no regularizer, without BigARTM.

    Parameters
    ----------
    n_topics : int
    n_passes : int
        Passes over the corpus, BigARTM's `num_collection_passes`.
    n_document_passes : int
        Iterations on each document within a pass, BigARTM's `num_document_passes`.
    n_threads : int or None
        None uses every CPU. The result does not depend on it.
    random_state : int or None

    Attributes
    ----------
    doc_topic_ : float32 array of shape (n_docs, n_topics)
        θ of the last pass. An empty document has the uniform mix.
    topic_word_ : float32 array of shape (n_topics, n_words)
        φ after the last pass.
    """

    def __init__(
        self,
        *,
        n_topics: int = 64,
        n_passes: int = 30,
        n_document_passes: int = N_DOCUMENT_PASSES,
        n_threads: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_topics = n_topics
        self.n_passes = n_passes
        self.n_document_passes = n_document_passes
        self.n_threads = n_threads
        self.random_state = random_state

    def fit(self, counts: Any, y: Any = None) -> Self:
        """Learn topics from a documents × words matrix of counts or weights. `y` is ignored."""
        check_positive_integers(
            n_topics=self.n_topics, n_passes=self.n_passes, n_document_passes=self.n_document_passes
        )
        counts = check_counts(counts)
        check_has_words(counts)
        check_training_fits(counts.shape, self.n_topics)
        with using_threads(self.n_threads):
            phi = random_phi(counts.shape[1], self.n_topics, self.random_state)
            engine = EMEngine(counts, phi, self.n_document_passes)
            for _ in progress(range(self.n_passes), "pLSA"):
                engine.run_pass(None)
        self.doc_topic_, phi = engine.topics()
        self.topic_word_ = phi.T
        return self

    def transform(self, counts: Any) -> np.ndarray:
        """Return θ, float32 of shape (n_docs, n_topics), with the fitted topics held fixed."""
        check_is_fitted(self)
        counts = check_counts(counts, self.topic_word_.shape[1])
        with using_threads(self.n_threads):
            return infer_topics(counts, self.topic_word_.T, self.n_document_passes)
