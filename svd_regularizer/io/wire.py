"""Protocol Buffers' wire format, in bulk.

The protobuf release that BigARTM needs is pure Python, and takes longer over a matrix than
BigARTM takes over a pass. Here a whole repeated field is one array operation.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from lda_baseline.runtime.compiled import inlined, jit

VARINT, FIXED64, BYTES, FIXED32 = 0, 1, 2, 5
NOT_A_MESSAGE = "it is cut short, or is not a Protocol Buffers message"


def varint(value: int) -> bytes:
    encoded = bytearray()
    while value > 127:
        encoded.append(value & 127 | 128)
        value >>= 7
    encoded.append(value)
    return bytes(encoded)


def key(field: int, wire_type: int) -> bytes:
    return varint(field << 3 | wire_type)


def bytes_field(field: int, payload: bytes) -> bytes:
    return key(field, BYTES) + varint(len(payload)) + payload


def string_fields(field: int, strings: Iterable[str]) -> list[bytes]:
    return [bytes_field(field, string.encode()) for string in strings]


def float_fields(field: int, values: np.ndarray) -> bytes:
    """Encode a repeated float whose field number is under 16: five bytes for each value."""
    entries = np.empty(len(values), [("key", "u1"), ("value", "<f4")])
    entries["key"], entries["value"] = key(field, FIXED32)[0], values
    return entries.tobytes()


def integer_fields(field: int, values: np.ndarray) -> tuple[bytes, np.ndarray]:
    """Encode a repeated non-negative integer; also return the offset at which each one starts."""
    width = len(varint(int(values.max(initial=0))))
    shifted = values[:, None] >> (7 * np.arange(width, dtype=values.dtype))
    entries = np.empty((len(values), 1 + width), np.uint8)
    entries[:, 0] = key(field, VARINT)[0]
    entries[:, 1:] = shifted & 127 | (shifted > 127) * 128
    used = np.ones(entries.shape, bool)
    used[:, 2:] = shifted[:, 1:] > 0
    return entries[used].tobytes(), np.concatenate([[0], np.cumsum(used.sum(axis=1))])


class FloatRows:
    """A message that ends in a matrix, and whose floats can be overwritten in place.

    `nesting` lists, from the outside in, each message's other fields and the number of the field
    that leads inward. The last is repeated: a message for each row, with packed floats in field 1.
    """

    def __init__(self, nesting: Sequence[tuple[bytes, int]], shape: tuple[int, int]) -> None:
        *outer, (prefix, field) = nesting
        row_size = 4 * shape[1]
        head = bytes_field(field, bytes_field(1, bytes(row_size)))[:-row_size]
        layout = np.dtype([("head", "u1", (len(head),)), ("row", "<f4", shape[1:])])
        size = shape[0] * layout.itemsize
        for others, inward in reversed(outer):
            prefix = others + key(inward, BYTES) + varint(len(prefix) + size) + prefix
        self.encoded = np.empty(len(prefix) + size, np.uint8)
        self.encoded[: len(prefix)] = np.frombuffer(prefix, np.uint8)
        rows = self.encoded[len(prefix) :].view(layout)
        rows["head"] = np.frombuffer(head, np.uint8)
        self.matrix = rows["row"]


class Fields(NamedTuple):
    """Every field of a message, in order, as parallel arrays."""

    buffer: bytes
    tag: np.ndarray
    value: np.ndarray  # a varint's value, or the size of the payload
    offset: np.ndarray  # where the payload starts

    @classmethod
    def of(cls, buffer: bytes) -> "Fields":
        found = np.empty((3, len(buffer) // 2 + 1), np.int64)
        n_found = _scan(np.frombuffer(buffer, np.uint8), found)
        if n_found < 0:
            raise ValueError(NOT_A_MESSAGE)
        return cls(buffer, *found[:, :n_found])

    def select(self, field: int, wire_type: int) -> "Fields":
        chosen = self.tag == field << 3 | wire_type
        return Fields(self.buffer, *(column[chosen] for column in self[1:]))

    def strings(self) -> list[str]:
        spans = zip(self.offset.tolist(), (self.offset + self.value).tolist(), strict=True)
        return [self.buffer[start:stop].decode() for start, stop in spans]


@inlined
def _read_varint(buffer: np.ndarray, at: int, stop: int) -> tuple[int, int]:
    """Return the value and the next position, which is past `stop` if the varint is broken."""
    value = 0
    for shift in range(0, 64, 7):
        if at >= stop:
            break
        octet = np.int64(buffer[np.uint64(at)])
        value, at = value | int((octet & 127) << shift), at + 1
        if octet < 128:
            return value, at
    return 0, stop + 1


@inlined
def read_field(buffer: np.ndarray, at: int, stop: int) -> tuple[int, int, int, int]:
    """Return a field's tag, or −1 if it is broken, its value, and its payload's start and stop."""
    tag, at = _read_varint(buffer, at, stop)
    wire_type, value = tag & 7, 0
    if wire_type == FIXED32:
        value = 4
    elif wire_type == FIXED64:
        value = 8
    elif wire_type == VARINT or wire_type == BYTES:  # noqa: SIM109 (Numba would loop over a tuple)
        value, at = _read_varint(buffer, at, stop)
    else:
        tag = -1
    size = 0 if wire_type == VARINT else value
    if tag < 8 or size < 0 or size > stop - at:
        tag, size = -1, 0
    return tag, value, at, at + size


@jit
def _scan(buffer: np.ndarray, found: np.ndarray) -> int:
    """Fill `found` with each field's tag, value and offset. Return how many, or −1."""
    at = n_found = 0
    while at < len(buffer):
        tag, value, start, at = read_field(buffer, at, len(buffer))
        if tag < 0:
            return -1
        found[0, n_found], found[1, n_found], found[2, n_found] = tag, value, start
        n_found += 1
    return n_found
