"""A resumable collapsed Gibbs chain for LDA."""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.special import gammaln

from lda_baseline.dense import DenseSampler
from lda_baseline.draws import padded
from lda_baseline.responses import Responses, check_responses
from lda_baseline.runtime.checks import (
    check_counts,
    check_has_words,
    check_positive_integers,
    check_positive_numbers,
)
from lda_baseline.runtime.compiled import map_in_threads, thread_count
from lda_baseline.runtime.simd import aligned_empty
from lda_baseline.shards import count_shards, count_visits, cut_into_blocks
from lda_baseline.sparse import SparseSampler
from lda_baseline.tangents import Tangents, lay_tangents

_MAX_TOPICS = np.iinfo(np.uint16).max
_MAX_TOKENS = np.iinfo(np.int32).max
# Priors and tilts within this factor of 1 keep the weights inside float32's range.
_SAFE_FACTOR = 1e10
# Weighing every topic is the faster way up to the first number of topics. In long documents, whose
# rows stay in the cache and whose tokens change topic more often, it is up to the second.
_DENSE_TOPICS, _DENSE_TOPICS_IF_LONG = 64, 192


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
        T, the number of topics.
    alpha, beta : float
        Symmetric Dirichlet priors: α on a document's topics, β on a topic's words.
    n_threads : int or None
        None uses every CPU. The result does not depend on it.
    random_state : int or None
        The seed. None gives another result each time.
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
        mean_length = self._doc_lengths.sum() / np.count_nonzero(self._doc_lengths)
        n_shards = min(count_shards(self._doc_lengths), count_visits(mean_length, self.n_topics))
        self._grid: list[Any] = cut_into_blocks(counts, n_shards)
        del counts  # makes room for the tables
        self._random = _generator(random_state)
        self._doc_topic, word_topic = self._draw_topics(n_docs, n_words)
        self._totals = word_topic.sum(axis=0, dtype=np.int32)
        kind: Any = DenseSampler if is_dense(self.n_topics, mean_length) else SparseSampler
        self._sampler = kind(word_topic, self.n_topics)
        for blocks in self._grid:
            blocks[:] = [kind.arrange(block, n_words) for block in blocks]

    def _draw_topics(self, n_docs: int, n_words: int) -> tuple[np.ndarray, np.ndarray]:
        """Give each token a random topic, and return `n_at` and `n_wt` in rows of whole vectors."""
        width = padded(self.n_topics)
        doc_topic, word_topic = (aligned_empty(n, width, np.int32) for n in (n_docs, n_words))
        doc_topic[:] = word_topic[:] = 0
        for blocks in self._grid:
            for block in blocks:
                block.topics[:] = self._random.integers(self.n_topics, size=len(block.topics))
                for table, rows in (doc_topic, block.token_docs()), (word_topic, block.words):
                    np.add.at(table.ravel(), rows * np.intp(width) + block.topics, np.int32(1))
        return doc_topic, word_topic

    @property
    def doc_topic_counts(self) -> np.ndarray:
        """`n_at`, int32 of shape (n_docs, n_topics): a read-only view that each sweep changes."""
        return _read_only(self._doc_topic[:, : self.n_topics])

    @property
    def word_topic_counts(self) -> np.ndarray:
        """`n_wt`, read-only int32 of shape (n_words, n_topics). Read it again after a sweep."""
        return _read_only(self._sampler.word_topic_counts())

    @property
    def doc_lengths(self) -> np.ndarray:
        """`N_a`, each document's number of tokens: read-only int64 of shape (n_docs,)."""
        return _read_only(self._doc_lengths)

    def sweep(self, tilt: np.ndarray | None = None, n_sweeps: int = 1) -> None:
        """Resample every token, as LDA or first-order SVD-LDA does.

        Parameters
        ----------
        tilt : array of shape (n_docs, n_topics), optional
            Positive, finite numbers that multiply LDA's conditional. For first-order SVD-LDA they
            are `exp(τ s_at / N_a)`.
        n_sweeps : int
            How many times to resample every token.
        """
        check_positive_integers(n_sweeps=n_sweeps)
        if tilt is None:
            tilt = np.ones((1, self.n_topics), np.float32)  # one row serves every document
        else:
            tilt = _check_tilt(tilt, self.doc_topic_counts.shape)
        tilt = self._sampler.prepare_tilt(tilt)
        for _ in range(n_sweeps):
            self._sweep(tilt, None)

    def sweep_exact(self, responses: Responses, n_sweeps: int = 1) -> None:
        """Resample every token, as supervised LDA or exact SVD-LDA does.

        Parameters
        ----------
        responses : Responses
            Their likelihood, with the token set to each topic, multiplies LDA's conditional. For
            exact SVD-LDA, make them with `Responses.from_ratings`.
        n_sweeps : int
            How many times to resample every token.
        """
        check_positive_integers(n_sweeps=n_sweeps)
        n_docs = len(self._doc_lengths)
        responses = check_responses(responses, n_docs, self.n_topics)
        tangents = Tangents.empty(responses, self._doc_lengths)
        tilt = self._sampler.prepare_tilt(np.zeros((n_docs, self.n_topics), np.float32))
        cuts = np.linspace(0, n_docs, len(self._grid) + 1).astype(np.uint64)
        for _ in range(n_sweeps):
            map_in_threads(
                lambda docs: lay_tangents(
                    tangents, *docs, self._doc_topic, tilt, np.empty(self.n_topics)
                ),
                pairwise(cuts),
                self.n_threads,
            )
            self._sweep(tilt, tangents)

    def _sweep(self, tilt: np.ndarray, tangents: Tangents | None) -> None:
        sample = partial(self._sample, tilt, tangents)
        n_shards = len(self._grid)
        for step, seeds in enumerate(self._random.bit_generator.random_raw((n_shards, n_shards))):
            diagonal = [row[(shard + step) % n_shards] for shard, row in enumerate(self._grid)]
            changes = map_in_threads(sample, zip(diagonal, seeds, strict=True), self.n_threads)
            self._totals += sum(changes)

    def doc_topic(self) -> np.ndarray:
        """Return θ = (n_at + α) / (N_a + Tα), float32 of shape (n_docs, n_topics)."""
        theta = np.add(self.doc_topic_counts, self.alpha, dtype=np.float32)
        theta /= (self._doc_lengths + self.n_topics * self.alpha).astype(np.float32)[:, None]
        return theta

    def topic_shares(self) -> np.ndarray:
        """Return the θ that responses see, `n_at / N_a` in float32: uniform with no tokens."""
        theta = self.doc_topic_counts.astype(np.float32)
        theta[self._doc_lengths == 0] = 1
        theta /= theta.sum(axis=1, keepdims=True)
        return theta

    def topic_word(self) -> np.ndarray:
        """Return φ = (n_wt + β) / (n_t + Wβ), float32 of shape (n_topics, n_words)."""
        phi = np.add(self.word_topic_counts.T, self.beta, dtype=np.float32, order="C")
        masses = self._totals[: self.n_topics, None] + phi.shape[1] * self.beta
        phi /= masses.astype(np.float32)
        return phi

    def tokens(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the document, the word and the current topic of every token."""
        blocks = [block for row in self._grid for block in row]
        return (
            np.concatenate([block.token_docs() for block in blocks]),
            np.concatenate([block.words for block in blocks]),
            np.concatenate([block.topics for block in blocks]),
        )

    def log_likelihood(self) -> float:
        """Return log p(words, topics) under plain LDA, summed over the corpus; no tilt enters."""
        return log_joint(self.doc_topic_counts, self.word_topic_counts, self.alpha, self.beta)

    def _sample(
        self, tilt: np.ndarray, tangents: Tangents | None, task: tuple[Any, np.uint64]
    ) -> np.ndarray:
        """Resample one block and return its change to the topic totals."""
        block, seed = task
        totals = self._totals.copy()
        priors = np.float32(self.alpha), np.float32(self.beta)
        scratch = np.empty((2, self.n_topics))
        self._sampler.sample(
            block, self._doc_topic, totals, tilt, *priors, seed, *scratch, tangents
        )
        return totals - self._totals


def is_dense(n_topics: int, mean_length: float) -> bool:
    """Say whether to weigh every topic for every token."""
    return n_topics <= np.clip(mean_length / 2, _DENSE_TOPICS, _DENSE_TOPICS_IF_LONG)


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


def _generator(random_state: int | None) -> np.random.Generator:
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"random_state must be an integer of 0 or more, or None; got {random_state!r}."
        ) from error


def log_joint(doc_topic: np.ndarray, word_topic: np.ndarray, alpha: float, beta: float) -> float:
    """Return LDA's log p(words, topics), given `n_at` and `n_wt`."""
    return _log_evidence(doc_topic, alpha) + _log_evidence(word_topic.T, beta)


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
