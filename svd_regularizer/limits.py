"""Memory: refusing at once what cannot fit in it, and handing back what is free."""

import ctypes
import os
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

MOST_TOPICS = MOST_FACTORS = 4096
MOST_EMPTY_ITEMS = 1_000_000  # that a file may claim to hold
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def memory_limit() -> int:
    """Return the least of the machine's memory, its container's, and this process's headroom."""
    limits = [psutil.virtual_memory().total]
    if sys.platform == "linux":
        process = psutil.Process()
        if (cap := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
            limits.append(max(1, cap - process.memory_info().vms))
        limits.extend(_cgroup_limits())
    return min(limit for limit in limits if limit > 0)


def _cgroup_limits() -> Iterator[int]:
    """Yield the memory limits of this process's control group and of the groups above it.

    A container may see its own group as the root, which the walk upwards also reaches.
    """
    for line in _read_if_possible(_OWN_CGROUPS).splitlines():
        _, controllers, path = line.split(":", 2)
        if not controllers:  # cgroup v2
            root, file_name = _CGROUP_ROOT, "memory.max"
        elif "memory" in controllers.split(","):  # cgroup v1
            root, file_name = _CGROUP_ROOT / controllers, "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(path.lstrip("/"))
        for folder in (group, *group.parents):
            limit = _read_if_possible(root / folder / file_name)
            if limit.isdigit():  # "max" means no limit
                yield int(limit)


def _read_if_possible(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes()).strip()
    except OSError:
        return ""


def release_freed_memory() -> None:
    """Hand back glibc's holes, which large arrays cannot use: a tenth of a large fit."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def check_memory(n_bytes: float, what: str, fix: str) -> None:
    limit = memory_limit()
    if n_bytes > limit:
        raise MemoryError(
            f"{what} needs at least {n_bytes / 2**30:,.1f} GB of memory, and "
            f"{limit / 2**30:,.1f} GB can be used here. {fix}"
        )


def check_training_fits(
    corpus_shape: tuple[int, int], n_topics: int, n_users: int = 0, n_factors: int = 0
) -> None:
    """Count the float32 matrices that training holds at one time, at the least."""
    for name, size, most in (
        ("n_topics", n_topics, MOST_TOPICS),
        ("n_factors", n_factors, MOST_FACTORS),
    ):
        if size > most:
            raise ValueError(f"{name} must be at most {most}; got {size}.")
    n_items, n_words = corpus_shape
    copies = 4 if n_users else 2
    n_floats = copies * (int(n_topics) + 2 * n_factors) * (n_items + n_words + n_users)
    what = f"Training {n_topics} topics on {n_items:,} items and {n_words:,} words"
    check_memory(4 * n_floats, what, "Use fewer topics, factors or words.")
