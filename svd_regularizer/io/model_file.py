"""The model file: arrays and one JSON tree in an uncompressed `.npz`, with no pickle.

The tree mirrors `Model`, field by field. An array's annotation names its dimensions, and a loaded
array must agree with every other on each: a number is itself, and a name with `_` is local to
its object. Changing any of these classes changes the format, and needs a migration here.
"""

import dataclasses
import json
import math
import os
import types
import uuid
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.tables import as_index, examples, unique_ids
from svd_regularizer.data.text import Tokenizer
from svd_regularizer.limits import check_memory
from svd_regularizer.models.model import Model

FORMAT, VERSION = "svd-regularizer model", 2
_TREE = "model.json"


def write_model(model: Model, path: Path) -> None:
    """Replace `path` in one step, so that it holds the old model or the new one, never a part."""
    check_writable(path)
    writer = _Writer()
    tree = {"format": FORMAT, "version": VERSION, "model": writer.write(model)}
    writer.arrays[_TREE] = np.frombuffer(json.dumps(tree).encode(), np.uint8)
    path = path.resolve()  # write through a link, not over it
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            if path.exists():
                partial.chmod(path.stat().st_mode)
            np.savez(file, allow_pickle=False, **writer.arrays)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def check_writable(path: Path) -> None:
    folder = path.resolve().parent
    if path.exists() and not path.is_file():
        raise IsADirectoryError(f"{path} is not a file. Give a file name, such as model.npz.")
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}. Create it.")
    if not os.access(folder, os.W_OK):
        raise PermissionError(f"Cannot write {path}: {folder} is read-only. Choose another.")


def is_model_file(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return f"{_TREE}.npy" in archive.namelist()


def read_model(path: Path, tokenizer: Tokenizer | None) -> Model:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                reader = _Reader(archive, path.stat().st_size, tokenizer)
                tree = json.loads(reader.array(_TREE).tobytes())
                if tree["format"] != FORMAT:
                    raise ValueError("it has another format")
                if tree["version"] <= VERSION:
                    if tree["version"] == 1:
                        _migrate_from_1(tree["model"], reader)
                    return reader.read(tree["model"], Model, {})
        except MemoryError:
            raise
        except Exception as error:  # damage can surface as nearly any error
            raise ValueError(
                f"{path} is not an svd-regularizer model, or is cut short or damaged "
                f"({type(error).__name__}: {error}). Use a file that `save` or `fit` wrote."
            ) from error
    raise ValueError(
        f"{path} has format version {tree['version']}, and this release reads up to {VERSION}. "
        "Upgrade svd-regularizer."
    )


def _fields(kind: type) -> list[str]:
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(getattr(kind, "_fields", ()))


class _Writer:
    def __init__(self) -> None:
        self.arrays: dict[str, Any] = {}
        self._names: dict[str, str] = {}

    def write(self, value: Any) -> Any:
        if isinstance(value, np.ndarray):
            # Views of one array, such as the indices that several matrices share, are kept once.
            name = self._names.setdefault(str(value.__array_interface__), str(len(self._names)))
            self.arrays[name] = value
            return name
        if sp.issparse(value):
            parts = [self.write(part) for part in (value.data, value.indices, value.indptr)]
            return {"csr": parts, "shape": [int(size) for size in value.shape]}
        if isinstance(value, pd.Index):
            return _plain_ids(value)
        if isinstance(value, Corpus):
            return {
                "counts": self.write(value.counts),
                "vocabulary": value.vocabulary.tolist(),
                "item_ids": _plain_ids(value.item_ids),
                "modalities": value.modalities.tolist(),
                "modality_weights": value.modality_weights,
                "own_tokenizer": value.tokenizer is not None,
            }
        if _fields(type(value)):
            fields = {name: self.write(getattr(value, name)) for name in _fields(type(value))}
            return {"type": type(value).__name__, **fields}
        if isinstance(value, dict):
            return {name: self.write(entry) for name, entry in value.items()}
        if isinstance(value, list):
            return [self.write(entry) for entry in value]
        return value.item() if isinstance(value, np.generic) else value


def _plain_ids(ids: pd.Index) -> list[Any]:
    plain = [i.item() if isinstance(i, np.generic) else i for i in ids.tolist()]
    others = [i for i in plain if not isinstance(i, str | int | float)]
    if others:
        raise ValueError(
            f"Only strings and numbers can be saved as ids; got {examples(others)}. Convert the "
            "ids with astype(str) before fit, or use pickle."
        )
    return plain


class _Reader:
    def __init__(self, archive: zipfile.ZipFile, size: int, tokenizer: Tokenizer | None) -> None:
        if sum(member.file_size for member in archive.infolist()) > size:
            raise ValueError("it claims to hold more than its size")
        check_memory(size, "This model file", "Open it on a larger machine.")
        self._archive, self._tokenizer = archive, tokenizer
        self.arrays: dict[str, np.ndarray] = {}
        self._sizes: dict[str, int] = {}

    def array(self, name: str) -> np.ndarray:
        if name not in self.arrays:
            member = self._archive.getinfo(f"{name}.npy")
            with self._archive.open(member) as file:
                np.lib.format.read_magic(file)
                shape, _, dtype = np.lib.format.read_array_header_1_0(file)
                if file.tell() + math.prod(shape) * dtype.itemsize != member.file_size:
                    raise ValueError(f"array {name} claims a size that it does not have")
                file.seek(0)
                array = np.lib.format.read_array(file, allow_pickle=False)
            if dtype.kind not in "fiu" or not np.isfinite(array).all():
                raise ValueError(f"array {name} holds more than finite numbers")
            self.arrays[name] = array
        return self.arrays[name]

    def read(self, tree: Any, kind: Any, local_sizes: dict[str, int]) -> Any:
        origin, arguments = get_origin(kind), get_args(kind)
        if origin is Annotated:
            value = self.read(tree, arguments[0], local_sizes)
            self._check_shape(value.shape, arguments[1].split(), local_sizes)
            return value
        if origin is types.UnionType:
            if tree is None and types.NoneType in arguments:
                return None
            name = tree["type"] if isinstance(tree, dict) else arguments[0].__name__
            return self.read(tree, {option.__name__: option for option in arguments}[name], {})
        if origin is list:
            return [self.read(entry, arguments[0], {}) for entry in tree]
        if origin is dict:
            return {name: self.read(entry, arguments[1], {}) for name, entry in tree.items()}
        if kind is np.ndarray:
            return self.array(tree)
        if kind is sp.csr_array:
            matrix = sp.csr_array(tuple(map(self.array, tree["csr"])), tuple(tree["shape"]))
            matrix.check_format(full_check=True)
            return matrix
        if kind is pd.Index:
            return unique_ids(as_index(tree), "the file")
        if kind is Corpus:
            return self._corpus(tree)
        if _fields(kind):
            hints, sizes = get_type_hints(kind, include_extras=True), dict[str, int]()
            return kind(
                **{name: self.read(tree[name], hints[name], sizes) for name in _fields(kind)}
            )
        return kind(tree)

    def _corpus(self, tree: Any) -> Corpus:
        counts = self.read(tree["counts"], Annotated[sp.csr_array, "items words"], {})
        corpus = Corpus(counts, tree["vocabulary"], as_index(tree["item_ids"]), tree["modalities"])
        corpus.tokenizer = self._tokenizer or (
            _missing_tokenizer if tree["own_tokenizer"] else None
        )
        corpus.modality_weights = self.read(tree["modality_weights"], dict[str, float], {})
        return corpus

    def _check_shape(self, shape: Iterable[int], names: list[str], local: dict[str, int]) -> None:
        for size, name in zip(shape, names, strict=True):
            sizes = local if name.startswith("_") else self._sizes
            if size != sizes.setdefault(name, int(name) if name.isdigit() else size):
                raise ValueError(f"its arrays disagree on the number of {name.lstrip('_')}")


def _migrate_from_1(model: Any, reader: _Reader) -> None:
    """Format 1 held each item's words times its weight in a word term, and not the weight."""
    for name in "likes", "lists":
        if term := model["scorer"].get(name, {}).get("words"):
            weighted, plain = (
                reader.read(term[part], sp.csr_array, {}).sum(axis=1)
                for part in ("targets", "words")
            )
            reader.arrays[f"{name} weights"] = weighted / plain.clip(1e-30)
            term.update(weights=f"{name} weights", chosen=None)


def _missing_tokenizer(text: str) -> list[str]:
    raise ValueError(
        "This model was fitted with your own tokenizer, which a file cannot hold. "
        "To add texts, pass it again: load(path, tokenizer=...)."
    )
