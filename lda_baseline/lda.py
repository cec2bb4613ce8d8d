"""Latent Dirichlet allocation as a scikit-learn estimator."""

from collections.abc import Iterable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from lda_baseline.chain import GibbsChain, check_whole_counts
from lda_baseline.fold_in import fold_in
from lda_baseline.runtime.checks import check_positive_integers
from lda_baseline.runtime.compiled import map_in_threads, thread_count
from lda_baseline.runtime.progress import progress
from lda_baseline.runtime.simd import as_rows

_DOCS_PER_TASK = 256
_TASKS_PER_THREAD = 16


class LDA(TransformerMixin, BaseEstimator):
    """Latent Dirichlet allocation, fitted by collapsed Gibbs sampling.

    Parameters
    ----------
    n_topics : int
        T, the number of topics.
    alpha, beta : float
        Symmetric Dirichlet priors: α on a document's topics, β on a topic's words.
    n_sweeps : int
        How many times `fit` resamples every token.
    n_threads : int or None
        None uses every CPU. The result does not depend on it.
    random_state : int or None
        The seed. None gives another result each time.

    Attributes
    ----------
    doc_topic_ : float32 array of shape (n_docs, n_topics)
        θ after the last sweep. An empty document has the uniform mix.
    topic_word_ : float32 array of shape (n_topics, n_words)
        φ after the last sweep.
    """

    def __init__(
        self,
        *,
        n_topics: int = 64,
        alpha: float = 0.1,
        beta: float = 0.01,
        n_sweeps: int = 200,
        n_threads: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_topics = n_topics
        self.alpha = alpha
        self.beta = beta
        self.n_sweeps = n_sweeps
        self.n_threads = n_threads
        self.random_state = random_state

    def fit(self, counts: Any, y: Any = None) -> Self:
        """Learn topics, from the start.

        Parameters
        ----------
        counts : sparse or dense matrix of shape (n_docs, n_words)
            Word counts, in whole numbers.
        y : None
            It is ignored.

        Returns
        -------
        self
        """
        chain = self._start_chain(counts)
        for _ in self._sweeps():
            chain.sweep()
        self._keep_topics(chain)
        return self

    def _start_chain(self, counts: Any) -> GibbsChain:
        check_positive_integers(n_sweeps=self.n_sweeps)
        return GibbsChain(
            counts,
            n_topics=self.n_topics,
            alpha=self.alpha,
            beta=self.beta,
            n_threads=self.n_threads,
            random_state=self.random_state,
        )

    def _keep_topics(self, chain: GibbsChain) -> None:
        self.doc_topic_ = chain.doc_topic()
        self.topic_word_ = chain.topic_word()

    def _sweeps(self) -> Iterable[int]:
        return progress(range(self.n_sweeps), "LDA fit", "sweep")

    def transform(self, counts: Any) -> np.ndarray:
        """Infer the topics of documents, with the fitted topics held fixed.

        Parameters
        ----------
        counts : sparse or dense matrix of shape (n_docs, n_words)
            Whole counts of the same words as at `fit`.

        Returns
        -------
        float32 array of shape (n_docs, n_topics)
            θ. A row depends on its own document alone. An empty document has the uniform mix.
        """
        check_is_fitted(self)
        n_topics, n_words = self.topic_word_.shape
        counts = check_whole_counts(counts, n_words)
        n_threads = thread_count(self.n_threads)
        word_topic = as_rows(self.topic_word_.T)
        theta = np.empty((counts.shape[0], n_topics), np.float32)

        def fill(start: int) -> None:
            docs = slice(start, start + _DOCS_PER_TASK)
            theta[docs] = fold_in(counts[docs], word_topic, n_topics, self.alpha)

        starts = range(0, len(theta), _DOCS_PER_TASK)
        batch = _TASKS_PER_THREAD * n_threads
        for first in progress(range(0, len(starts), batch), "LDA transform", "batch"):
            map_in_threads(fill, starts[first : first + batch], n_threads)
        return theta
