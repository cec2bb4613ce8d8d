"""pLSA's EM in Numba, step for step as BigARTM runs it."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from lda_baseline.simd import as_rows, empty_rows
from svd_regularizer.engines import em_kernels
from svd_regularizer.engines.base import Topics
from svd_regularizer.engines.em_kernels import (
    WORDS_PER_SUBTOTAL,
    Group,
    Index,
    LeftOut,
    room_to_pack,
)
from svd_regularizer.threads import map_row_blocks, run_over_rows

N_DOCUMENT_PASSES = 10  # BigARTM's default

# The M step reads rows of θ in no order, so it takes as many documents as a last-level cache holds.
_FLOATS_PER_SHARD = 2**22
_ENTRIES_PER_ROW = 3  # what a sparse row costs by itself, when work is shared out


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
    """

    def __init__(self, counts: sp.csr_array) -> None:
        self.n_documents, self.n_words = counts.shape
        self.counts, self._by_document = counts, _Rows.of(counts)
        self._shard_size, self._shards = 0, list[_Rows]()

    def infer(
        self,
        phi: np.ndarray,
        multiplier: np.ndarray | None = None,
        n_iterations: int = N_DOCUMENT_PASSES,
    ) -> np.ndarray:
        """Return `θ`, iterated from uniform as `norm(n_ta · multiplier)`."""
        return self._infer(phi, multiplier, n_iterations, None)

    def next_phi(self, topics: Topics) -> np.ndarray:
        """Return `φ` after an M step from `topics`."""
        counts, totals = self._count_words(topics)
        return _scale_columns(counts, 0, _inverse(totals))[:, : topics.phi.shape[1]]

    def infer_left_out(self, topics: Topics, smoothing: float, n_iterations: int) -> Topics:
        """Return each `θ_a` as if `a` were new: from its text, with its own counts out of `φ`.

        The counts are those of one E step from `topics`, so any engine's topics will do. The `φ`
        returned has every document's counts and the smoothing, for documents that really are new.
        """
        n_topics, padded = topics.phi.shape[1], Topics(*map(as_rows, topics))
        counts, totals = self._count_words(padded)
        scale = _inverse(totals + smoothing * self.n_words)
        left_out = LeftOut(padded.theta, counts, np.float32(smoothing), scale)
        theta = self._infer(topics.phi, None, n_iterations, left_out)
        return Topics(theta, _scale_columns(counts, smoothing, scale)[:, :n_topics])

    def _infer(
        self,
        phi: np.ndarray,
        multiplier: np.ndarray | None,
        n_iterations: int,
        left_out: LeftOut | None,
    ) -> np.ndarray:
        n_topics, rows = phi.shape[1], self._by_document
        if multiplier is None:
            multiplier = np.ones((1, n_topics), np.float32)
        elif multiplier.shape != (self.n_documents, n_topics):
            raise ValueError(f"multiplier must be documents × topics; got {multiplier.shape}.")
        if len(phi) != self.n_words:
            raise ValueError(f"phi has {len(phi)} words, but the counts have {self.n_words}.")
        theta = empty_rows(self.n_documents, n_topics)
        width, nothing = theta.shape[1], theta[:0]
        left_out = left_out or LeftOut(nothing, nothing, np.float32(0), nothing.ravel())
        uniform = np.full((1, n_topics), 1 / n_topics)
        model = *map(as_rows, (phi, uniform, multiplier)), n_iterations, left_out

        def infer_some(start: int, stop: int, _: np.ndarray) -> None:
            room = Group.for_rows(rows.longest, width), room_to_pack(rows.longest, width)
            em_kernels.infer_documents(
                Index(start), Index(stop), *room, *rows.arrays, *model, theta
            )

        run_over_rows(infer_some, rows.work)
        return theta[:, :n_topics]

    def _count_words(self, topics: Topics) -> tuple[np.ndarray, np.ndarray]:
        """Return `n_wt` and `n_t`, with their padding."""
        theta, phi = map(as_rows, topics)
        width = phi.shape[1]
        counts = empty_rows(self.n_words, width)
        # Subtotals over fixed runs of words add up alike however the words are shared out.
        runs = np.r_[0 : self.n_words : WORDS_PER_SUBTOTAL, self.n_words]
        totals = np.zeros((len(runs) - 1, width), np.float32)

        def count_some(start: int, stop: int, _: np.ndarray, first: int, rows: _Rows) -> None:
            span, group = runs[[start, stop]].astype(Index), Group.for_rows(rows.longest, width)
            em_kernels.count_words(
                *span, group, *rows.arrays, theta[first:], phi, first == 0, counts, totals
            )

        for first, rows in self._by_word(width):
            run_over_rows(count_some, rows.work[runs], first, rows)
        return counts, totals.sum(axis=0, dtype=np.float64)

    def _by_word(self, width: int) -> list[tuple[int, _Rows]]:
        """Return each shard's first document and its transposed counts."""
        size = _FLOATS_PER_SHARD // width
        starts = range(0, max(self.n_documents, 1), size)
        if size != self._shard_size:
            self._shards = [_Rows.of(self.counts[a : a + size].tocsc()) for a in starts]
            self._shard_size = size
        return list(zip(starts, self._shards, strict=True))


class EMEngine:
    """Offline EM from a given `φ` (words × topics)."""

    def __init__(
        self,
        counts: sp.csr_array,
        phi: np.ndarray,
        n_document_passes: int = N_DOCUMENT_PASSES,
    ) -> None:
        self.documents = Documents(counts)
        self._n_document_passes = int(n_document_passes)
        self._phi = np.ascontiguousarray(phi, np.float32)
        self._theta: np.ndarray | None = None

    def topics(self) -> Topics:
        if self._theta is None:
            self._theta = self.documents.infer(self._phi, None, self._n_document_passes)
        return Topics(self._theta, self._phi)

    def run_pass(self, multiplier: np.ndarray | None) -> None:
        self._theta = None  # so that its memory can serve the next one
        self._theta = self.documents.infer(self._phi, multiplier, self._n_document_passes)
        self._phi = self.documents.next_phi(Topics(self._theta, self._phi))


def infer_topics(
    counts: sp.csr_array, phi: np.ndarray, n_iterations: int = N_DOCUMENT_PASSES
) -> np.ndarray:
    """Return `θ` from text alone, with `φ` held fixed. An empty document has the uniform mix."""
    return Documents(counts).infer(phi, None, int(n_iterations))


def random_phi(n_words: int, n_topics: int, random_state: int | None) -> np.ndarray:
    weights = 1 - np.random.default_rng(random_state).random((n_words, n_topics), np.float32)
    weights *= _inverse(weights.sum(axis=0, dtype=np.float64))
    return weights


def _inverse(totals: np.ndarray) -> np.ndarray:
    """Return what scales each total to one. A topic with no counts stays at zero."""
    return np.divide(1, totals, out=np.zeros_like(totals), where=totals > 1e-30).astype(np.float32)


def _scale_columns(counts: np.ndarray, smoothing: float, scale: np.ndarray) -> np.ndarray:
    added = np.float32(smoothing)
    map_row_blocks(lambda rows: em_kernels.scale_columns(counts[rows], added, scale), len(counts))
    return counts
