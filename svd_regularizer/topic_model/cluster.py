"""Sharing work among the workers of a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, TypeVar

from lda_baseline.runtime.threads import using_threads

Result = TypeVar("Result")


class Cluster:
    """Each worker gets a run of consecutive pieces, the same run while the workers stay the same.

    Dask keeps each task until its result is in, so it repeats the work of a worker that dies.
    """

    def __init__(self, client: Any, n_threads: int | None) -> None:
        if not (hasattr(client, "submit") and hasattr(client, "nthreads")):
            raise TypeError(
                f"client must be a dask.distributed.Client; got {client!r}. To install Dask, run: "
                "pip install 'svd-regularizer[dask]'"
            )
        self._client, self._n_threads = client, n_threads

    def share(
        self, function: Callable[..., Result], pieces: Sequence[Any], *arguments: Any
    ) -> Iterator[Result]:
        """Yield `function(run, *arguments)` for each worker's run of `pieces`, in order."""
        client = self._client
        workers = sorted(client.nthreads())[: len(pieces)] or [None]  # with none, wait for one
        bounds = [len(pieces) * n // len(workers) for n in range(len(workers) + 1)]
        with warnings.catch_warnings():
            # Dask would have us scatter φ, but scattered data is lost with its worker.
            warnings.filterwarnings("ignore", "Sending large graph")
            shared = client.submit(_Parcel.open, _Parcel(arguments), pure=False)
            futures = [
                client.submit(
                    _work,
                    _Parcel((function, pieces[start:stop], self._n_threads)),
                    shared,
                    workers=worker,
                    allow_other_workers=worker is not None,
                    pure=False,
                )
                for worker, (start, stop) in zip(workers, pairwise(bounds), strict=True)
            ]
        try:
            while futures:
                yield futures[0].result()
                del futures[0]
        finally:
            client.cancel(futures)


class _Parcel:
    """Dask searches lists and tuples for tasks, and rebuilds them. It leaves this alone."""

    def __init__(self, contents: tuple[Any, ...]) -> None:
        self._contents = contents

    def open(self) -> tuple[Any, ...]:
        return self._contents


def _work(job: _Parcel, arguments: tuple[Any, ...]) -> Any:
    from distributed import get_worker

    function, pieces, n_threads = job.open()
    with using_threads(n_threads or get_worker().state.nthreads):
        return function(pieces, *arguments)
