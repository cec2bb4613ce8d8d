"""The Gibbs chain of `lda_baseline` as a topic engine."""

import numpy as np
import scipy.sparse as sp

from lda_baseline.chain import GibbsChain
from svd_regularizer.engines.base import Topics

# A sweep moves the topics less than an EM pass does, and costs less.
SWEEPS_PER_PASS = 10


class GibbsEngine:
    def __init__(
        self,
        counts: sp.csr_array,
        *,
        n_topics: int,
        alpha: float,
        beta: float,
        n_threads: int | None,
        random_state: int | None,
    ) -> None:
        self.n_topics = n_topics
        self._chain = GibbsChain(
            counts,
            n_topics=n_topics,
            alpha=alpha,
            beta=beta,
            n_threads=n_threads,
            random_state=random_state,
        )

    def topics(self) -> Topics:
        """Return `θ_a = n_a· / N_a`, uniform for an empty document, and the smoothed `φ`."""
        return Topics(self._chain.topic_shares(), np.ascontiguousarray(self._chain.topic_word().T))

    def run_pass(self, multiplier: np.ndarray | None) -> None:
        self._chain.sweep(multiplier, SWEEPS_PER_PASS)
