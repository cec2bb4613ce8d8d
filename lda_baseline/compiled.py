"""How every Numba kernel is compiled and spread over threads."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from numbers import Integral
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# Everything that lets loops vectorise, but not `nnan` or `ninf`, which would hide a NaN.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}


def jit(function: Callable[..., Any], inline: str = "never") -> Callable[..., Any]:
    """Compile on first call, without the GIL, and cache the result where there is room."""
    import numba  # slow to import, and code that only needs threads can do without it

    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    options["inline"] = inline
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only installation with no cache folder
        return numba.njit(**options)(function)


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel's helper into its callers: a call counts references to each array."""
    return jit(function, inline="always")


def thread_count(n_threads: int | None) -> int:
    """Return `n_threads`, or for None the number of CPUs that this process may use."""
    if n_threads is None:
        if hasattr(os, "sched_getaffinity"):
            return len(os.sched_getaffinity(0))
        return os.cpu_count() or 1
    if not isinstance(n_threads, Integral) or n_threads < 1:
        raise ValueError(f"n_threads must be a positive integer or None; got {n_threads!r}.")
    return int(n_threads)


def map_in_threads(
    function: Callable[[Task], Result], tasks: Iterable[Task], n_threads: int
) -> list[Result]:
    """Return `function` of each task, in order. The pool is short-lived, so a fork is safe."""
    tasks = list(tasks)
    if n_threads == 1 or len(tasks) <= 1:
        return [function(task) for task in tasks]
    with ThreadPoolExecutor(min(n_threads, len(tasks))) as pool:
        return list(pool.map(function, tasks))
