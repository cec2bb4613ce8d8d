"""Importing BigARTM, and calling its C library with bytes that are already encoded."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

_INSTALL = (
    "Install this package with its `bigartm` extra, which brings six and a protobuf that BigARTM "
    "can use. That needs Linux x86-64 and Python 3.11; docs/bigartm.md has the commands for later "
    'Pythons. Elsewhere, SVDARTM(engine="numba") trains the same model.'
)

try:
    import artm
except (ImportError, TypeError) as error:  # TypeError: protobuf 4 or later
    cause = str(error).splitlines()[0]
    raise ImportError(f"BigARTM cannot be imported ({cause}). {_INSTALL}") from error


def log_to_standard_error() -> None:
    """Stop BigARTM from writing log files into the working folder. Its errors still show."""
    config = artm.messages.ConfigureLoggingArgs(logtostderr=True, minloglevel=2)
    artm.wrapper.LibArtm(logging_config=config)


@contextmanager
def spare_copy(master: Any) -> Iterator[Any]:
    """Yield a copy of a model's master component, with matrices, caches and scores of its own."""
    spare = type(master).__deepcopy__(master, {})  # the native copy alone, with no plugins
    try:
        yield spare
    finally:
        master._lib.ArtmDisposeMasterComponent(spare.master_id)


def call(master: Any, function: str, message: bytes | np.ndarray) -> int:
    octets = np.frombuffer(message, np.uint8)
    size, address = ctypes.c_int64(len(octets)), ctypes.c_void_p(octets.ctypes.data)
    result = master._lib.cdll[function](master.master_id, size, address)
    master._lib._check_error(result)
    return int(result)


def request(master: Any, function: str, arguments: Any) -> bytes:
    """Return the answer's bytes, unparsed. A matrix that comes with it awaits `fetch_matrix`."""
    size = call(master, function, arguments.SerializeToString())
    answer = ctypes.create_string_buffer(size)
    master._lib._check_error(
        master._lib.cdll.ArtmCopyRequestedMessage(ctypes.c_int64(size), answer)
    )
    return answer.raw


def fetch_matrix(master: Any, shape: tuple[int, int]) -> np.ndarray:
    matrix = np.empty(shape, np.float32)
    if matrix.size:
        size, address = ctypes.c_int64(matrix.nbytes), ctypes.c_void_p(matrix.ctypes.data)
        master._lib._check_error(master._lib.cdll.ArtmCopyRequestedObject(size, address))
    return matrix
