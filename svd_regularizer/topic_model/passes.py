"""The pass over documents. It is the same in memory, from disk and on a cluster's worker."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lda_baseline.runtime.simd import as_rows, empty_rows
from lda_baseline.runtime.threads import map_row_blocks
from svd_regularizer.data.sparse import row_sums
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents
from svd_regularizer.engines.regularization import Regularization
from svd_regularizer.regularizers.gradient import GradientRegularizer, own_shift


class Rules(NamedTuple):
    """All that a pass needs besides the documents and `φ`."""

    n_topics: int
    n_iterations: int
    n_doubled: int  # of those iterations
    regularization: Regularization
    own_regularizers: Sequence[GradientRegularizer]
    word_shares: np.ndarray  # each word's share of its modality's tokens


class Shard:
    """Documents in memory, with their `θ` from the last E step."""

    def __init__(
        self, counts: sp.csr_array, item_ids: pd.Index | None, theta: np.ndarray, rules: Rules
    ) -> None:
        self.counts, self.item_ids, self.theta, self.has_theta = counts, item_ids, theta, False
        self.documents = Documents(counts, rules.regularization)

    @cached_property
    def lengths(self) -> np.ndarray:
        return row_sums(self.counts)

    def infer(self, phi: np.ndarray, rules: Rules) -> None:
        """Run the E step. `phi` has padding."""
        shift = None
        if rules.own_regularizers:
            if not self.has_theta:
                self._infer(phi, None, rules)
            theta = self.theta[:, : rules.n_topics]
            shift = own_shift(rules.own_regularizers, self.item_ids, theta)
        self._infer(phi, shift, rules)

    def _infer(self, phi: np.ndarray, shift: np.ndarray | None, rules: Rules) -> None:
        topics = phi[:, : rules.n_topics]
        self.documents.infer(topics, None, rules.n_iterations, self.theta, rules.n_doubled, shift)
        self.has_theta = True


class Part(Protocol):
    """Some of a collection's documents, wherever they are kept."""

    def load(self, rules: Rules) -> Shard: ...


@dataclass
class Tally:
    """What the M step and the history need from some documents."""

    word_topic: np.ndarray  # n_wt, with padding
    topic: np.ndarray  # n_t
    log_likelihood: float
    n_tokens: float
    n_in_theta: int  # cells above zero

    @classmethod
    def sum(cls, tallies: Iterable["Tally"]) -> "Tally":
        """Add in float64, so that the grouping of parts among workers is lost in rounding."""
        tallies = iter(tallies)
        total = next(tallies)
        first, total.word_topic = total.word_topic, np.empty(total.word_topic.shape)
        map_row_blocks(lambda rows: np.copyto(total.word_topic[rows], first[rows]), len(first))
        for other in tallies:
            _add_to(total.word_topic, other.word_topic)
            total.topic = total.topic + other.topic
            total.log_likelihood += other.log_likelihood
            total.n_tokens += other.n_tokens
            total.n_in_theta += other.n_in_theta
        return total


def _add_to(total: np.ndarray, added: np.ndarray) -> None:
    map_row_blocks(lambda rows: np.add(total[rows], added[rows], out=total[rows]), len(total))


def tally_parts(
    parts: Sequence[Part], phi: np.ndarray, rules: Rules, room: np.ndarray | None = None
) -> Tally:
    """Run the E step on one part at a time, and count their words. `room` is scratch like `phi`."""
    phi = as_rows(phi)  # travel loses its alignment
    counts = empty_rows(*phi.shape) if room is None else room

    def tally(part: Part) -> Tally:
        shard = part.load(rules)
        shard.infer(phi, rules)
        topics = Topics(shard.theta, phi)
        n_t, log_likelihood = shard.documents.count_and_score(topics, counts, rules.word_shares)
        n_tokens = float(shard.lengths.sum(dtype=np.float64))
        return Tally(counts, n_t, log_likelihood, n_tokens, count_above_zero(shard.theta))

    return tally(parts[0]) if len(parts) == 1 else Tally.sum(map(tally, parts))


def infer_parts(parts: Iterable[Part], phi: np.ndarray, rules: Rules) -> np.ndarray:
    """Return the `θ` of every document."""
    phi, thetas = as_rows(phi), []
    for part in parts:
        shard = part.load(rules)
        shard.infer(phi, rules)
        thetas.append(shard.theta[:, : rules.n_topics])
    return thetas[0] if len(thetas) == 1 else np.concatenate(thetas)


def count_above_zero(probabilities: np.ndarray) -> int:
    return int(np.count_nonzero(probabilities.view(np.int32)))  # NumPy counts integers faster
