"""pLSA's EM in Numba, step for step as BigARTM runs it."""

from functools import cached_property

import numpy as np
import scipy.sparse as sp

from lda_baseline.simd import as_rows, empty_rows
from svd_regularizer.engines import em_kernels
from svd_regularizer.engines.base import Topics
from svd_regularizer.threads import map_row_blocks, run_over_rows

N_DOCUMENT_PASSES = 10  # BigARTM's default


class Documents:
    """Checked word counts, laid out for the kernels, with the E and M steps over them."""

    def __init__(self, counts: sp.csr_array) -> None:
        self.n_documents, self.n_words = counts.shape
        self.indptr, slots = _pad_rows(counts.indptr)
        # One spare slot at the end keeps a ratio of zero, for the padding of the word-major layout.
        self.words = _spread(counts.indices, slots, self.indptr[-1] + 1, np.uint32)
        self.counts = _spread(counts.data, slots, self.indptr[-1] + 1, np.float32)

    @cached_property
    def _by_word(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each word's documents, and where their counts lie in the document-major layout."""
        spare = len(self.words) - 1
        slots = np.where(self.counts > 0, np.arange(1, spare + 2, dtype=np.uint32), np.uint32(0))
        by_document = sp.csr_array(
            (slots, self.words, self.indptr), shape=(self.n_documents, self.n_words), copy=True
        )
        by_document.eliminate_zeros()
        by_word = by_document.tocsc()
        indptr, padded = _pad_rows(by_word.indptr)
        documents = _spread(by_word.indices, padded, indptr[-1], np.uint32)
        return indptr, documents, _spread(by_word.data - 1, padded, indptr[-1], np.uint32, spare)

    def infer(
        self,
        phi: np.ndarray,
        multiplier: np.ndarray | None = None,
        n_iterations: int = N_DOCUMENT_PASSES,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `θ`, iterated from uniform as `norm(n_ta · multiplier)`, and its ratios."""
        n_topics = phi.shape[1]
        if multiplier is None:
            multiplier = np.ones((1, n_topics), np.float32)
        elif multiplier.shape != (self.n_documents, n_topics):
            raise ValueError(f"multiplier must be documents × topics; got {multiplier.shape}.")
        if len(phi) != self.n_words:
            raise ValueError(f"phi has {len(phi)} words, but the counts have {self.n_words}.")
        theta = empty_rows(self.n_documents, n_topics)
        ratios = np.zeros_like(self.counts)
        run_over_rows(
            em_kernels.infer_documents,
            self.indptr,
            self.words,
            self.counts,
            as_rows(phi),
            as_rows(np.full((1, n_topics), 1 / n_topics)),
            as_rows(multiplier),
            n_iterations,
            theta,
            ratios,
        )
        return theta[:, :n_topics], ratios

    def count_words(self, topics: Topics, ratios: np.ndarray) -> np.ndarray:
        """Return `n_wt` for the `θ` and ratios that `infer` gave for this `φ`."""
        counts = empty_rows(*topics.phi.shape)
        run_over_rows(em_kernels.count_words, *self._by_word, ratios, *map(as_rows, topics), counts)
        return counts[:, : topics.phi.shape[1]]

    def infer_left_out(self, topics: Topics, smoothing: float, n_iterations: int) -> Topics:
        """Return each `θ_a` as if `a` were new: from its text, with its own counts out of `φ`.

        The counts are those of one E step from `topics`, so any engine's topics will do. The `φ`
        returned has every document's counts and the smoothing, for documents that really are new.
        """
        n_topics = topics.phi.shape[1]
        padded, ratios = Topics(*map(as_rows, topics)), np.zeros_like(self.counts)
        entries = self.indptr, self.words, self.counts
        run_over_rows(em_kernels.find_ratios, *entries, padded.phi, padded.theta, ratios)
        counts = self.count_words(padded, ratios)
        scale = 1 / (em_kernels.sum_columns(counts)[:n_topics] + smoothing * self.n_words)
        theta = empty_rows(self.n_documents, n_topics)
        run_over_rows(
            em_kernels.infer_left_out,
            *entries,
            ratios,
            padded.phi,
            padded.theta,
            counts,
            np.float32(smoothing),
            as_rows(scale[None])[0],
            as_rows(np.full((1, n_topics), 1 / n_topics))[0],
            n_iterations,
            theta,
        )
        counts += np.float32(smoothing)
        return Topics(theta[:, :n_topics], _normalise_columns(counts)[:, :n_topics])


class EMEngine:
    """Offline EM from a given `φ` (words × topics)."""

    def __init__(
        self, counts: sp.csr_array, phi: np.ndarray, n_document_passes: int = N_DOCUMENT_PASSES
    ) -> None:
        self._documents, self._n_document_passes = Documents(counts), int(n_document_passes)
        self._phi = np.ascontiguousarray(phi, np.float32)
        self._theta: np.ndarray | None = None

    def topics(self) -> Topics:
        if self._theta is None:
            self._theta, _ = self._documents.infer(self._phi, None, self._n_document_passes)
        return Topics(self._theta, self._phi)

    def run_pass(self, multiplier: np.ndarray | None) -> None:
        self._theta, ratios = self._documents.infer(self._phi, multiplier, self._n_document_passes)
        counts = self._documents.count_words(Topics(self._theta, self._phi), ratios)
        self._phi = _normalise_columns(counts)


def infer_topics(
    counts: sp.csr_array, phi: np.ndarray, n_iterations: int = N_DOCUMENT_PASSES
) -> np.ndarray:
    """Return `θ` from text alone, with `φ` held fixed. An empty document has the uniform mix."""
    return Documents(counts).infer(phi, None, int(n_iterations))[0]


def random_phi(n_words: int, n_topics: int, random_state: int | None) -> np.ndarray:
    rng = np.random.default_rng(random_state)
    return _normalise_columns(1 - rng.random((n_words, n_topics), np.float32))


def _normalise_columns(counts: np.ndarray) -> np.ndarray:
    """Scale each column to a sum of one, in place. A column of zeros stays so."""
    sums = map_row_blocks(lambda rows: em_kernels.sum_columns(counts[rows]), len(counts))
    totals = np.sum(sums, axis=0)
    scale = np.divide(1, totals, out=np.zeros_like(totals), where=totals > 1e-30).astype(np.float32)
    map_row_blocks(lambda rows: em_kernels.scale_columns(counts[rows], scale), len(counts))
    return counts


def _pad_rows(indptr: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return row bounds with each row padded to a multiple of four, and each entry's new slot."""
    lengths = np.diff(indptr).astype(np.int64)
    padded = np.concatenate([[0], np.cumsum((lengths + 3) // 4 * 4)])
    slots = np.arange(indptr[-1]) + np.repeat(padded[:-1] - indptr[:-1], lengths)
    return padded, slots


def _spread(
    values: np.ndarray, slots: np.ndarray, size: int, dtype: type, padding: int = 0
) -> np.ndarray:
    spread: np.ndarray = np.full(size, padding, dtype)
    spread[slots] = values
    return spread
