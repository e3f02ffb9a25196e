"""Float32 arithmetic written as LLVM's instructions, where numba's own would not be vectorised."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.registry import cpu_target
from numba.extending import intrinsic

IS_COMPILED = not config.DISABLE_JIT  # these instructions have no meaning as plain Python
FLOAT, _INTEGER = ir.FloatType(), ir.IntType(32)

# 2^x to float32's precision, for x within a half of 0. Highest power first.
_TAYLOR_SERIES = [math.log(2) ** power / math.factorial(power) for power in range(6, -1, -1)]
_LEAST_EXPONENT, _EXPONENT_BIAS, _FRACTION_BITS = -126, 127, 23
# Adding this rounds to a whole number, and leaves that number's biased exponent in the lowest bits.
_ROUNDER = 1.5 * 2**_FRACTION_BITS + _EXPONENT_BIAS


def has_instructions(name: str) -> bool:
    """Whether numba compiles for a CPU with this extension, as LLVM spells it."""
    _, _, features = cpu_target.target_context.codegen().magic_tuple()
    return f"+{name}" in features.split(",")


class Lanes:
    """Emits, through `builder`, the same operation on each of the `count` float32 numbers of a vector."""

    def __init__(self, builder: ir.IRBuilder, count: int) -> None:
        self._builder, self._count = builder, count
        self.type = FLOAT if count == 1 else ir.VectorType(FLOAT, count)
        self._integers = _INTEGER if count == 1 else ir.VectorType(_INTEGER, count)

    def constant(self, value: float) -> ir.Value:
        return self.type(float(value))

    def load(self, numbers: ir.Value, group: ir.Value) -> ir.Value:
        """Vector number `group` of the array that `numbers` points to."""
        groups = self._builder.bitcast(numbers, self.type.as_pointer())
        return self._builder.load(self._builder.gep(groups, [group]), align=4)

    def store(self, value: ir.Value, numbers: ir.Value) -> None:
        self._builder.store(value, self._builder.bitcast(numbers, self.type.as_pointer()), align=4)

    def repeated(self, numbers: ir.Value, place: ir.Value) -> ir.Value:
        """A vector with `numbers[place]` in every lane."""
        return self.filled(self._builder.load(self._builder.gep(numbers, [place])))

    def filled(self, number: ir.Value) -> ir.Value:
        """A vector with `number` in every lane."""
        first = self._builder.insert_element(self.constant(0), number, _INTEGER(0))
        return self._builder.shuffle_vector(first, first, self._integers(0))

    def across(self, vector: ir.Value, combine: Callable[[ir.Value, ir.Value], ir.Value]) -> ir.Value:
        """One number from all the lanes of `vector`, whose halves are combined until one lane is left."""
        count = self._count
        while count := count // 2:
            lanes = ir.VectorType(_INTEGER, count)
            halves = (lanes(list(range(start, start + count))) for start in (0, count))
            vector = combine(*[self._builder.shuffle_vector(vector, vector, half) for half in halves])
        return self._builder.extract_element(vector, _INTEGER(0))

    def multiply_add(self, left: ir.Value, right: ir.Value, added: ir.Value) -> ir.Value:
        name = "llvm.fmuladd.f32" if self._count == 1 else f"llvm.fmuladd.v{self._count}f32"
        signature = ir.FunctionType(self.type, [self.type] * 3)
        function = cgutils.get_or_insert_function(self._builder.module, signature, name)
        return self._builder.call(function, [left, right, added])

    def larger(self, left: ir.Value, right: ir.Value) -> ir.Value:
        """The larger of the two in each lane, or `right` if either is not a number."""
        return self._builder.select(self._builder.fcmp_ordered(">", left, right), left, right)

    def exp2(self, exponent: ir.Value) -> ir.Value:
        """2 to the power of `exponent`, which is at most 0; but at least float32's least normal number."""
        builder, rounder = self._builder, self.constant(_ROUNDER)
        exponent = self.larger(self.constant(_LEAST_EXPONENT), exponent)
        rounded = builder.fadd(exponent, rounder)
        bits = builder.shl(builder.bitcast(rounded, self._integers), self._integers(_FRACTION_BITS))
        fraction = builder.fsub(exponent, builder.fsub(rounded, rounder))
        return builder.fmul(self._polynomial(_TAYLOR_SERIES, fraction), builder.bitcast(bits, self.type))

    def _polynomial(self, coefficients: Sequence[float], at: ir.Value) -> ir.Value:
        value, *others = map(self.constant, coefficients)
        for coefficient in others:
            value = self.multiply_add(value, at, coefficient)
        return value


@intrinsic
def exp2(_: Any, exponent: types.Float) -> Any:
    """`Lanes.exp2` for a kernel's loop, which a call to the C library would keep from being vectorised."""
    return types.float32(types.float32), lambda _, builder, __, arguments: Lanes(builder, 1).exp2(*arguments)
