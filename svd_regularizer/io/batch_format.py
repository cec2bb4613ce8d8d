"""BigARTM's `Batch` messages, to and from a corpus, without BigARTM."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from svd_regularizer.data.corpus import DEFAULT_MODALITY, Corpus, move_columns
from svd_regularizer.data.tables import examples, id_strings
from svd_regularizer.io import wire
from svd_regularizer.io.wire import BYTES, FIXED32, VARINT, Fields

# Field numbers in BigARTM's messages.proto.
_TOKEN, _CLASS_ID, _ITEM, _BATCH_ID = 1, 2, 3, 5
_ITEM_ID, _OLD_LAYOUT, _TITLE, _TOKEN_ID, _TOKEN_WEIGHT = 1, 2, 3, 4, 5


def check_titles(titles: pd.Index) -> None:
    if titles.has_duplicates:
        raise ValueError(
            f"Several documents share the title {examples(titles[titles.duplicated()].unique())}, "
            "so ratings cannot tell them apart. Give each document its own title, and look for "
            "old batches in a reused target_folder."
        )
    if "" in titles:
        raise ValueError("BigARTM cannot use an empty title. Give that item an id.")


def encode_batches(corpus: Corpus, batch_size: int) -> Iterator[tuple[str, bytes]]:
    """Yield each batch's id and bytes. The ids ascend, so BigARTM's θ keeps the corpus's order."""
    titles = id_strings(corpus.item_ids)
    check_titles(titles)
    tokens = np.array(wire.string_fields(_TOKEN, corpus.vocabulary), dtype=object)
    classes = np.array(wire.string_fields(_CLASS_ID, corpus.modalities), dtype=object)
    first_id, id_key = uuid.uuid4().int >> 32 << 32, wire.key(_ITEM_ID, VARINT)
    for number, start in enumerate(range(0, len(corpus), batch_size)):
        counts = corpus.counts[start : start + batch_size]
        is_used = np.bincount(counts.indices, minlength=1) > 0
        is_used[0] = True  # BigARTM refuses a batch with no tokens
        used, local = np.flatnonzero(is_used), np.cumsum(is_used, dtype=np.int32) - 1
        token_ids, offsets = wire.integer_fields(_TOKEN_ID, local[counts.indices])
        weights = wire.float_fields(_TOKEN_WEIGHT, counts.data)
        id_ends, weight_ends = offsets[counts.indptr].tolist(), (5 * counts.indptr).tolist()
        items = [
            wire.bytes_field(
                _ITEM,
                id_key
                + wire.varint(start + row)
                + title
                + token_ids[id_ends[row] : id_ends[row + 1]]
                + weights[weight_ends[row] : weight_ends[row + 1]],
            )
            for row, title in enumerate(
                wire.string_fields(_TITLE, titles[start : start + batch_size].tolist())
            )
        ]
        batch_id = str(uuid.UUID(int=first_id + number))
        parts = [*tokens[used], *classes[used], *items, *wire.string_fields(_BATCH_ID, [batch_id])]
        yield batch_id, b"".join(parts)


def read_batches(paths: Iterable[str | Path]) -> Corpus:
    """Return the documents of batch files, with their titles as ids."""
    return decode_batches((str(path), Path(path).read_bytes()) for path in paths)


def decode_batches(named_batches: Iterable[tuple[str, bytes]]) -> Corpus:
    column_of: dict[tuple[str, str], int] = {}
    titles: list[str] = []
    rows, columns, weights = [], [], []
    for name, batch in named_batches:
        try:
            words, batch_titles, row, token, weight = _decode(batch)
        except ValueError as error:
            raise ValueError(f"{name} is not a BigARTM batch that can be read: {error}.") from error
        column = [column_of.setdefault(word, len(column_of)) for word in words]
        rows.append((row + len(titles)).astype(np.int32))
        columns.append(np.array(column, np.int32)[token])
        weights.append(weight)
        titles += batch_titles
    check_titles(pd.Index(titles, dtype=object))
    entries = np.concatenate(weights), (np.concatenate(rows), np.concatenate(columns))
    counts = sp.csr_array(entries, shape=(len(titles), len(column_of)))
    return Corpus(counts, [w for _, w in column_of], titles, [m for m, _ in column_of])


def merge_corpora(old: Corpus, new: Corpus) -> Corpus:
    """Return the documents of both. Where they share an id, the new text stands."""
    is_new_word = ~new.words.isin(old.words)
    words = old.words.append(new.words[is_new_word])
    kept = np.flatnonzero(~old.item_ids.isin(new.item_ids))
    blocks = [
        move_columns(old.counts[kept], np.arange(len(old.words)), len(words)),
        move_columns(new.counts, words.get_indexer(new.words), len(words)),
    ]
    return Corpus(
        sp.vstack(blocks, format="csr"),
        np.concatenate([old.vocabulary, new.vocabulary[is_new_word]]),
        old.item_ids[kept].append(new.item_ids),
        np.concatenate([old.modalities, new.modalities[is_new_word]]),
    )


def _decode(
    batch: bytes,
) -> tuple[Sequence[tuple[str, str]], list[str], np.ndarray, np.ndarray, np.ndarray]:
    """Return a batch's (modality, word) pairs, titles, and each entry's row, token and weight."""
    fields = Fields.of(batch)
    tokens = fields.select(_TOKEN, BYTES).strings()
    classes = fields.select(_CLASS_ID, BYTES).strings() or [DEFAULT_MODALITY] * len(tokens)
    items = fields.select(_ITEM, BYTES)
    inner = items.children()
    if any(len(inner.select(field, BYTES).tag) for field in (_OLD_LAYOUT, _TOKEN_ID)):
        raise ValueError("its documents have a layout that BigARTM 0.9 does not write")
    token_ids, weights = inner.select(_TOKEN_ID, VARINT), inner.select(_TOKEN_WEIGHT, FIXED32)
    if (
        len(classes) != len(tokens)
        or not np.array_equal(token_ids.message, weights.message)
        or ((token_ids.value < 0) | (token_ids.value >= len(tokens))).any()
    ):
        raise ValueError("its tokens, classes and weights do not match")
    # BigARTM gives a document with no title its id as one.
    numbers, ids = np.zeros(len(items.tag), np.int64), inner.select(_ITEM_ID, VARINT)
    numbers[ids.message] = ids.value
    titles, named = [str(number) for number in numbers.tolist()], inner.select(_TITLE, BYTES)
    for row, title in zip(named.message.tolist(), named.strings(), strict=True):
        titles[row] = title
    words = list(zip(classes, tokens, strict=True))
    return words, titles, token_ids.message, token_ids.value, weights.floats()
