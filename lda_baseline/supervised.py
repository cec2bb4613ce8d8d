"""Supervised LDA as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from threadpoolctl import threadpool_limits

from lda_baseline.lda import LDA
from lda_baseline.regressions import LinearRegression, LogisticRegression, Regression
from lda_baseline.runtime.checks import check_positive_numbers
from lda_baseline.runtime.compiled import thread_count

# One sweep hardly changes the regression.
_SWEEPS_PER_REGRESSION = 5


class SupervisedLDA(LDA):
    """Topics trained to predict a response from `b·θ_a + c`.

    Exact Gibbs sweeps alternate with a ridge regression for `b` and `c`. The sampled θ has seen
    its own response, so the last regression is on `transform(counts)`, which is what `predict`
    sees. It takes the settings of `LDA`, and these.

    Parameters
    ----------
    response : "linear" or "logistic"
        Whether `y` holds numbers, or likes and dislikes.
    noise : float
        For a linear response, σ² as a share of the variance of `y`. The smaller it is, the harder
        the response pulls on the topics.

    Attributes
    ----------
    doc_topic_, topic_word_
        As in `LDA`.
    coef_ : array of shape (n_topics,)
        `b`, in the units of `y`, or in logits.
    intercept_ : float
        `c`, in the same units.
    """

    def __init__(
        self,
        *,
        n_topics: int = 64,
        response: str = "linear",
        noise: float = 0.1,
        alpha: float = 0.1,
        beta: float = 0.01,
        n_sweeps: int = 200,
        n_threads: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        super().__init__(
            n_topics=n_topics,
            alpha=alpha,
            beta=beta,
            n_sweeps=n_sweeps,
            n_threads=n_threads,
            random_state=random_state,
        )
        self.response = response
        self.noise = noise

    def fit(self, counts: Any, y: Any = None) -> Self:
        """Learn topics and the regression, from the start.

        Parameters
        ----------
        counts : sparse or dense matrix of shape (n_docs, n_words)
            Word counts, in whole numbers.
        y : array of shape (n_docs,) or (n_docs, 2)
            A linear response is a number for each document. A logistic one is a 0 or 1 for each, or
            two columns that count likes and dislikes. A document with neither is unlabelled.

        Returns
        -------
        self
        """
        chain = self._start_chain(counts)
        regression = self._start_regression(y, len(chain.doc_lengths))
        # After each product, BLAS's idle threads would spin on the cores that sweeps need.
        with threadpool_limits(1, "blas"):
            for sweep in self._sweeps():
                if sweep % _SWEEPS_PER_REGRESSION == 0:
                    regression.fit(chain.topic_shares())
                chain.sweep_exact(regression.responses())
            self._keep_topics(chain)
            regression.fit(self.transform(counts))
        self.coef_, self.intercept_ = regression.coefficients()
        self._link = regression.link
        return self

    def predict(self, counts: Any) -> np.ndarray:
        """Predict the responses of documents from their words.

        Parameters
        ----------
        counts : sparse or dense matrix of shape (n_docs, n_words)
            Whole counts of the same words as at `fit`.

        Returns
        -------
        array of shape (n_docs,)
            The expected response. A logistic one is the probability of a like.
        """
        theta = self.transform(counts)
        return self._link(theta @ self.coef_ + self.intercept_)

    def _start_regression(self, y: Any, n_docs: int) -> Regression:
        check_positive_numbers(noise=self.noise)
        if self.response == "linear":
            return LinearRegression(y, n_docs, self.noise, thread_count(self.n_threads))
        if self.response == "logistic":
            return LogisticRegression(y, n_docs)
        raise ValueError(f'response must be "linear" or "logistic"; got {self.response!r}.')
