"""Progress on standard error."""

from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

Step = TypeVar("Step")


def progress(steps: Iterable[Step], title: str, unit: str = "pass") -> Iterable[Step]:
    """Show a bar once the work has taken two seconds."""
    return tqdm(steps, desc=title, unit=unit, delay=2, mininterval=1, leave=False)
