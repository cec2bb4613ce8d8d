"""Modalities and stock regularizers as arrays, and the step from `n_wt` to `φ` that uses them."""

from collections.abc import Sequence

import numpy as np

from lda_baseline.runtime.simd import as_rows
from lda_baseline.runtime.threads import map_row_blocks, sum_rows
from svd_regularizer.engines import phi_kernels


class Regularization:
    """What ARTM adds to pLSA. `regularizers.problem.pose_problem` makes one from settings.

    Parameters
    ----------
    modality : integer array of shape (n_words,)
        Each word's modality. A topic is a distribution over each modality's words.
    theta_shift : array of shape (n_topics,)
        Added to each document's `n_ta`.
    phi_shift : array of shape (n_modalities, n_topics)
        Added to each word's `n_wt`.
    decorrelations : pairs of arrays, of shapes (n_modalities,) and (n_topics,)
        For each decorrelator, its τ in each modality and whether it acts on each topic.
    """

    def __init__(
        self,
        modality: np.ndarray,
        theta_shift: np.ndarray,
        phi_shift: np.ndarray,
        decorrelations: Sequence[tuple[np.ndarray, np.ndarray]] = (),
    ) -> None:
        n_modalities, n_topics = phi_shift.shape
        if not 0 <= modality.min(initial=0) <= modality.max(initial=0) < n_modalities:
            raise ValueError("phi_shift must have a row for each modality.")
        self.modality = modality.astype(np.uint32)
        self.words_per_modality = np.bincount(modality, minlength=n_modalities)
        self.theta_shift = theta_shift.astype(np.float32) if theta_shift.any() else None
        self.is_plain = n_modalities == 1 and not phi_shift.any() and not decorrelations
        self._phi_shift = as_rows(phi_shift)
        taus = np.array([tau for tau, _ in decorrelations], np.float32)
        masks = np.array([mask for _, mask in decorrelations], np.float32)
        self._taus = taus.reshape(-1, n_modalities)
        self._masks = as_rows(masks.reshape(-1, n_topics))

    @classmethod
    def none(cls, n_words: int, n_topics: int) -> "Regularization":
        return cls(np.zeros(n_words, int), np.zeros(n_topics), np.zeros((1, n_topics)))

    def without_regularizers(self) -> "Regularization":
        """Return the modalities alone."""
        zeros = np.zeros_like(self._phi_shift)
        return Regularization(self.modality, zeros[0], zeros)

    def maximise(self, counts: np.ndarray, phi: np.ndarray, n_t: np.ndarray | None = None) -> None:
        """Turn `counts` from `n_wt` into `norm⁺(n_wt + r_wt(phi))`. Both come from `as_rows`.

        Given `n_t`, plain pLSA need not add the counts up again.
        """
        totals = n_t[None] if self.is_plain and n_t is not None else self.regularize(counts, phi)
        self.scale(counts, 0, inverse(totals))

    def regularize(self, counts: np.ndarray, phi: np.ndarray) -> np.ndarray:
        """Add `r_wt` to `counts` and clip at zero. Return their sums, as modalities × topics."""
        if not counts.shape == phi.shape == (len(self.modality), self._phi_shift.shape[1]):
            raise ValueError("The regularization was made for other words or topics.")

        def regularize_some(rows: slice) -> np.ndarray:
            totals = np.zeros_like(self._phi_shift)
            terms = self._phi_shift, self._taus, self._masks
            phi_kernels.regularize(counts[rows], phi[rows], self.modality[rows], *terms, totals)
            return totals

        totals = sum_rows(regularize_some, len(counts))
        if not np.isfinite(totals).all():
            raise ValueError(
                "The counts of words overflowed. Use smaller weights or a smaller tau."
            )
        return totals

    def scale(self, counts: np.ndarray, smoothing: float, scales: np.ndarray) -> None:
        """Set `counts` to `(counts + smoothing) · scales`, which has a row for each modality."""
        added, modality = np.float32(smoothing), self.modality
        map_row_blocks(
            lambda rows: phi_kernels.scale_columns(counts[rows], modality[rows], added, scales),
            len(counts),
        )

    def normalised(self, weights: np.ndarray) -> np.ndarray:
        """Return words × topics weights as a `φ`: scaled to sum to one within each modality."""
        phi = as_rows(weights.copy())
        self.without_regularizers().maximise(phi, phi)
        return phi[:, : weights.shape[1]]


def inverse(totals: np.ndarray) -> np.ndarray:
    """Return what scales each total to one. A topic with no counts stays at zero."""
    return np.divide(1, totals, out=np.zeros_like(totals), where=totals > 1e-30).astype(np.float32)
