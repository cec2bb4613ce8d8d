"""What one core of this machine can do, as BLAS reaches it."""

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import Figures, take_turns

_SIDE = 2048
_BYTES_READ = {"512 kB": 2**19, "16 MB": 2**24, "1 GB": 2**30}


def measure_machine(n_rounds: int) -> Figures:
    square, floats = np.ones((_SIDE, _SIDE), np.float32), np.ones(2**28, np.float32)

    def reading(n_bytes: int) -> float:
        part = floats[: n_bytes // floats.itemsize]
        return sum(part @ part for _ in range(floats.nbytes // n_bytes))

    work = {name: lambda n=n_bytes: reading(n) for name, n_bytes in _BYTES_READ.items()}
    with threadpool_limits(1):
        seconds = take_turns({**work, "product": lambda: square @ square}, 1 + n_rounds)[1:]
    speeds = {f"rereading {name}, GB/s": floats.nbytes / 1e9 / seconds[name] for name in work}
    return {"matrix product, 10⁹ multiply-adds/s": _SIDE**3 / 1e9 / seconds["product"], **speeds}
