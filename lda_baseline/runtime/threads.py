"""One thread setting for every kernel and matrix product.

Work is cut so that each output row is summed by one thread in one order, and BLAS runs on one
thread inside ours. A result therefore does not depend on the number of threads.
"""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import pairwise
from threading import Lock
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import ThreadpoolController

from lda_baseline.runtime.compiled import map_in_threads, thread_count

Task = TypeVar("Task")
Result = TypeVar("Result")

# Below this many entries, starting a thread costs more than it saves.
_ENTRIES_PER_TASK = 10_000
_MOST_ENTRIES_PER_TASK = 500_000  # Ctrl-C waits for the running tasks
_TASKS_PER_THREAD = 4
_ROWS_PER_BLOCK = 2048
# For blocks of sparse rows that also go through BLAS, where a row costs as much as some entries.
_ENTRIES_PER_ROW, _ENTRIES_PER_BLOCK = 30, 50_000

_n_threads = ContextVar("n_threads", default=1)
_blas = cache(lambda: ThreadpoolController().select(user_api="blas"))


class _OneBlasThread:
    """BLAS has one setting for the process, so the first in sets it and the last resets it."""

    def __init__(self) -> None:
        self._reset()
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock, self._n_inside = Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._n_inside:
                self._limit = _blas().limit(limits=1)
            self._n_inside += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._n_inside -= 1
            if not self._n_inside:
                self._limit.restore_original_limits()


_ONE_BLAS_THREAD = _OneBlasThread()


@contextmanager
def using_threads(n_threads: int | None) -> Iterator[None]:
    """Run the enclosed work on `n_threads` threads; None means every CPU."""
    token = _n_threads.set(thread_count(n_threads))
    try:
        with _ONE_BLAS_THREAD:
            yield
    finally:
        _n_threads.reset(token)


def current_threads() -> int:
    return _n_threads.get()


def map_tasks(function: Callable[[Task], Result], tasks: Iterable[Task]) -> list[Result]:
    """Return `function` of each task. Of several tasks, each keeps to one thread."""
    tasks, n_threads = list(tasks), _n_threads.get()
    if len(tasks) == 1:
        return [function(tasks[0])]
    token = _n_threads.set(1)
    try:
        return map_in_threads(function, tasks, n_threads)
    finally:
        _n_threads.reset(token)


def map_row_blocks(function: Callable[[slice], Result], n_rows: int) -> list[Result]:
    """Return `function` of each block of rows. The blocks depend on `n_rows` alone."""
    n_blocks = _count_blocks(n_rows / _ROWS_PER_BLOCK)
    bounds = [n_rows * block // n_blocks for block in range(n_blocks + 1)]
    return map_tasks(function, (slice(*span) for span in pairwise(bounds)))


def sparse_blocks(indptr: np.ndarray) -> list[slice]:
    """Return blocks of a sparse matrix's rows with about equal work, whatever the threads."""
    work = indptr + _ENTRIES_PER_ROW * np.arange(len(indptr))
    return _equal_shares(work, _count_blocks(work[-1] / _ENTRIES_PER_BLOCK))


def run_over_rows(kernel: Callable[..., None], indptr: np.ndarray, *arguments: Any) -> None:
    """Call `kernel(start, stop, indptr, *arguments)` on row ranges with equal shares of entries."""
    n_entries, n_threads = int(indptr[-1]), _n_threads.get()
    n_tasks = min(n_threads * _TASKS_PER_THREAD, n_entries // _ENTRIES_PER_TASK) * (n_threads > 1)
    shares = _equal_shares(indptr, max(1, n_tasks, n_entries // _MOST_ENTRIES_PER_TASK))
    map_tasks(lambda rows: kernel(rows.start, rows.stop, indptr, *arguments), shares)


def fill_rows(function: Callable[[slice], np.ndarray], shape: tuple[int, int]) -> np.ndarray:
    """Return the float32 matrix whose blocks `function` gives, with no large temporaries."""
    matrix = np.empty(shape, np.float32)
    map_row_blocks(lambda rows: np.copyto(matrix[rows], function(rows)), shape[0])
    return matrix


def sum_rows(function: Callable[[slice], np.ndarray], n_rows: int) -> np.ndarray:
    """Return the sum of `function` over blocks of rows, in float64."""
    return np.asarray(np.sum(map_row_blocks(function, n_rows), axis=0, dtype=np.float64))


def matmul(tall: np.ndarray, small: np.ndarray) -> np.ndarray:
    """Return `tall @ small` in float32."""
    small = small.astype(np.float32)
    product = np.empty((len(tall), small.shape[1]), np.float32)
    map_row_blocks(lambda rows: np.matmul(tall[rows], small, out=product[rows]), len(tall))
    return product


def gram(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return `left.T @ right` for two tall matrices, in float64."""
    return sum_rows(lambda rows: left[rows].T @ right[rows], len(left))


def _count_blocks(needed: float) -> int:
    """Round up to a number that two or four threads can share evenly."""
    return 1 if needed < 0.5 else 2 if needed < 1 else 4 * int(np.ceil(needed / 4))


def _equal_shares(ends: np.ndarray, n_shares: int) -> list[slice]:
    if n_shares == 1:
        return [slice(0, len(ends) - 1)]
    cuts = (np.arange(1, n_shares) * (int(ends[-1]) // n_shares)).astype(ends.dtype)
    bounds = [0, *np.searchsorted(ends, cuts).tolist(), len(ends) - 1]
    return [slice(*span) for span in pairwise(bounds)]
