"""One thread setting for every kernel and matrix product.

Work is cut so that each output row is summed by one thread in one order, and BLAS runs on one
thread inside ours. A result therefore does not depend on the number of threads.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from lda_baseline.compiled import map_in_threads, thread_count

Task = TypeVar("Task")
Result = TypeVar("Result")

# Below this many entries, starting a thread costs more than it saves.
_ENTRIES_PER_TASK = 10_000
_MOST_ENTRIES_PER_TASK = 500_000  # Ctrl-C waits for the running tasks
_TASKS_PER_THREAD = 4
_ROWS_PER_BLOCK = 2048

_n_threads = ContextVar("n_threads", default=1)
_libraries = cache(ThreadpoolController)


@contextmanager
def using_threads(n_threads: int | None) -> Iterator[None]:
    """Run the enclosed work on `n_threads` threads; None means every CPU."""
    token = _n_threads.set(thread_count(n_threads))
    try:
        with _libraries().limit(limits=1, user_api="blas"):
            yield
    finally:
        _n_threads.reset(token)


def map_tasks(function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    return map_in_threads(function, tasks, _n_threads.get())


def map_row_blocks(function: Callable[[slice], Result], n_rows: int) -> list[Result]:
    """Return `function` of each block of rows. The blocks depend on `n_rows` alone."""
    starts = range(0, max(n_rows, 1), _ROWS_PER_BLOCK)
    return map_tasks(function, (slice(start, start + _ROWS_PER_BLOCK) for start in starts))


def run_over_rows(kernel: Callable[..., None], indptr: np.ndarray, *arguments: Any) -> None:
    """Call `kernel(start, stop, indptr, *arguments)` on row ranges with equal shares of entries."""
    n_rows, n_entries = len(indptr) - 1, int(indptr[-1])
    n_tasks = max(1, min(_n_threads.get() * _TASKS_PER_THREAD, n_entries // _ENTRIES_PER_TASK))
    n_tasks = max(n_tasks, n_entries // _MOST_ENTRIES_PER_TASK)
    shares = (np.arange(1, n_tasks) * (n_entries // n_tasks)).astype(indptr.dtype)
    bounds = [0, *np.searchsorted(indptr, shares).tolist(), n_rows]
    map_tasks(lambda span: kernel(*span, indptr, *arguments), pairwise(bounds))


def matmul(tall: np.ndarray, small: np.ndarray) -> np.ndarray:
    """Return `tall @ small` in float32."""
    small = small.astype(np.float32)
    product = np.empty((len(tall), small.shape[1]), np.float32)
    map_row_blocks(lambda rows: np.matmul(tall[rows], small, out=product[rows]), len(tall))
    return product


def gram(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left.T @ right` for two tall matrices, in float64."""
    blocks = map_row_blocks(lambda rows: left[rows].T @ right[rows], len(left))
    return sum(blocks[1:], start=blocks[0].astype(np.float64))
