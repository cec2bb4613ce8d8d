"""What the alternating loop needs from a topic engine."""

from typing import NamedTuple, Protocol

import numpy as np


class Topics(NamedTuple):
    """A topic model at one moment, in float32."""

    theta: np.ndarray  # items × topics
    phi: np.ndarray  # words × topics


class Engine(Protocol):
    n_topics: int

    def topics(self) -> Topics:
        """Return the topics as they stand. The next pass may overwrite them."""

    def run_pass(self, multiplier: np.ndarray | None) -> None:
        """Run one pass with each document's topics weighted by its row of `multiplier`."""
