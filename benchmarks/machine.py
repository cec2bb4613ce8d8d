"""What one core of this machine can do at best."""

from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.timing import Figures, take_turns
from lda_baseline.runtime.compiled import jit
from lda_baseline.runtime.simd import LANES, add, empty_rows, load, splat, total

_SIDE, _STREAMS, _WIDTH = 2048, 8, 1024
_BYTES_READ = {"16 kB": 2**14, "512 kB": 2**19, "16 MB": 2**24, "1 GB": 2**30}


def measure_machine(n_rounds: int) -> Figures:
    square, floats = np.ones((_SIDE, _SIDE), np.float32), empty_rows(2**28 // _WIDTH, _WIDTH)
    floats[:] = 1
    work = {
        name: partial(_reread, floats, n_bytes // floats.itemsize, floats.nbytes // n_bytes)
        for name, n_bytes in _BYTES_READ.items()
    }
    with threadpool_limits(1):
        seconds = take_turns({**work, "product": lambda: square @ square}, 1 + n_rounds)[1:]
    speeds = {f"rereading {name}, GB/s": floats.nbytes / 1e9 / seconds[name] for name in work}
    return {"matrix product, 10⁹ multiply-adds/s": _SIDE**3 / 1e9 / seconds["product"], **speeds}


@jit
def _reread(floats: np.ndarray, size: int, n_times: int) -> np.float32:
    """Add up the first floats again and again, in enough sums that no load waits for another."""
    a = b = c = d = e = f = g = h = splat(np.float32(0))
    for _ in range(n_times):
        for at in range(0, size, _STREAMS * LANES):
            a, b = add(a, load(floats, at)), add(b, load(floats, at + LANES))
            c, d = add(c, load(floats, at + 2 * LANES)), add(d, load(floats, at + 3 * LANES))
            e, f = add(e, load(floats, at + 4 * LANES)), add(f, load(floats, at + 5 * LANES))
            g, h = add(g, load(floats, at + 6 * LANES)), add(h, load(floats, at + 7 * LANES))
    return total(add(add(add(a, b), add(c, d)), add(add(e, f), add(g, h))))
