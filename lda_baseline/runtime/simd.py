"""Vectors of sixteen floats for Numba kernels. LLVM splits them to fit the CPU's registers.

Numba's own vectoriser keeps sums in memory and guards every short loop; with these, the
kernels keep sums in registers. Numba's cache does not see edits here, so touch the callers too.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils, config
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its annotations count the typing context as an argument

LANES = 16
_CACHE_LINE = 64
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
_OFFSET = ir.IntType(64)
_FLAGS = ("contract", "reassoc", "nsz")


class _VectorType(types.Type):
    pass


_vector = _VectorType("float32x16")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def address(
    context: Any, builder: Any, signature: Any, arguments: Any, array: int = 0, to: Any = _VECTOR
) -> Any:
    """Point into the argument numbered `array`, at the offset that is the second argument.

    Under `NUMBA_BOUNDSCHECK=1`, a vector must lie within the array.
    """
    whole = context.make_array(signature.args[array])(context, builder, arguments[array])
    if getattr(config, "BOUNDSCHECK", None) and isinstance(to, ir.VectorType):
        last = builder.add(arguments[1], _OFFSET(to.count - 1))
        cgutils.do_boundscheck(context, builder, last, whole.nitems)
    return builder.bitcast(builder.gep(whole.data, [arguments[1]]), to.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: Any, other: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, other or vector, mask)


def _repeat(builder: Any, value: Any) -> Any:
    empty = ir.VectorType(value.type, LANES)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, value, _INDEX(0)), [0] * LANES)


def _bits(builder: Any, conditions: Any) -> Any:
    return builder.zext(builder.bitcast(conditions, ir.IntType(LANES)), _OFFSET)


def _fold(builder: Any, vector: Any, n_lanes: int) -> Any:
    """Add the halves of a vector until `n_lanes` remain."""
    while (half := vector.type.count // 2) >= n_lanes:
        vector = builder.fadd(*(_shuffle(builder, vector, range(n, n + half)) for n in (0, half)))
    return vector


def _add_neighbours(builder: Any, left: Any, right: Any) -> Any:
    """Add lanes in pairs within each group of four: `left`'s two sums, then `right`'s two."""
    n = left.type.count
    evens = [group + lane for group in range(0, n, 4) for lane in (0, 2, n, n + 2)]
    odds = [lane + 1 for lane in evens]
    return builder.fadd(*(_shuffle(builder, left, lanes, right) for lanes in (evens, odds)))


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    """Read from a contiguous float32 array, `offset` elements in."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(address(context, builder, signature, arguments), align=4)

    return _vector(array, types.uint64), generate


@intrinsic
def load_counts(_: Any, array: Any, offset: Any) -> Any:
    """Read from a contiguous int32 array as `load` does, and convert to floats."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counts = address(context, builder, signature, arguments, to=ir.VectorType(_INDEX, LANES))
        return builder.sitofp(builder.load(counts, align=4), _VECTOR)

    return _vector(array, types.uint64), generate


@intrinsic
def gather(_: Any, table: Any, indices: Any, offset: Any) -> Any:
    """Read a float32 `table` at sixteen unsigned `indices`, from `offset` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values, places = (
            context.make_array(signature.args[n])(context, builder, arguments[n]).data
            for n in (0, 1)
        )
        # Plain loads: the CPU's own gather is slower on AMD's and on many of Intel's.
        vector = _VECTOR(ir.Undefined)
        for lane in range(LANES):
            place = builder.load(builder.gep(builder.gep(places, [arguments[2]]), [_INDEX(lane)]))
            value = builder.load(builder.gep(values, [builder.zext(place, _OFFSET)]))
            vector = builder.insert_element(vector, value, _INDEX(lane))
        return vector

    return _vector(table, indices, types.uint64), generate


@intrinsic
def first_equal(_: Any, array: Any, offset: Any, value: Any) -> Any:
    """Return which of sixteen integers from `offset` on is the first to equal `value`, or 64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        wanted = _repeat(builder, arguments[2])
        found = address(context, builder, signature, arguments, to=wanted.type)
        is_equal = builder.icmp_unsigned("==", builder.load(found, align=1), wanted)
        return builder.cttz(_bits(builder, is_equal), ir.IntType(1)(0))

    return types.uint64(array, types.uint64, array.dtype), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], address(context, builder, signature, arguments), align=4)

    return types.void(array, types.uint64, _vector), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[0])

    return _vector(types.float32), generate


def _lane_by_lane(instruction: str) -> Any:
    @intrinsic
    def operate(_: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return getattr(builder, instruction)(*arguments)

        return _vector(_vector, _vector), generate

    return operate


add, multiply, divide = map(_lane_by_lane, ("fadd", "fmul", "fdiv"))


@intrinsic
def multiply_add(_: Any, left: Any, right: Any, addend: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.fadd(builder.fmul(*arguments[:2], flags=_FLAGS), arguments[2], flags=_FLAGS)

    return _vector(_vector, _vector, _vector), generate


@intrinsic
def zero_below(_: Any, vector: Any, floor: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), _VECTOR(None), arguments[0])

    return _vector(_vector, _vector), generate


@intrinsic
def total(_: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(_fold(builder, arguments[0], 1), _INDEX(0))

    return types.float32(_vector), generate


@intrinsic
def running_totals(_: Any, vector: Any) -> Any:
    """Add to each lane all those before it."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        totals, lanes = arguments[0], range(LANES)
        # Shifts stay within fours, where they are cheapest. Lane number `LANES` reads a zero.
        shifts = [[k - n if k % 4 >= n else LANES for k in lanes] for n in (1, 2)]
        carries = [[k - k % n - 1 if k & n else LANES for k in lanes] for n in (4, 8)]
        for sources in shifts + carries:
            addend = _shuffle(builder, totals, sources, _VECTOR(None))
            totals = builder.fadd(totals, addend, flags=("nsz",))
        return totals

    return _vector(_vector), generate


@intrinsic
def lane_of(_: Any, vector: Any, lane: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.extract_element(*arguments)

    return types.float32(_vector, types.uint64), generate


@intrinsic
def count_at_most(_: Any, vector: Any, limits: Any) -> Any:
    """Count the lanes that do not exceed their limits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ctpop(_bits(builder, builder.fcmp_ordered("<=", *arguments)))

    return types.uint64(_vector, _vector), generate


@intrinsic
def divide_by_totals(_: Any, out: Any, offset: Any, values: Any, vectors: Any, floor: Any) -> Any:
    """For `k` in 0 to 3, set `out[offset + k] = values[offset + k] / total(vectors[k])`.

    A total under `floor` gives zero. Four totals at once share their shuffles and one division.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        four = ir.VectorType(ir.FloatType(), 4)
        a, b, c, d = (_fold(builder, builder.extract_value(arguments[3], k), 8) for k in range(4))
        pairs = _add_neighbours(builder, a, b), _add_neighbours(builder, c, d)
        totals = _fold(builder, _add_neighbours(builder, *pairs), 4)
        floors = _shuffle(builder, builder.insert_element(totals, arguments[4], _INDEX(0)), [0] * 4)
        target, source = (address(context, builder, signature, arguments, n, four) for n in (0, 2))
        quotients = builder.fdiv(builder.load(source, align=4), totals)
        is_small = builder.fcmp_ordered("<", totals, floors)
        builder.store(builder.select(is_small, four(None), quotients), target, align=4)

    return types.void(out, types.uint64, values, vectors, types.float32), generate


def aligned_empty(n_rows: int, width: int, dtype: Any = np.float32) -> np.ndarray:
    """Return a matrix that starts on a cache line."""
    n_bytes = n_rows * width * np.dtype(dtype).itemsize
    memory = np.empty(n_bytes + _CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % _CACHE_LINE
    return memory[start : start + n_bytes].view(dtype).reshape(n_rows, width)


def empty_rows(n_rows: int, width: int) -> np.ndarray:
    """Return a float32 matrix that starts on a cache line, with rows of whole pairs of vectors."""
    return aligned_empty(n_rows, -(-width // (2 * LANES)) * 2 * LANES)


def as_rows(matrix: np.ndarray) -> np.ndarray:
    """Return `matrix` laid out as by `empty_rows`, padded with zeros; a copy only if needed."""
    n_rows, width = matrix.shape
    is_packed = matrix.flags.c_contiguous and matrix.dtype == np.float32
    if is_packed and width % (2 * LANES) == 0 and matrix.ctypes.data % _CACHE_LINE == 0:
        return matrix
    rows = empty_rows(n_rows, width)
    rows[:, :width], rows[:, width:] = matrix, 0
    return rows
