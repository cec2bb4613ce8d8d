"""Numba kernels that read a BigARTM batch in one sweep, since streaming reads it at every pass."""

from typing import NamedTuple

import numpy as np

from lda_baseline.runtime.compiled import inlined, jit
from svd_regularizer.io.wire import BYTES, FIXED32, VARINT, read_field

# Field numbers in BigARTM's messages.proto.
TOKEN, CLASS_ID, ITEM, BATCH_ID = 1, 2, 3, 5
ITEM_ID, OLD_LAYOUT, TITLE, TOKEN_ID, TOKEN_WEIGHT = 1, 2, 3, 4, 5

NO_FAULT, BROKEN, OTHER_LAYOUT, MISMATCHED = range(4)

_FNV_START, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


class Contents(NamedTuple):
    """Room for what a batch holds. A span is where a string starts and stops in the batch."""

    token_spans: np.ndarray
    class_spans: np.ndarray
    title_spans: np.ndarray  # from −1, if the document has no title
    numbers: np.ndarray
    indptr: np.ndarray
    token_ids: np.ndarray
    weight_bits: np.ndarray

    @classmethod
    def for_size(cls, n_bytes: int) -> "Contents":
        most = n_bytes // 2 + 1  # a field takes two bytes; memory that is never touched is free
        tokens, classes, titles = (np.empty((most, 2), np.int32) for _ in range(3))
        numbers, indptr = np.empty(most, np.int64), np.empty(most, np.int32)
        entries = np.empty(most, np.int32), np.empty(most, np.uint32)
        return cls(tokens, classes, titles, numbers, indptr, *entries)


@inlined
def _four_bytes(buffer: np.ndarray, at: int) -> np.uint64:
    """Read a little-endian number. LLVM makes one load of it."""
    number, start = np.uint64(0), np.uint64(at)
    for k in range(np.uint64(4)):
        number |= np.uint64(buffer[start + k]) << np.uint64(8) * k
    return number


@inlined
def _read_short_ids(
    buffer: np.ndarray, at: int, stop: int, token_ids: np.ndarray, n_ids: int
) -> tuple[int, int]:
    """Read a run of ids of one or two bytes, with no branch on which. Return `at` and `n_ids`."""
    while at + 4 <= stop:
        octets = np.int64(_four_bytes(buffer, at))
        if octets & 0xFF != TOKEN_ID << 3 | VARINT or octets & 0x808000 == 0x808000:
            break
        has_two = octets >> 15 & 1
        token_ids[np.uint64(n_ids)] = (octets >> 8 & 0x7F) | (octets >> 9 & 0x3F80) * has_two
        at, n_ids = at + 2 + int(has_two), n_ids + 1
    return at, n_ids


@jit
def _read_item(buffer: np.ndarray, at: int, stop: int, row: int, found: Contents) -> int:
    """Read the document between `at` and `stop`, and return any fault."""
    n_ids = n_weights = int(np.int64(found.indptr[row]))
    found.numbers[row], found.title_spans[row, 0], found.title_spans[row, 1] = 0, -1, -1
    while at < stop:
        tag, value, start, at = read_field(buffer, at, stop)
        if tag == TOKEN_ID << 3 | VARINT:
            found.token_ids[n_ids] = value if 0 <= value < 2**31 else -1
            at, n_ids = _read_short_ids(buffer, at, stop, found.token_ids, n_ids + 1)
        elif tag == TOKEN_WEIGHT << 3 | FIXED32:
            found.weight_bits[n_weights] = _four_bytes(buffer, start)
            n_weights += 1
            while at + 5 <= stop and buffer[np.uint64(at)] == tag:  # the rest of the run
                found.weight_bits[np.uint64(n_weights)] = _four_bytes(buffer, at + 1)
                at, n_weights = at + 5, n_weights + 1
        elif tag == ITEM_ID << 3 | VARINT:
            found.numbers[row] = value
        elif tag == TITLE << 3 | BYTES:
            found.title_spans[row, 0], found.title_spans[row, 1] = start, at
        elif tag == OLD_LAYOUT << 3 | BYTES or tag == TOKEN_ID << 3 | BYTES:
            return OTHER_LAYOUT
        elif tag < 0:
            return BROKEN
    found.indptr[row + 1] = n_ids
    return NO_FAULT if n_ids == n_weights else MISMATCHED


@jit
def read_batch(buffer: np.ndarray, found: Contents) -> tuple[int, int, int, int, bool]:
    """Return any fault, the numbers of tokens, classes and documents, and whether it has an id."""
    at = n_tokens = n_classes = n_items = 0
    fault, has_id, found.indptr[0] = NO_FAULT, False, 0
    while at < len(buffer) and fault == NO_FAULT:
        tag, _, start, at = read_field(buffer, at, len(buffer))
        if tag == TOKEN << 3 | BYTES:
            found.token_spans[n_tokens, 0], found.token_spans[n_tokens, 1] = start, at
            n_tokens += 1
        elif tag == CLASS_ID << 3 | BYTES:
            found.class_spans[n_classes, 0], found.class_spans[n_classes, 1] = start, at
            n_classes += 1
        elif tag == ITEM << 3 | BYTES:
            fault = _read_item(buffer, start, at, n_items, found)
            n_items += 1
        elif tag == BATCH_ID << 3 | BYTES:
            has_id = True
        elif tag < 0:
            fault = BROKEN
    return fault, n_tokens, n_classes, n_items, has_id


@jit
def hash_spans(buffer: np.ndarray, spans: np.ndarray, hashes: np.ndarray) -> None:
    """Set each string's 64-bit FNV-1a hash."""
    for n in range(len(spans)):
        state = _FNV_START
        for at in range(np.uint64(spans[n, 0]), np.uint64(spans[n, 1])):
            state = (state ^ np.uint64(buffer[at])) * _FNV_PRIME
        hashes[n] = state


@inlined
def _slot_of(table: np.ndarray, keys: np.ndarray, key: np.uint64) -> np.uint64:
    """Return the slot that holds the place of `key` among `keys`, or the empty one that would."""
    last = np.uint64(len(table) - 1)
    slot = (key ^ key >> np.uint64(32)) & last  # FNV's low bits alone are poorly mixed
    while table[slot] >= 0 and keys[np.uint32(table[slot])] != key:
        slot = (slot + np.uint64(1)) & last
    return slot


@jit
def fill_table(table: np.ndarray, keys: np.ndarray) -> None:
    """Enter `keys` in a hash table full of −1, whose size is a power of two above their number."""
    for place in range(len(keys)):
        table[_slot_of(table, keys, keys[place])] = place


@jit
def look_up(table: np.ndarray, keys: np.ndarray, wanted: np.ndarray, places: np.ndarray) -> None:
    """Set the place of each of `wanted` among `keys`, or −1."""
    for n in range(len(wanted)):
        places[n] = table[_slot_of(table, keys, wanted[n])]


@jit
def translate(
    indptr: np.ndarray,
    indices: np.ndarray,
    data: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
) -> int:
    """In place, give each entry its token's column and weight. Drop zeros; return how many stay."""
    n_kept = start = np.uint64(0)
    for row in range(1, len(indptr)):
        stop = np.uint64(indptr[row])
        for entry in range(start, stop):
            token = np.uint32(indices[entry])
            value = data[entry] * weights[token]
            indices[n_kept], data[n_kept] = columns[token], value
            n_kept += np.uint64(value > 0)
        indptr[row], start = n_kept, stop
    return int(n_kept)
