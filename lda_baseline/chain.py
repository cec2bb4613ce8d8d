"""A resumable collapsed Gibbs chain for LDA."""

from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import gammaln

from lda_baseline import kernels
from lda_baseline.checks import (
    check_counts,
    check_has_words,
    check_positive_integers,
    check_positive_numbers,
)
from lda_baseline.compiled import map_in_threads, thread_count
from lda_baseline.responses import Responses, check_responses
from lda_baseline.shards import Block, count_shards, cut_into_blocks

_MAX_TOPICS = np.iinfo(np.uint16).max
_MAX_TOKENS = np.iinfo(np.int32).max
# Priors and tilts within this factor of 1 keep the weights inside float32's range.
_SAFE_FACTOR = 1e10


class GibbsChain:
    """The topic of every token, resampled one sweep at a time.

    A token of word w in document a takes topic t with probability proportional to
    `tilt[a, t] (n_at + α) (n_wt + β) / (n_t + Wβ)`, where the counts leave that token out.

    A corpus of under 160,000 tokens is sampled exactly, on one thread. A larger one is cut into
    blocks of documents × words, and blocks that share neither are sampled side by side. Only
    `n_t` is then approximate: a block sees the others' changes to it when their round ends.

    Parameters
    ----------
    counts : sparse matrix of shape (n_docs, n_words)
        Whole-number word counts. Empty documents and unused words keep their priors.
    n_topics : int
    alpha, beta : float
        Symmetric Dirichlet priors: α on a document's topics, β on a topic's words.
    n_threads : int or None
        None uses every CPU. The result does not depend on it.
    random_state : int or None

    Attributes
    ----------
    doc_topic_counts : int32 array of shape (n_docs, n_topics)
    word_topic_counts : int32 array of shape (n_words, n_topics)
    doc_lengths : int64 array of shape (n_docs,)
        All three are read-only. The counts are views that change with each sweep.
    """

    def __init__(
        self,
        counts: Any,
        *,
        n_topics: int,
        alpha: float,
        beta: float,
        n_threads: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        check_positive_integers(n_topics=n_topics)
        check_positive_numbers(alpha=alpha, beta=beta)
        for name, prior in [("alpha", alpha), ("beta", beta)]:
            if not 1 / _SAFE_FACTOR <= prior <= _SAFE_FACTOR:
                raise ValueError(
                    f"{name} must lie between {1 / _SAFE_FACTOR:g} and {_SAFE_FACTOR:g}; "
                    f"got {prior!r}."
                )
        if n_topics > _MAX_TOPICS:
            raise ValueError(f"n_topics must be at most {_MAX_TOPICS}; got {n_topics}.")
        self.n_topics, self.alpha, self.beta = int(n_topics), float(alpha), float(beta)
        self.n_threads = thread_count(n_threads)
        counts = check_whole_counts(counts)
        check_has_words(counts)

        n_docs, n_words = counts.shape
        self._doc_lengths = counts.sum(axis=1).astype(np.int64)
        self._grid = cut_into_blocks(counts, count_shards(self._doc_lengths))
        self._streams = _random_streams(random_state, len(self._grid))
        self._doc_topic = np.zeros((n_docs, self.n_topics), np.int32)
        self._word_topic = np.zeros((n_words, kernels.padded(self.n_topics)), np.int32)
        for blocks, stream in zip(self._grid, self._streams, strict=True):
            for block in blocks:
                block.topics[:] = stream.integers(self.n_topics, size=len(block.topics))
                kernels.count_block(*block, self._doc_topic, self._word_topic)
        self._totals = self.word_topic_counts.sum(axis=0, dtype=np.int32)

    @property
    def doc_topic_counts(self) -> np.ndarray:
        return _read_only(self._doc_topic)

    @property
    def word_topic_counts(self) -> np.ndarray:
        return _read_only(self._word_topic[:, : self.n_topics])

    @property
    def doc_lengths(self) -> np.ndarray:
        return _read_only(self._doc_lengths)

    def sweep(self, tilt: np.ndarray | None = None, n_sweeps: int = 1) -> None:
        """Resample every token `n_sweeps` times.

        `tilt`, positive and finite with shape (n_docs, n_topics), multiplies LDA's conditional.
        First-order SVD-LDA is `tilt = exp(τ s_at / N_a)`.
        """
        if tilt is not None:
            tilt = _check_tilt(tilt, self._doc_topic.shape)
        self._run(tilt, None, n_sweeps)

    def sweep_exact(self, responses: Responses, n_sweeps: int = 1) -> None:
        """Resample every token `n_sweeps` times, given the documents' responses.

        LDA's conditional is multiplied by the responses' likelihood with the token set to each
        topic. This is supervised LDA, or with `Responses.from_ratings` exact SVD-LDA.
        """
        self._run(None, check_responses(responses, *self._doc_topic.shape), n_sweeps)

    def _run(self, tilt: np.ndarray | None, responses: Responses | None, n_sweeps: int) -> None:
        check_positive_integers(n_sweeps=n_sweeps)
        sample = partial(self._sample, tilt, responses)
        n_shards = len(self._grid)
        for step in range(n_sweeps * n_shards):
            diagonal = [
                (self._grid[shard][(shard + step) % n_shards], stream)
                for shard, stream in enumerate(self._streams)
            ]
            changes = map_in_threads(sample, diagonal, self.n_threads)
            self._totals += sum(changes)

    def doc_topic(self) -> np.ndarray:
        """Return θ = (n_at + α) / (N_a + Tα), float32 of shape (n_docs, n_topics)."""
        theta = np.add(self._doc_topic, self.alpha, dtype=np.float32)
        theta /= (self._doc_lengths + self.n_topics * self.alpha).astype(np.float32)[:, None]
        return theta

    def topic_shares(self) -> np.ndarray:
        """Return the θ that responses see, `n_at / N_a` in float32: uniform with no tokens."""
        theta = self._doc_topic.astype(np.float32)
        theta[self._doc_lengths == 0] = 1
        theta /= theta.sum(axis=1, keepdims=True)
        return theta

    def topic_word(self) -> np.ndarray:
        """Return φ = (n_wt + β) / (n_t + Wβ), float32 of shape (n_topics, n_words)."""
        phi = np.add(self.word_topic_counts.T, self.beta, dtype=np.float32, order="C")
        phi /= (self._totals + phi.shape[1] * self.beta).astype(np.float32)[:, None]
        return phi

    def tokens(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the document, the word and the current topic of every token."""
        blocks = [block for row in self._grid for block in row]
        return (
            np.concatenate([np.repeat(block.docs, np.diff(block.starts)) for block in blocks]),
            np.concatenate([block.words for block in blocks]),
            np.concatenate([block.topics for block in blocks]),
        )

    def log_likelihood(self) -> float:
        """Return log p(words, topics) under plain LDA, summed over the corpus; no tilt enters."""
        return _log_evidence(self._doc_topic, self.alpha) + _log_evidence(
            self.word_topic_counts.T, self.beta
        )

    def _sample(
        self,
        tilt: np.ndarray | None,
        responses: Responses | None,
        task: tuple[Block, np.random.Generator],
    ) -> np.ndarray:
        """Resample one block and return its change to the topic totals."""
        block, stream = task
        totals = self._totals.copy()
        kernels.sample_block(
            *block,
            self._doc_topic,
            self._word_topic,
            totals,
            np.ones((1, self.n_topics), np.float32) if tilt is None else tilt,
            np.float32(self.alpha),
            np.float32(self.beta),
            np.uint64(kernels.group_bits(self.n_topics)),
            stream.random(len(block.words), np.float32),
            responses,
            None if responses is None else stream,
        )
        return totals - self._totals


def check_whole_counts(counts: Any, n_words: int | None = None) -> sp.csr_array:
    """Return counts as a new int32 CSR array, refusing weights that are not whole numbers."""
    matrix = check_counts(counts, n_words)
    fractions = matrix.data[matrix.data != np.rint(matrix.data)]
    if fractions.size:
        raise ValueError(
            f"counts must hold whole numbers, as Gibbs sampling draws a topic for each token; got "
            f"{fractions[0]:g}. Pass raw word counts rather than TF-IDF weights, or round them."
        )
    n_tokens = matrix.data.sum(dtype=np.float64)
    if n_tokens > _MAX_TOKENS:
        raise ValueError(
            f"counts holds {n_tokens:.3g} tokens, but the limit is {_MAX_TOKENS:,}. "
            "Pass fewer documents, or drop the commonest words."
        )
    matrix.data = matrix.data.astype(np.int32)
    return matrix


def _check_tilt(tilt: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    with np.errstate(over="ignore"):
        tilt = np.ascontiguousarray(tilt, dtype=np.float32)
    if tilt.shape != shape:
        raise ValueError(f"tilt must have shape {shape}, documents × topics; got {tilt.shape}.")
    low, high = tilt.min(), tilt.max()
    if not 0 < low <= high < np.inf:
        raise ValueError(
            f"tilt must be positive and finite in float32; got values from {low:g} to {high:g}. "
            "Clip the exponent before taking exp."
        )
    if low < 1 / _SAFE_FACTOR or high > _SAFE_FACTOR:
        return tilt / tilt.max(axis=1, keepdims=True)  # only ratios within a row matter
    return tilt


def _random_streams(random_state: int | None, n_streams: int) -> list[np.random.Generator]:
    try:
        return np.random.default_rng(random_state).spawn(n_streams)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"random_state must be an integer of 0 or more, or None; got {random_state!r}."
        ) from error


def _log_evidence(counts: np.ndarray, prior: float) -> float:
    """Return the log probability of each row's draws under a symmetric Dirichlet, summed."""
    mass = counts.shape[1] * prior
    cells = gammaln(counts[counts > 0] + prior) - gammaln(prior)
    rows = gammaln(counts.sum(axis=1) + mass) - gammaln(mass)
    return float(cells.sum() - rows.sum())


def _read_only(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view
