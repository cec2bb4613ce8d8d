"""A hint to the CPU's cache, which Numba does not offer."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, overload

# Three cache lines hold 32 counts wherever they start. The CPU follows a longer row by itself.
_BYTE_OFFSETS = (0, 64, 127)


def prefetch(array: np.ndarray, cell: np.uint64) -> None:
    """Start loading a contiguous array from flat index `cell`. No index can fault."""


@intrinsic
def _hint(typing_context: Any, array: Any, cell: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        pointer, int32 = ir.IntType(8).as_pointer(), ir.IntType(32)
        start = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
        kind = ir.FunctionType(ir.VoidType(), [pointer, int32, int32, int32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        for offset in _BYTE_OFFSETS:
            # The flags mean: for reading, into the nearest cache, as data.
            builder.call(hint, [builder.gep(start, [int32(offset)]), int32(0), int32(3), int32(1)])

    return types.void(array, cell), generate


@overload(prefetch, inline="always")
def _compile_prefetch(array, cell):  # type: ignore[no-untyped-def]  # must match the lambda
    return lambda array, cell: _hint(array, cell)
