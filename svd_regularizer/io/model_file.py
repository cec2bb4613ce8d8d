"""The model file. docs/model-file.md describes its format.

Every name in it is spelled out: here, in a field's `Saved` mark, or where a signal names its rows.
Changing one of those changes the format, and needs a new version and a migration.
"""

import dataclasses
import types
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.clock import Clock
from svd_regularizer.data.corpus import Corpus
from svd_regularizer.data.schema import Schema
from svd_regularizer.data.tables import as_index, examples, unique_ids
from svd_regularizer.data.text import StopWords, Tokenizer
from svd_regularizer.io.archive import TREE, ArchiveReader, ArchiveWriter
from svd_regularizer.io.atomic import replacing
from svd_regularizer.models.consistency import check_consistent
from svd_regularizer.models.hybrid.features import Features
from svd_regularizer.models.hybrid.rare_words import RareWordColumns
from svd_regularizer.models.hybrid.signals import SIGNALS
from svd_regularizer.models.model import TIME_ROWS, Model, Shared
from svd_regularizer.models.paper.signal import PaperSVD
from svd_regularizer.models.scorer import Scorer
from svd_regularizer.models.signal import Signal
from svd_regularizer.models.topic_setup import TopicSetup
from svd_regularizer.models.weights import Weights

FORMAT, VERSION = "svd-regularizer model", 3


def write_model(model: Model, path: Path, mode: int | None) -> None:
    archive = ArchiveWriter()
    tree = {"format": FORMAT, "version": VERSION, "model": _model_tree(model, archive)}
    with replacing(path, mode) as file:
        archive.write(file, tree)


def is_model_file(path: Path) -> bool:
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return f"{TREE}.npy" in archive.namelist()


def read_model(path: Path, tokenizer: Tokenizer | None) -> Model:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as zipped:
                archive = ArchiveReader(zipped, path.stat().st_size)
                tree = archive.tree()
                if tree["format"] != FORMAT:
                    raise ValueError("it has another format")
                if tree["version"] == VERSION:
                    return check_consistent(_model(tree["model"], archive, tokenizer))
                if tree["version"] < VERSION:
                    from svd_regularizer.io.migration import migrate  # it loads Numba

                    corpus = _corpus(tree["model"]["data"]["corpus"], archive, tokenizer)
                    return check_consistent(migrate(tree["model"], corpus, archive, path))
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


def _model_tree(model: Model, archive: ArchiveWriter) -> dict[str, Any]:
    shared, scorer, vocabulary = model.shared, model.shared.scorer, model.shared.vocabulary
    parts = {
        "item_ids": _plain_ids(model.item_ids),
        "user_ids": _plain_ids(model.user_ids),
        "rare_words": model.rare_words.tolist(),
        "removed_items": model.removed_items,
        "items": model.items,
        "users": model.users,
        "clock": model.clock,
        "schema": shared.schema,
        "vocabulary": {
            "counts": vocabulary.counts,
            "vocabulary": vocabulary.vocabulary.tolist(),
            "modalities": vocabulary.modalities.tolist(),
            "modality_weights": vocabulary.modality_weights,
            "stop_words": _plain_stop_words(vocabulary.stop_words),
            "own_tokenizer": vocabulary.tokenizer is not None,
        },
        "word_idf": shared.word_idf,
        "phi": shared.phi,
        "inference_phi": shared.inference_phi,
        "inference_iterations": shared.inference_iterations,
        "topic_setup": shared.topic_setup,
        "signals": {signal.name: signal for signal in scorer.signals},
        "list_weights": scorer.lists.weights,
        "like_weights": scorer.likes.weights,
        "history": shared.history,
        "columns": shared.columns,
        "file_columns": shared.file_columns,
    }
    return {
        name: part if name.endswith("_ids") else _tree(part, archive)
        for name, part in parts.items()
    }


def _model(tree: Any, archive: ArchiveReader, tokenizer: Tokenizer | None) -> Model:
    signals: list[type[Signal]] = [Features, *SIGNALS, RareWordColumns, PaperSVD]
    kinds = {kind.name: kind for kind in signals}
    scorer = Scorer(
        signals=[_value(state, kinds[name], archive) for name, state in tree["signals"].items()],
        weights=[_value(tree[name], Weights, archive) for name in ("list_weights", "like_weights")],
    )
    shared = Shared(
        schema=_value(tree["schema"], Schema, archive),
        vocabulary=_corpus(tree["vocabulary"], archive, tokenizer),
        word_idf=archive.matrix(tree["word_idf"]),
        phi=archive.matrix(tree["phi"]),
        inference_phi=archive.matrix(tree["inference_phi"]),
        inference_iterations=int(tree["inference_iterations"]),
        topic_setup=_value(tree["topic_setup"], TopicSetup, archive),
        scorer=scorer,
        history=_value(tree["history"], list[dict[str, float]], archive),
        columns=[(str(table), str(column), str(use)) for table, column, use in tree["columns"]],
        file_columns=_value(tree["file_columns"], dict[str, str], archive),
    )
    item_ids, user_ids = (
        unique_ids(as_index(tree[n]), "the file") for n in ("item_ids", "user_ids")
    )
    items, users = (
        {
            name: archive.matrix(rows, must_be_finite=name not in TIME_ROWS)
            for name, rows in table.items()
        }
        for table in (tree["items"], tree["users"])
    )
    return Model(
        shared=shared,
        item_ids=item_ids,
        user_ids=user_ids,
        rare_words=pd.Index(archive.matrix(tree["rare_words"]), dtype=object),
        items=items,
        users=users,
        clock=_value(tree["clock"], Clock, archive),
        removed_items=archive.matrix(tree["removed_items"]),
    )


def _corpus(tree: Any, archive: ArchiveReader, tokenizer: Tokenizer | None) -> Corpus:
    item_ids = as_index(tree["item_ids"]) if "item_ids" in tree else None
    corpus = Corpus(
        archive.matrix(tree["counts"]), tree["vocabulary"], item_ids, tree["modalities"]
    )
    corpus.tokenizer = tokenizer or (_missing_tokenizer if tree["own_tokenizer"] else None)
    corpus.stop_words = tree.get("stop_words", "english")  # formats 1 and 2 do not say
    corpus.modality_weights = _value(tree["modality_weights"], dict[str, float], archive)
    return corpus


def _saved_fields(kind: type) -> dict[str, tuple[str, Any]]:
    """Return each field's name in the file, with its own name and its type."""
    hints = get_type_hints(kind, include_extras=True)
    marked = {field.name: get_args(hints[field.name]) for field in dataclasses.fields(kind)}
    return {mark.name: (name, field_type) for name, (field_type, mark) in marked.items()}


def _tree(value: Any, archive: ArchiveWriter) -> Any:
    if isinstance(value, np.ndarray) or sp.issparse(value):
        return archive.matrix(value)
    if dataclasses.is_dataclass(value):
        fields = _saved_fields(type(value)).items()
        return {saved: _tree(getattr(value, name), archive) for saved, (name, _) in fields}
    if isinstance(value, Mapping):
        return {name: _tree(entry, archive) for name, entry in value.items()}
    if isinstance(value, list):
        return [_tree(entry, archive) for entry in value]
    return value.item() if isinstance(value, np.generic) else value


def _value(tree: Any, kind: Any, archive: ArchiveReader) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin in (types.UnionType, Union):  # a type, or None
        return None if tree is None else _value(tree, arguments[0], archive)
    if origin is list:
        return [_value(entry, arguments[0], archive) for entry in tree]
    if origin in (dict, Mapping):
        return {name: _value(entry, arguments[1], archive) for name, entry in tree.items()}
    if kind in (np.ndarray, sp.csr_array):
        return archive.matrix(tree)
    if dataclasses.is_dataclass(kind) and isinstance(kind, type):
        fields = _saved_fields(kind).items()
        return kind(**{name: _value(tree[saved], of, archive) for saved, (name, of) in fields})
    return kind(tree)


def _plain_ids(ids: pd.Index) -> list[Any]:
    plain = [i.item() if isinstance(i, np.generic) else i for i in ids.tolist()]
    others = [i for i in plain if not isinstance(i, str | int | float)]
    if others:
        raise ValueError(
            f"Only strings and numbers can be saved as ids; got {examples(others)}. Convert the "
            "ids with astype(str) before fit, or use pickle."
        )
    return plain


def _plain_stop_words(stop_words: StopWords) -> str | list[str] | None:
    return stop_words if isinstance(stop_words, str | None) else sorted(map(str, stop_words))


def _missing_tokenizer(text: str) -> list[str]:
    raise ValueError(
        "This model was fitted with your own tokenizer, which a file cannot hold. "
        "To add texts, pass it again: load(path, tokenizer=...)."
    )
