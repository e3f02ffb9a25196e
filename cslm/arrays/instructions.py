"""Single instructions of the CPU, for kernels. Each function's body says what it means in plain Python."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, overload

CACHE_LINE = 8  # float64 numbers


def prefetch(array: np.ndarray, place: int) -> None:
    """Start to load the item at this flat `place`, which may be past the end, into the cache."""


def lowest_bit(bits: np.uint64) -> int:
    """The place of the lowest bit that is set."""
    return (int(bits) & -int(bits)).bit_length() - 1


@intrinsic
def _prefetch(_: Any, array: Any, place: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        items = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(items, [arguments[1]]), cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [address.type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        for_reading, into_second_level, of_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [address, for_reading, into_second_level, of_data])
        return context.get_dummy_value()

    return types.none(array, types.intp), emit


@intrinsic
def _lowest_bit(_: Any, bits: Any) -> Any:
    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.true_bit)

    return types.int64(types.uint64), emit


overload(prefetch, strict=False)(lambda array, place: lambda array, place: _prefetch(array, place))
overload(lowest_bit, strict=False)(lambda bits: lambda bits: _lowest_bit(bits))
