"""The loop over passes, offline or online."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from lda_baseline.runtime.progress import progress
from lda_baseline.runtime.simd import as_rows, empty_rows
from lda_baseline.runtime.threads import sum_rows
from svd_regularizer.engines import phi_kernels
from svd_regularizer.engines.regularization import inverse
from svd_regularizer.topic_model.cluster import Cluster
from svd_regularizer.topic_model.passes import Part, Rules, Tally, count_above_zero, tally_parts

# Online, older counts lose weight as the square of the share of the first pass that has gone by.
_FORGETTING = 2
_UNSEEN_SHARE = 1e-6  # of its share of tokens, that each word keeps during the first online pass


class Training:
    """`updates` has the parts behind each update of `φ`. With more than one, training is online.

    `phi` may be overwritten.
    """

    def __init__(
        self,
        updates: Sequence[Sequence[Part]],
        phi: np.ndarray,
        rules: Rules,
        n_tokens: float,
        cluster: Cluster | None,
    ) -> None:
        self._updates, self._rules, self._cluster = updates, rules, cluster
        self._phi, self._counts = as_rows(phi), empty_rows(*phi.shape)
        self._n_tokens, self._share_seen = n_tokens, 0.0
        if len(updates) > 1:
            self._running_counts = self._phi * np.float32(n_tokens / rules.n_topics)
            self._modalities = rules.regularization.without_regularizers()

    @property
    def phi(self) -> np.ndarray:
        return self._phi[:, : self._rules.n_topics]

    def run(self, n_passes: int, n_documents: int) -> pd.DataFrame:
        """Return the history. As in BigARTM, a pass's perplexity is for the `φ` it began with."""
        history = []
        for number in progress(range(1, n_passes + 1), "ARTM"):
            log_likelihood, n_tokens, n_in_theta = 0.0, 0.0, 0
            for parts in self._updates:
                tally = self._tally(parts)
                if len(self._updates) == 1:
                    self._update_offline(tally, is_inner=1 < number < n_passes)
                else:
                    self._update_online(tally, number > 1 or parts is self._updates[-1])
                self._phi, self._counts = self._counts, self._phi
                log_likelihood += tally.log_likelihood
                n_tokens += tally.n_tokens
                n_in_theta += tally.n_in_theta
            n_in_phi = count_above_zero(self._phi)
            if not n_in_phi:
                raise ValueError(
                    f"Every topic is empty after pass {number}. If a regularizer makes them sparse "
                    "or decorrelates them, bring its tau nearer to 0."
                )
            history.append(
                {
                    "perplexity": np.exp(-log_likelihood / n_tokens),
                    "phi_sparsity": 1 - n_in_phi / self.phi.size,
                    "theta_sparsity": 1 - n_in_theta / (n_documents * self._rules.n_topics),
                }
            )
        return pd.DataFrame(history, index=pd.RangeIndex(1, n_passes + 1, name="pass"))

    def _tally(self, parts: Sequence[Part]) -> Tally:
        """Return the parts' tally, and leave their `n_wt` in `_counts`."""
        if self._cluster is None:
            tally = tally_parts(parts, self._phi, self._rules, self._counts)
        else:
            tally = Tally.sum(self._cluster.share(tally_parts, parts, self._phi, self._rules))
        if not np.isfinite(tally.topic).all():
            raise ValueError("The counts of words overflowed. Use smaller counts or weights.")
        tally.move_to(self._counts)
        return tally

    def _update_offline(self, tally: Tally, *, is_inner: bool) -> None:
        n_t = tally.topic
        # The first step is long enough as it is, and a plain last one settles any overshoot.
        if self._rules.n_doubled and is_inner:
            n_t = self._step_twice(n_t)
        self._rules.regularization.maximise(self._counts, self._phi, n_t)

    def _step_twice(self, n_t: np.ndarray) -> np.ndarray:
        """Carry `_counts` as far again from `φ` as EM took them. Return their new `n_t`."""
        scales = inverse(n_t)

        def step_some(rows: slice) -> np.ndarray:
            totals = np.zeros_like(scales)
            phi_kernels.step_twice(self._counts[rows], self._phi[rows], scales, totals)
            return totals

        return sum_rows(step_some, len(self._phi))

    def _update_online(self, tally: Tally, has_seen_all: bool) -> None:
        """Keep a running `n_wt` on the whole collection's scale, so that τ keeps its meaning."""
        counts, running, rules = self._counts, self._running_counts, self._rules
        if tally.n_tokens:
            share = tally.n_tokens / self._n_tokens
            self._share_seen = min(1.0, self._share_seen + share)
            kept = np.exp(-_FORGETTING * share / self._share_seen)
            running *= np.float32(kept)
            counts *= np.float32((1 - kept) / share)
            running += counts
        counts[:] = running
        if has_seen_all:
            rules.regularization.maximise(counts, self._phi)
        else:
            # A word that falls to zero never comes back, so none may before its documents are read.
            floor = _UNSEEN_SHARE * self._n_tokens / rules.n_topics * rules.word_shares
            counts[:, : rules.n_topics] += floor[:, None]
            self._modalities.maximise(counts, self._phi)
