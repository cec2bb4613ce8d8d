"""Vectors of sixteen floats for Numba kernels. LLVM splits them to fit the CPU's registers.

Numba's own vectoriser keeps sums in memory and guards every short loop; with these, the
kernels keep sums in registers. Numba's cache does not see edits here, so touch the callers too.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # its annotations count the typing context as an argument

LANES = 16
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INDEX = ir.IntType(32)
_FLAGS = ("contract", "reassoc", "nsz")


class _VectorType(types.Type):
    pass


_vector = _VectorType("float32x16")


@register_model(_VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _address(
    context: Any, builder: Any, signature: Any, arguments: Any, array: int = 0, to: Any = _VECTOR
) -> Any:
    """Point into the argument numbered `array`, at the offset that is the second argument."""
    data = context.make_array(signature.args[array])(context, builder, arguments[array]).data
    return builder.bitcast(builder.gep(data, [arguments[1]]), to.as_pointer())


def _shuffle(builder: Any, vector: Any, lanes: Any, other: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(_INDEX, len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, other or vector, mask)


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
    """Read from a contiguous float32 array, `offset` elements in. No bounds are checked."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return _vector(array, types.uint64), generate


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return types.void(array, types.uint64, _vector), generate


@intrinsic
def splat(_: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), arguments[0], _INDEX(0))
        return _shuffle(builder, first, [0] * LANES)

    return _vector(types.float32), generate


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
        target, source = (_address(context, builder, signature, arguments, n, four) for n in (0, 2))
        quotients = builder.fdiv(builder.load(source, align=4), totals)
        is_small = builder.fcmp_ordered("<", totals, floors)
        builder.store(builder.select(is_small, four(None), quotients), target, align=4)

    return types.void(out, types.uint64, values, vectors, types.float32), generate


def empty_rows(n_rows: int, width: int) -> np.ndarray:
    """Return a float32 matrix that starts on a cache line, with rows of whole pairs of vectors."""
    width = -(-width // (2 * LANES)) * 2 * LANES
    memory = np.empty(n_rows * width + LANES, np.float32)
    start = -memory.ctypes.data % (4 * LANES) // 4
    return memory[start : start + n_rows * width].reshape(n_rows, width)


def as_rows(matrix: np.ndarray) -> np.ndarray:
    """Return `matrix` laid out as by `empty_rows`, padded with zeros; a copy only if needed."""
    n_rows, width = matrix.shape
    is_packed = matrix.flags.c_contiguous and matrix.dtype == np.float32
    if is_packed and width % (2 * LANES) == 0 and matrix.ctypes.data % (4 * LANES) == 0:
        return matrix
    rows = empty_rows(n_rows, width)
    rows[:, :width], rows[:, width:] = matrix, 0
    return rows
