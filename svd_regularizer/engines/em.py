"""ARTM's EM in Numba, step for step as BigARTM runs it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.runtime.simd import as_rows, empty_rows
from lda_baseline.runtime.threads import map_tasks, run_over_rows
from svd_regularizer.engines import em_kernels
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em_kernels import (
    WORDS_PER_SUBTOTAL,
    Group,
    Index,
    LeftOut,
    Step,
    room_for_own_phi,
)
from svd_regularizer.engines.regularization import Regularization, inverse

N_DOCUMENT_PASSES = 10  # BigARTM's default

# The M step reads rows of θ in no order, so it takes as many documents as a last-level cache holds.
_FLOATS_PER_SHARD = 2**22
_ENTRIES_PER_ROW = 3  # what a sparse row costs by itself, when work is shared out
_ENTRIES_PER_SUM = 2**16  # few enough for the cache, and for a sum in float32


class _Rows(NamedTuple):
    """A sparse matrix as the kernels take it."""

    arrays: tuple[np.ndarray, np.ndarray, np.ndarray]
    work: np.ndarray  # the cost of all the rows before each
    longest: int

    @classmethod
    def of(cls, matrix: sp.csr_array | sp.csc_array) -> "_Rows":
        indptr = matrix.indptr.astype(np.int64)
        indices = np.ascontiguousarray(matrix.indices, np.int32)
        arrays = (
            indptr.view(Index),
            indices.view(np.uint32),
            np.ascontiguousarray(matrix.data, np.float32),
        )
        work = indptr + _ENTRIES_PER_ROW * np.arange(len(indptr))
        return cls(arrays, work, int(np.diff(indptr).max(initial=0)))


class Documents:
    """Checked word counts, with the E and M steps over them.

    The E step reads `counts` in place. The first M step adds their transpose, of the same size.
    The counts already hold their modalities' weights.
    """

    def __init__(self, counts: sp.csr_array, regularization: Regularization | None = None) -> None:
        self.n_documents, self.n_words = counts.shape
        self.regularization = regularization
        self._counts, self._by_document = counts, _Rows.of(counts)
        self._shard_size, self._shards = 0, list[_Rows]()

    def infer(
        self,
        phi: np.ndarray,
        multiplier: np.ndarray | None,
        n_iterations: int,
        theta: np.ndarray,
        n_doubled: int = 0,
        shift: np.ndarray | None = None,
    ) -> None:
        """Fill `theta`, from `empty_rows`, iterating `norm⁺(n_ta · multiplier + shift)`.

        `shift` has a row for each document, or one for all, and adds to the regularization's.
        With no multiplier or shift, the first `n_doubled` iterations may each go twice as far.
        """
        nothing = theta[:0]
        as_it_is = LeftOut(nothing, nothing, np.float32(0), nothing, np.empty(0, np.uint32))
        if self.regularization and (stock := self.regularization.theta_shift) is not None:
            shift = stock[None] if shift is None else shift + stock
        step = self._step(phi.shape[1], multiplier, shift)._replace(n_doubled=n_doubled)
        self._infer(phi, step, n_iterations, as_it_is, theta)

    def maximise(self, topics: Topics, next_phi: np.ndarray) -> None:
        """Fill `next_phi`, from `empty_rows`, with an M step from `topics`."""
        regularization = self.regularization or Regularization.none(*next_phi.shape)
        n_t = self.count_words(topics, next_phi)
        regularization.maximise(next_phi, as_rows(topics.phi), n_t)

    def infer_left_out(self, topics: Topics, smoothing: float, n_iterations: int) -> Topics:
        """Return each `θ_a` as if `a` were new: from its text, with its own counts out of `φ`.

        The counts are those of one E step from `topics`, so any engine's topics will do. The `φ`
        returned has every document's counts and the smoothing, for documents that really are new.
        Modalities are normalised apart, but no regularizer acts.
        """
        n_topics, padded = topics.phi.shape[1], Topics(*map(as_rows, topics))
        theta, counts = (empty_rows(n_rows, n_topics) for n_rows in self._counts.shape)
        regularization = self.regularization or Regularization.none(*counts.shape)
        modalities = regularization.without_regularizers()
        n_t = self.count_words(padded, counts)
        totals = n_t[None] if modalities.is_plain else modalities.regularize(counts, padded.phi)
        scale = inverse(totals + smoothing * modalities.words_per_modality[:, None])
        left_out = LeftOut(padded.theta, counts, np.float32(smoothing), scale, modalities.modality)
        self._infer(topics.phi, self._step(n_topics, None, None), n_iterations, left_out, theta)
        modalities.scale(counts, smoothing, scale)
        return Topics(theta[:, :n_topics], counts[:, :n_topics])

    def _step(self, n_topics: int, multiplier: np.ndarray | None, shift: np.ndarray | None) -> Step:
        if multiplier is None:
            multiplier = np.ones((1, n_topics), np.float32)
        elif multiplier.shape != (self.n_documents, n_topics):
            raise ValueError(f"multiplier must be documents × topics; got {multiplier.shape}.")
        if shift is not None and shift.shape not in [(1, n_topics), (self.n_documents, n_topics)]:
            raise ValueError(f"shift must be documents × topics; got {shift.shape}.")
        uniform, zeros = np.full((1, n_topics), 1 / n_topics), np.zeros((1, n_topics))
        # As in BigARTM, a document that sparsing empties has no say in φ.
        added, if_emptied = (zeros, uniform) if shift is None else (shift, zeros)
        return Step(as_rows(uniform), as_rows(multiplier), as_rows(added), as_rows(if_emptied), 0)

    def _infer(
        self, phi: np.ndarray, step: Step, n_iterations: int, left_out: LeftOut, theta: np.ndarray
    ) -> None:
        if len(phi) != self.n_words:
            raise ValueError(f"phi has {len(phi)} words, but the counts have {self.n_words}.")
        rows, width = self._by_document, theta.shape[1]
        model = as_rows(phi), step, n_iterations, left_out

        def infer_some(start: int, stop: int, _: np.ndarray) -> None:
            own_phi = room_for_own_phi(rows.longest, width) if left_out.theta.size else theta[:0]
            room = Group.for_rows(rows.longest, width), own_phi
            em_kernels.infer_documents(
                Index(start), Index(stop), *room, *rows.arrays, *model, theta
            )

        run_over_rows(infer_some, rows.work)

    def count_words(self, topics: Topics, counts: np.ndarray) -> np.ndarray:
        """Fill `counts` with `n_wt`, and return `n_t`. Both have padding."""
        return self._count_words(topics, counts, None)[0]

    def count_and_score(
        self, topics: Topics, counts: np.ndarray, fallback: np.ndarray
    ) -> tuple[np.ndarray, float]:
        """As `count_words`, and also return the log-likelihood of `topics`.

        A word that they give no chance in a document has its probability in `fallback` instead.
        """
        return self._count_words(topics, counts, fallback)

    def _count_words(
        self, topics: Topics, counts: np.ndarray, fallback: np.ndarray | None
    ) -> tuple[np.ndarray, float]:
        (theta, phi), width = map(as_rows, topics), counts.shape[1]
        # Subtotals over fixed runs of words add up alike however the words are shared out.
        runs = np.r_[0 : self.n_words : WORDS_PER_SUBTOTAL, self.n_words]
        totals = np.zeros((len(runs) - 1, width), np.float32)

        def count_some(
            start: int, stop: int, _: np.ndarray, first: int, rows: _Rows, ratios: np.ndarray
        ) -> None:
            span, group = runs[[start, stop]].astype(Index), Group.for_rows(rows.longest, width)
            em_kernels.count_words(
                *span, group, *rows.arrays, theta[first:], phi, first == 0, counts, totals, ratios
            )

        log_likelihood = 0.0
        for first, rows in self.by_word(width):
            ratios = np.empty(0 if fallback is None else len(rows.arrays[2]), np.float32)
            run_over_rows(count_some, rows.work[runs], first, rows, ratios)
            if fallback is not None:
                log_likelihood += _log_likelihood(rows, ratios, fallback)
        return totals.sum(axis=0, dtype=np.float64), log_likelihood

    def by_word(self, width: int) -> list[tuple[int, _Rows]]:
        """Return each shard's first document and its transposed counts, which are kept."""
        size = _FLOATS_PER_SHARD // width
        starts = range(0, max(self.n_documents, 1), size)
        if size != self._shard_size:
            counts = self._counts
            shards = (counts[a : a + size] for a in starts) if len(starts) > 1 else [counts]
            self._shards = [_Rows.of(shard.tocsc()) for shard in shards]
            self._shard_size = size
        return list(zip(starts, self._shards, strict=True))


def _log_likelihood(by_word: _Rows, ratios: np.ndarray, fallback: np.ndarray) -> float:
    """Return `Σ n_aw log p(w|a)`, from each entry's `n_aw / p(w|a)`."""
    indptr, _, counts = by_word.arrays

    def add_up(start: int) -> float:
        entries = slice(start, start + _ENTRIES_PER_SUM)
        is_lost = ratios[entries] == 0
        with np.errstate(divide="ignore", invalid="ignore"):
            chances = counts[entries] / ratios[entries]
        if is_lost.any():
            lost = np.flatnonzero(is_lost)
            chances[lost] = fallback[indptr.view(np.int64).searchsorted(start + lost, "right") - 1]
        return float(np.einsum("e,e->", counts[entries], np.log(chances, out=chances)))

    return sum(map_tasks(add_up, range(0, len(counts), _ENTRIES_PER_SUM)))


class EMEngine:
    """Offline EM from a given `φ` (words × topics). Passes reuse their memory, which is faster."""

    def __init__(
        self,
        counts: sp.csr_array,
        phi: np.ndarray,
        n_document_passes: int = N_DOCUMENT_PASSES,
        regularization: Regularization | None = None,
        shift_for: Callable[[np.ndarray], np.ndarray] | None = None,
    ) -> None:
        """`shift_for` turns one pass's `θ` into what the next adds to `n_ta`."""
        self._shift_for = shift_for
        self.documents = Documents(counts, regularization or Regularization.none(*phi.shape))
        self._n_document_passes = int(n_document_passes)
        self.n_topics, self._has_theta = phi.shape[1], False
        self._theta = empty_rows(counts.shape[0], self.n_topics)
        self._phi, self._next_phi = empty_rows(*phi.shape), empty_rows(*phi.shape)
        self._phi[:] = as_rows(phi)

    def topics(self) -> Topics:
        if not self._has_theta:
            self._infer(None)
        return Topics(self._theta[:, : self.n_topics], self._phi[:, : self.n_topics])

    def run_pass(self, multiplier: np.ndarray | None) -> None:
        shift = self._shift_for(self.topics().theta) if self._shift_for else None
        self._infer(multiplier, shift)
        self.documents.maximise(Topics(self._theta, self._phi), self._next_phi)
        self._phi, self._next_phi = self._next_phi, self._phi

    def _infer(self, multiplier: np.ndarray | None, shift: np.ndarray | None = None) -> None:
        phi, self._has_theta = self._phi[:, : self.n_topics], True
        self.documents.infer(phi, multiplier, self._n_document_passes, self._theta, shift=shift)


def infer_topics(
    counts: sp.csr_array,
    phi: np.ndarray,
    n_iterations: int = N_DOCUMENT_PASSES,
    multiplier: np.ndarray | None = None,
    regularization: Regularization | None = None,
    shift: np.ndarray | None = None,
) -> np.ndarray:
    """Return `θ` with `φ` held fixed. An empty document has the uniform mix."""
    if not phi.shape[1]:  # the comparison's SVD has no topics
        return np.zeros((counts.shape[0], 0), np.float32)
    theta = empty_rows(counts.shape[0], phi.shape[1])
    Documents(counts, regularization).infer(phi, multiplier, int(n_iterations), theta, shift=shift)
    return theta[:, : phi.shape[1]]


def random_phi(n_words: int, n_topics: int, random_state: int | None) -> np.ndarray:
    weights = 1 - np.random.default_rng(random_state).random((n_words, n_topics), np.float32)
    weights *= inverse(weights.sum(axis=0, dtype=np.float64))
    return weights
