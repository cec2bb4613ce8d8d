"""Arrays and one JSON tree in an uncompressed `.npz`, with no pickle."""

import json
import math
import zipfile
from typing import IO, Any

import numpy as np
import scipy.sparse as sp

from svd_regularizer.limits import check_memory

TREE = "model.json"


class ArchiveWriter:
    def __init__(self) -> None:
        self._arrays: dict[str, Any] = {}
        self._names: dict[str, str] = {}

    def matrix(self, matrix: np.ndarray | sp.csr_array) -> Any:
        """Keep a dense or CSR array, or strings, and return what stands for it in the tree."""
        if not isinstance(matrix, np.ndarray):
            parts = [self.matrix(part) for part in (matrix.data, matrix.indices, matrix.indptr)]
            return {"csr": parts, "shape": [int(size) for size in matrix.shape]}
        if matrix.dtype == object:
            return matrix.tolist()
        # Views of one array, such as the indices that several matrices share, are kept once.
        name = self._names.setdefault(str(matrix.__array_interface__), str(len(self._names)))
        self._arrays[name] = matrix
        return name

    def write(self, file: IO[bytes], tree: Any) -> None:
        text = np.frombuffer(json.dumps(tree).encode(), np.uint8)
        np.savez(file, allow_pickle=False, **self._arrays, **{TREE: text})


class ArchiveReader:
    """It checks each size that the file claims before it takes any memory for it."""

    def __init__(self, archive: zipfile.ZipFile, size: int) -> None:
        if sum(member.file_size for member in archive.infolist()) > size:
            raise ValueError("it claims to hold more than its size")
        check_memory(size, "This model file", "Open it on a larger machine.")
        self._archive = archive
        self._arrays: dict[str, np.ndarray] = {}

    def tree(self) -> Any:
        return json.loads(self.matrix(TREE).tobytes())

    def matrix(self, entry: Any, *, must_be_finite: bool = True) -> Any:
        """Return the dense or CSR array, or the strings, that an entry of the tree stands for."""
        if isinstance(entry, list):
            return np.array([str(text) for text in entry], object)
        if isinstance(entry, dict):
            matrix = sp.csr_array(tuple(map(self.matrix, entry["csr"])), tuple(entry["shape"]))
            matrix.check_format(full_check=True)
            return matrix
        if entry not in self._arrays:
            self._arrays[entry] = self._read(entry)
        if must_be_finite and not np.isfinite(self._arrays[entry]).all():
            raise ValueError(f"array {entry} holds more than finite numbers")
        return self._arrays[entry]

    def _read(self, name: str) -> np.ndarray:
        member = self._archive.getinfo(f"{name}.npy")
        with self._archive.open(member) as file:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            if dtype.kind not in "fiu":
                raise ValueError(f"array {name} holds more than numbers")
            if file.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
                raise ValueError(f"array {name} claims a size that it does not have")
            file.seek(0)
            return np.lib.format.read_array(file, allow_pickle=False)
