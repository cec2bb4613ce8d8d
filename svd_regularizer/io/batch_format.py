"""BigARTM's `Batch` messages, to and from a corpus, without BigARTM."""

import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.sparse as sp

from lda_baseline.runtime.checks import check_has_words, check_positive_integers
from svd_regularizer.data.corpus import DEFAULT_MODALITY, Corpus, Items, as_corpus, move_columns
from svd_regularizer.data.sparse import csr, rows_of_entries
from svd_regularizer.data.tables import examples, id_strings
from svd_regularizer.io import batch_kernels, wire
from svd_regularizer.io.batch_kernels import (
    BATCH_ID,
    CLASS_ID,
    ITEM,
    ITEM_ID,
    TITLE,
    TOKEN,
    TOKEN_ID,
    TOKEN_WEIGHT,
)
from svd_regularizer.io.wire import VARINT

BATCH_SIZE = 1000  # BigARTM's default

_FAULTS = {
    batch_kernels.BROKEN: wire.NOT_A_MESSAGE,
    batch_kernels.OTHER_LAYOUT: "its documents have a layout that BigARTM 0.9 does not write",
    batch_kernels.MISMATCHED: "its tokens, classes and weights do not match",
}
_ODD = np.uint64(0x9E3779B97F4A7C15)  # so that swapping a word and its modality changes the key


class Batch:
    """A checked batch. `counts` is documents × its own tokens, and may repeat an entry.

    Strings are slow to make, so they are made only when asked for.
    """

    def __init__(self, name: str, encoded: bytes) -> None:
        self.name, self._encoded = name, encoded
        if len(encoded) >= 2**31:
            raise self._unreadable("it is larger than a Protocol Buffers message can be")
        found = batch_kernels.Contents.for_size(len(encoded))
        fault, n_tokens, n_classes, n_items, self._has_id = batch_kernels.read_batch(
            np.frombuffer(encoded, np.uint8), found
        )
        if fault:
            raise self._unreadable(_FAULTS[fault])
        indptr = found.indptr[: n_items + 1]
        token_ids = found.token_ids[: indptr[-1]]
        weights = found.weight_bits[: indptr[-1]].view(np.float32)
        are_ids_known = token_ids.min(initial=0) >= 0 and token_ids.max(initial=-1) < n_tokens
        if n_classes not in (0, n_tokens) or not are_ids_known:
            raise self._unreadable(_FAULTS[batch_kernels.MISMATCHED])
        if not 0 <= weights.min(initial=0) <= weights.max(initial=0) < np.inf:
            raise self._unreadable("a word's weight is negative, infinite or NaN")
        self.counts = csr(weights, token_ids, indptr, (n_items, n_tokens))
        self._tokens, self._classes = found.token_spans[:n_tokens], found.class_spans[:n_classes]
        self._titles, self._numbers = found.title_spans[:n_items], found.numbers[:n_items]

    @classmethod
    def read(cls, path: str | Path) -> "Batch":
        batch = cls(str(path), Path(path).read_bytes())
        if not batch._has_id:  # it follows the documents, so a file cut between two has none
            raise batch._unreadable("it has no id, so it is empty or cut short")
        return batch

    def words(self, tokens: np.ndarray | slice = slice(None)) -> list[tuple[str, str]]:
        """Return the modality and the word of some tokens."""
        words = self._strings(self._tokens[tokens])
        if not len(self._classes):
            return [(DEFAULT_MODALITY, word) for word in words]
        return list(zip(self._strings(self._classes[tokens]), words, strict=True))

    def word_keys(self) -> np.ndarray:
        """Return each token's key, as `word_keys` gives it."""
        has_classes = len(self._classes) > 0
        classes = (
            _hash(self._encoded, self._classes) if has_classes else _hash_all([DEFAULT_MODALITY])
        )
        return classes * _ODD + _hash(self._encoded, self._tokens)

    def titles(self) -> list[str]:
        """BigARTM gives a document with no title its number as one."""
        titles = self._strings(self._titles)
        for row in np.flatnonzero(self._titles[:, 0] < 0):
            titles[row] = str(self._numbers[row])
        return titles

    def _strings(self, spans: np.ndarray) -> list[str]:
        try:
            pairs = zip(spans[:, 0].tolist(), spans[:, 1].tolist(), strict=True)
            return [self._encoded[start:stop].decode() for start, stop in pairs]
        except UnicodeDecodeError as error:
            raise self._unreadable("a word or a title is not UTF-8") from error

    def _unreadable(self, cause: str) -> ValueError:
        return ValueError(
            f"{self.name} is not a BigARTM batch that can be read: {cause}. "
            "Write it again, or remove it."
        )


def word_keys(modalities: Iterable[str], words: Iterable[str]) -> np.ndarray:
    """Return a 64-bit hash of each word with its modality, to match words without strings.

    Among a million words, two share a key about once in 37 million vocabularies.
    """
    return _hash_all(modalities) * _ODD + _hash_all(words)


def _hash_all(strings: Iterable[str]) -> np.ndarray:
    encoded = [string.encode() for string in strings]
    ends = np.cumsum([0, *map(len, encoded)], dtype=np.int32)
    return _hash(b"".join(encoded), np.column_stack([ends[:-1], ends[1:]]))


def _hash(encoded: bytes, spans: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(spans), np.uint64)
    batch_kernels.hash_spans(np.frombuffer(encoded, np.uint8), spans, hashes)
    return hashes


def batch_files(folder: str | Path) -> list[Path]:
    """Return a folder's batches, in the order in which their documents count."""
    return sorted(Path(folder).glob("*.batch"))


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
    tokens = np.array(wire.string_fields(TOKEN, corpus.vocabulary), dtype=object)
    classes = np.array(wire.string_fields(CLASS_ID, corpus.modalities), dtype=object)
    first_id, id_key = uuid.uuid4().int >> 32 << 32, wire.key(ITEM_ID, VARINT)
    for number, start in enumerate(range(0, len(corpus), batch_size)):
        counts = corpus.counts[start : start + batch_size]
        is_used = np.bincount(counts.indices, minlength=1) > 0
        is_used[0] = True  # BigARTM refuses a batch with no tokens
        used, local = np.flatnonzero(is_used), np.cumsum(is_used, dtype=np.int32) - 1
        token_ids, offsets = wire.integer_fields(TOKEN_ID, local[counts.indices])
        weights = wire.float_fields(TOKEN_WEIGHT, counts.data)
        id_ends, weight_ends = offsets[counts.indptr].tolist(), (5 * counts.indptr).tolist()
        items = [
            wire.bytes_field(
                ITEM,
                id_key
                + wire.varint(start + row)
                + title
                + token_ids[id_ends[row] : id_ends[row + 1]]
                + weights[weight_ends[row] : weight_ends[row + 1]],
            )
            for row, title in enumerate(
                wire.string_fields(TITLE, titles[start : start + batch_size].tolist())
            )
        ]
        batch_id = str(uuid.UUID(int=first_id + number))
        parts = [*tokens[used], *classes[used], *items, *wire.string_fields(BATCH_ID, [batch_id])]
        yield batch_id, b"".join(parts)


def append_batches(items: Items, folder: str | Path, batch_size: int = BATCH_SIZE) -> None:
    """Add items to a folder of batches, which is made if need be. It does not need BigARTM.

    Call it for one piece after another, to write a collection that is larger than memory.

    Parameters
    ----------
    items : DataFrame with `item_id` and `text`, or a Corpus
    folder : str or Path
    batch_size : int
        The most documents in one file.
    """
    check_positive_integers(batch_size=batch_size)
    folder, corpus = Path(folder), as_corpus(items)
    check_has_words(corpus.counts)
    folder.mkdir(parents=True, exist_ok=True)
    numbers = [int(path.stem) for path in batch_files(folder) if path.stem.isdecimal()]
    first = max(numbers, default=-1) + 1
    for number, (_, batch) in enumerate(encode_batches(corpus, batch_size), first):
        with (folder / f"{number:08}.batch").open("xb") as file:
            file.write(batch)


def read_batches(paths: Iterable[str | Path]) -> Corpus:
    """Return the documents of batch files, with their titles as ids."""
    return _as_one_corpus(map(Batch.read, paths))


def decode_batches(named_batches: Iterable[tuple[str, bytes]]) -> Corpus:
    return _as_one_corpus(Batch(name, encoded) for name, encoded in named_batches)


def _as_one_corpus(batches: Iterable[Batch]) -> Corpus:
    column_of: dict[tuple[str, str], int] = {}
    titles: list[str] = []
    rows, columns, weights = [], [], []
    for batch in batches:
        column = [column_of.setdefault(word, len(column_of)) for word in batch.words()]
        rows.append(rows_of_entries(batch.counts) + len(titles))
        columns.append(np.array(column, np.int32)[batch.counts.indices])
        weights.append(batch.counts.data.copy())  # not the room around them
        titles += batch.titles()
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
