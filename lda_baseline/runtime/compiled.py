"""How every Numba kernel is compiled and spread over threads."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

Task = TypeVar("Task")
Result = TypeVar("Result")

# Everything that lets loops vectorise, but not `nnan` or `ninf`, which would hide a NaN.
_FAST_MATH = {"reassoc", "contract", "arcp", "nsz", "afn"}
_MOST_THREADS = 1024  # each starts only when all the others are busy
_CACHED = "Later runs load them from a cache."
_NOT_CACHED = "To keep them for later runs, set NUMBA_CACHE_DIR to a folder that can be written."


def jit(function: Callable[..., Any], inline: str = "never") -> Callable[..., Any]:
    """Compile on first call, without the GIL, and cache the result where there is room.

    A kernel can neither make nor return an array, so its caller passes any scratch space.
    """
    import numba  # slow to import, and code that only needs threads can do without it

    options: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}
    options |= {"inline": inline, **_without_reference_counts()}
    try:
        kernel, outlook = numba.njit(cache=True, **options)(function), _CACHED
    except RuntimeError:  # a read-only installation with no cache folder
        kernel, outlook = numba.njit(**options)(function), _NOT_CACHED
    _announcements()[kernel] = f"Compiling kernels, which takes some seconds. {outlook}"
    return kernel


def _without_reference_counts() -> dict[str, bool]:
    """Return the option that stops Numba counting references, or nothing if it has no such option.

    Counting can take most of a kernel's time. The option is private, so any release may drop it.
    """
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {"_nrt": False} if hasattr(CPUTargetOptions, "_nrt") else {}


@cache
def _announcements() -> dict[Any, str]:
    """Return what to say if a kernel must be compiled. It is said once, for the first of them."""
    from numba.core import event

    messages: dict[Any, str] = {}
    say_once = cache(lambda message: print(message, file=sys.stderr))

    class Announcer(event.Listener):
        def on_start(self, compiling: Any) -> None:
            if message := messages.get(compiling.data["dispatcher"]):
                say_once(message)

        def on_end(self, compiling: Any) -> None:
            pass

    event.register("numba:compile", Announcer())
    return messages


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a kernel's helper into its callers: a call would copy each array's header."""
    return jit(function, inline="always")


def thread_count(n_threads: int | None) -> int:
    """Return `n_threads`, or for None the number of CPUs that this process may use."""
    if n_threads is None:
        affinity = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else ()
        return _usable_cpus(len(affinity))
    if not isinstance(n_threads, Integral) or n_threads < 1:
        raise ValueError(f"n_threads must be a positive integer or None; got {n_threads!r}.")
    return int(n_threads)


@cache
def _usable_cpus(affinity_size: int) -> int:
    """Count CPUs within a container's quota. It reads files, so only a new affinity repeats it."""
    import joblib  # slow to import, and one user's list can do without it

    return int(joblib.cpu_count())


def map_in_threads(
    function: Callable[[Task], Result], tasks: Iterable[Task], n_threads: int
) -> list[Result]:
    """Return `function` of each task, in order. The calling thread takes its share."""
    waiting = deque(enumerate(tasks))
    n_helpers = min(n_threads, len(waiting)) - 1
    if n_helpers < 1:
        return [function(task) for _, task in waiting]
    results: list[Any] = [None] * len(waiting)

    def work() -> None:
        try:
            while True:
                try:
                    number, task = waiting.popleft()
                except IndexError:
                    return
                results[number] = function(task)
        finally:
            waiting.clear()  # after an error or Ctrl-C, the others take nothing new

    helpers = [_pool(os.getpid()).submit(work) for _ in range(n_helpers)]
    try:
        work()
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


@cache
def _pool(process_id: int) -> ThreadPoolExecutor:
    """Starting threads can take as long as a task. A forked child has none, so it makes its own."""
    return ThreadPoolExecutor(_MOST_THREADS, "svd-regularizer")
