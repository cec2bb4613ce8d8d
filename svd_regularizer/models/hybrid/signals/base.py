"""What a signal of the default method has beside `Signal`'s methods."""

from typing import Self

from svd_regularizer.models.hybrid.evidence import Evidence
from svd_regularizer.models.signal import Signal


class HybridSignal(Signal):
    @classmethod
    def fit(cls, evidence: Evidence) -> Self | None:
        """Return the signal, with its rows added to the evidence; None if it has nothing to say.

        Rows that `record` keeps are added as zeros.
        """
        raise NotImplementedError
