"""Streaming generated texts from disk: peak memory, and the gain from a second Dask worker."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.apart import with_peak_memory
from benchmarks.generated import generate_counts
from benchmarks.timing import Figures, seconds, take_turns
from svd_regularizer import ARTM, append_batches

_TOPICS, _PASSES, _TEXTS_PER_PIECE = 128, 2, 50_000


def measure_memory(n_texts: int) -> pd.DataFrame:
    """Fit two passes in a process of its own. The time includes the first reading of the words."""
    columns, n_written = {}, 0
    with TemporaryDirectory() as folder:
        for size in n_texts // 10, n_texts:
            _write(folder, n_written, size)
            n_written, n_bytes = size, sum(path.stat().st_size for path in Path(folder).iterdir())
            figures = [n_bytes / 1e9, *with_peak_memory(_time_fit, folder)]
            columns[f"{size:,} texts"] = pd.Series(figures, ["on disk, GB", "fit, s", "peak, GB"])
    return pd.DataFrame(columns)


def compare_workers(n_texts: int, n_rounds: int) -> Figures:
    """Time the whole of `fit`, with BigARTM's ten iterations, on local clusters that take turns."""
    from distributed import Client

    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    models = [
        ARTM(n_topics=_TOPICS, n_passes=_PASSES, n_document_passes=10, n_threads=1)
        for _ in range(3)
    ]
    with (
        TemporaryDirectory() as folder,
        Client(n_workers=1, **local) as one,
        Client(n_workers=2, **local) as two,
    ):
        _write(folder, 0, n_texts)
        clients = {"no cluster": None, "1 worker": one, "2 workers": two}
        work = {
            name: partial(model.fit, folder, client=client)
            for model, (name, client) in zip(models, clients.items(), strict=True)
        }
        times = take_turns(work, 1 + n_rounds)[1:]  # the first round loads the kernels
    return {
        **{f"{name}, s": times[name] for name in clients},
        "1 worker / 2 workers": times["1 worker"] / times["2 workers"],
        "largest difference in φ": float(
            np.abs(models[0].topic_word_ - models[2].topic_word_).max()
        ),
    }


def _write(folder: str, start: int, stop: int) -> None:
    for first in range(start, stop, _TEXTS_PER_PIECE):
        append_batches(generate_counts(min(_TEXTS_PER_PIECE, stop - first), seed=first), folder)


def _time_fit(folder: str) -> float:
    return seconds(lambda: ARTM(n_topics=_TOPICS, n_passes=_PASSES).fit(folder))
