"""What needs a fresh process to be measured: peak memory, compilation, and a million texts."""

import os
import re
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from benchmarks.generated import generate
from benchmarks.timing import seconds

_SCALE_SIZES, _SCALE_TOPICS = (100_000, 1_000_000), 128
_FIRST_FIT = "import svd_regularizer as s; s.{}().fit(*s.demo_data(300, 200)).recommend()"


def with_peak_memory(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """Return the result of a call in a new process, and that process's peak memory in GB."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_call, function, arguments).result()


def _call(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, float]:
    result = function(*arguments)
    # `getrusage` would count the parent's memory too.
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return result, int(kibibytes) * 1024 / 1e9


def measure_compilation() -> pd.DataFrame:
    """Time a small fit as a whole process: with an empty cache, and then again."""
    found = {}
    for estimator in "SVDARTM", "SVDLDA":
        with TemporaryDirectory() as cache:
            command = [sys.executable, "-c", _FIRST_FIT.format(estimator)]
            options = {"env": {**os.environ, "NUMBA_CACHE_DIR": cache}, "capture_output": True}
            run = partial(subprocess.run, command, check=True, **options)
            first, second = seconds(run), seconds(run)
        found[estimator] = {
            "first run, s": first,
            "second, s": second,
            "compiling, s": first - second,
        }
    return pd.DataFrame(found)


def measure_scale() -> pd.DataFrame:
    """Fit from raw text. Peak memory is the whole process's, with the input tables."""
    columns = {
        f"{n_items:,} texts": pd.Series(
            with_peak_memory(_fit_generated, n_items), ["fit, s", "peak, GB"]
        )
        for n_items in _SCALE_SIZES
    }
    small, large = columns.values()
    return pd.DataFrame({**columns, "growth": large / small})


def _fit_generated(n_items: int) -> float:
    from svd_regularizer import SVDARTM

    items, ratings = generate(n_items)
    return seconds(lambda: SVDARTM(n_topics=_SCALE_TOPICS).fit(items, ratings))
