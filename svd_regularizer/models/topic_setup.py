"""What a user chose about the topics, as far as it matters after training."""

from dataclasses import dataclass, field
from typing import Annotated

import numpy as np
import scipy.sparse as sp

from svd_regularizer.data.saved import Saved


@dataclass(frozen=True)
class TopicSetup:
    """The topics' names, and the E step that gives a text its `θ`."""

    names: Annotated[list[str], Saved("names")] = field(default_factory=list)
    # What smoothing and sparsing add to each `n_ta`.
    theta_shift: Annotated[np.ndarray | None, Saved("theta_shift")] = None
    n_document_passes: Annotated[int, Saved("n_document_passes")] = 10

    @property
    def has_own_names(self) -> bool:
        """Whether the names say more than BigARTM's default ones, which only number the topics."""
        return any(name != f"topic_{number}" for number, name in enumerate(self.names))

    def infer(
        self,
        counts: sp.csr_array,
        phi: np.ndarray,
        multiplier: np.ndarray | None = None,
        shift: np.ndarray | None = None,
    ) -> np.ndarray:
        """Return `θ` as BigARTM would. Sparsing can leave a row of zeros."""
        from svd_regularizer.engines.em import infer_topics  # it loads Numba

        if self.theta_shift is not None:
            shift = self.theta_shift[None] if shift is None else shift + self.theta_shift
        return infer_topics(counts, phi, self.n_document_passes, multiplier, shift=shift)

    def refilled(self, theta: np.ndarray, counts: sp.csr_array, phi: np.ndarray) -> np.ndarray:
        """Return `theta`, with each row that sparsing emptied inferred again without it."""
        emptied = np.flatnonzero(theta.sum(axis=1) < 0.5)
        if theta.size and len(emptied):
            unsparsed = TopicSetup(n_document_passes=self.n_document_passes)
            theta = theta.copy()
            theta[emptied] = unsparsed.infer(counts[emptied], phi)
        return theta
