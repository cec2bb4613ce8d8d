"""Progress on standard error."""

import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import TypeVar

from tqdm import tqdm

Step = TypeVar("Step")

_QUIET_SECONDS = 2
_silencers: list[None] = []  # one for each open `without_progress`, in any thread


@contextmanager
def without_progress() -> Iterator[None]:
    """Show no bars, for a step of a longer job that has a bar of its own."""
    _silencers.append(None)
    try:
        yield
    finally:
        _silencers.pop()


def progress(steps: Iterable[Step], title: str, unit: str = "pass") -> Iterator[Step]:
    """Show a bar once the work has taken some seconds. Making one takes longer than a small job."""
    remaining, start = iter(steps), time.monotonic()
    for n_done, step in enumerate(remaining, 1):
        yield step
        if not _silencers and time.monotonic() - start > _QUIET_SECONDS:
            total = len(steps) if isinstance(steps, Sized) else None
            # Steps differ in length, so the time left goes by the mean of them all.
            options = {"unit": unit, "initial": n_done, "mininterval": 1, "smoothing": 0}
            yield from tqdm(remaining, title, total, leave=False, **options)
