"""Progress on standard error."""

import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from tqdm import tqdm

Step = TypeVar("Step")

_QUIET_SECONDS = 2


def progress(steps: Iterable[Step], title: str, unit: str = "pass") -> Iterator[Step]:
    """Show a bar once the work has taken some seconds. Making one takes longer than a small job."""
    remaining, start = iter(steps), time.monotonic()
    for n_done, step in enumerate(remaining, 1):
        yield step
        if time.monotonic() - start > _QUIET_SECONDS:
            total = len(steps) if isinstance(steps, Sized) else None
            yield from tqdm(
                remaining, title, total, False, unit=unit, initial=n_done, mininterval=1
            )
