"""The pass over documents. It is the same in memory, from disk and on a cluster's worker."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lda_baseline.runtime.simd import as_rows, empty_rows
from lda_baseline.runtime.threads import current_threads, map_row_blocks, map_tasks
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em import Documents
from svd_regularizer.engines.regularization import Regularization
from svd_regularizer.regularizers.gradient import GradientRegularizer, own_shift

_MOST_LOADED = 8  # parts in memory at once, so that memory does not grow with the threads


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
        self.item_ids, self.theta, self.has_theta = item_ids, theta, False
        self.n_tokens = float(counts.data.sum(dtype=np.float64))
        self.documents = Documents(counts, rules.regularization)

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
        total.move_to(np.empty(total.word_topic.shape, np.float64))
        for other in tallies:
            _add_to(total.word_topic, other.word_topic)
            total.topic = total.topic + other.topic
            total.log_likelihood += other.log_likelihood
            total.n_tokens += other.n_tokens
            total.n_in_theta += other.n_in_theta
        return total

    def move_to(self, room: np.ndarray) -> None:
        """Keep `n_wt` in `room` from now on."""
        counts, self.word_topic = self.word_topic, room
        if counts is not room:
            map_row_blocks(lambda rows: np.copyto(room[rows], counts[rows]), len(room))


def _add_to(total: np.ndarray, added: np.ndarray) -> None:
    map_row_blocks(lambda rows: np.add(total[rows], added[rows], out=total[rows]), len(total))


def tally_parts(
    parts: Sequence[Part], phi: np.ndarray, rules: Rules, room: np.ndarray | None = None
) -> Tally:
    """Run the E step on one part at a time, and count their words. `room` is scratch like `phi`."""
    phi = as_rows(phi)  # travel loses its alignment
    counts = empty_rows(*phi.shape) if room is None else room

    def tally(shard: Shard) -> Tally:
        shard.infer(phi, rules)
        topics = Topics(shard.theta, phi)
        n_t, log_likelihood = shard.documents.count_and_score(topics, counts, rules.word_shares)
        return Tally(counts, n_t, log_likelihood, shard.n_tokens, count_above_zero(shard.theta))

    tallies = map(tally, _load_ahead(parts, rules))
    return next(tallies) if len(parts) == 1 else Tally.sum(tallies)


def _load_ahead(parts: Sequence[Part], rules: Rules) -> Iterator[Shard]:
    """Load a part on each thread, since one thread does all of a part's transposing."""

    def load(part: Part) -> Shard:
        shard = part.load(rules)
        shard.documents.by_word(shard.theta.shape[1])
        return shard

    n_at_once = min(current_threads(), _MOST_LOADED)
    for start in range(0, len(parts), n_at_once):
        shards = map_tasks(load, parts[start : start + n_at_once])
        while shards:
            yield shards.pop(0)  # lets go of its θ once it has been counted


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
