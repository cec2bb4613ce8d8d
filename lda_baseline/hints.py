"""Hints to the CPU and to LLVM, which Numba does not offer. None changes a result."""

from typing import Any

from llvmlite import ir
from numba import types

from lda_baseline.runtime.simd import address, intrinsic


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Start loading the cache line `offset` elements into an array. No offset can fault."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        line, int32 = (
            address(context, builder, signature, arguments, to=ir.IntType(8)),
            ir.IntType(32),
        )
        kind = ir.FunctionType(ir.VoidType(), [line.type, int32, int32, int32])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [line.type], kind)
        # The flags mean: for reading, into the nearest cache, as data.
        builder.call(hint, [line, int32(0), int32(3), int32(1)])

    return types.void(array, types.uint64), generate


@intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """Pick one of two indices without a branch, for a condition that the CPU cannot predict."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return types.uint64(types.boolean, types.uint64, types.uint64), generate


@intrinsic
def rolled(_: Any, index: Any) -> Any:
    """Return a loop's next index, hidden from LLVM so that it neither unrolls nor vectorises.

    For a loop of a few turns, both cost more than they save, at run time and in compiling.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(arguments[0].type, [arguments[0].type])
        return builder.asm(kind, "", "=r,0", arguments, side_effect=False)

    return types.uint64(types.uint64), generate
