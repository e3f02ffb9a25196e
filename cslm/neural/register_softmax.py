"""Softmax normalisers on x86, where the logits never leave the CPU's registers.

Each lane of a vector is a context. A few words' logits are accumulated side by side, and go straight into
a running maximum and sum. So nothing is summed across lanes, and no context's result depends on its batch.
"""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from torch import Tensor
from torch.nn import functional

from cslm.arrays.jit import lean_kernel, summing_kernel
from cslm.arrays.simd import IS_COMPILED, Lanes, has_instructions
from cslm.neural.softmax import LOG2_E, ScoringSoftmax, Softmax, zero_padded

SUITS_THIS_CPU = IS_COMPILED and has_instructions("avx2") and has_instructions("fma")

# The logits fill three quarters of the vector registers, of which AVX-512 has 32 and AVX2 has 16.
_WORDS = 6
_CONTEXTS = 64 if has_instructions("avx512f") else 16
_LOWEST = float(np.finfo(np.float32).min)


class _GroupedLayer(NamedTuple):
    """A layer whose logits are to base 2, with its words in groups of `_WORDS`."""

    weights: np.ndarray  # [groups, features, _WORDS]
    biases: np.ndarray  # [groups * _WORDS]; -inf for the words that fill out the last group


class RegisterSoftmax(ScoringSoftmax):
    """A `ScoringSoftmax` of the float32 weights `softmax`. Use it only if `SUITS_THIS_CPU`."""

    def __init__(self, softmax: Softmax) -> None:
        super().__init__(Softmax(*(part.detach() for part in softmax)))
        weight, bias = (part * LOG2_E for part in self._softmax)
        groups = zero_padded(weight, _WORDS, 1).unflatten(0, (-1, _WORDS))  # [groups, _WORDS, features]
        biases = functional.pad(bias, (0, -len(bias) % _WORDS), value=-np.inf)
        self._layer = _GroupedLayer(_array(groups.mT), biases.numpy())

    def logits(self, hidden: Tensor, rows: Tensor, choices: Tensor) -> Tensor:
        weight, bias = self._softmax
        logits = bias.index_select(0, choices)  # [n-grams]
        _add_products(_array(hidden), _array(rows), _array(weight), _array(choices), logits.numpy())
        return logits

    def log_normalisers(self, hidden: Tensor) -> Tensor:
        panel = hidden.new_zeros(hidden.shape[1], _CONTEXTS)  # torch aligns it to the cache's lines
        largest, sums = hidden.new_empty(2, len(hidden) + _CONTEXTS)  # whole vectors are stored
        _normalise(self._layer, _array(hidden), panel.numpy(), largest.numpy(), sums.numpy())
        return (largest + sums.log2())[: len(hidden)] / LOG2_E


def _array(tensor: Tensor) -> np.ndarray:
    return tensor.contiguous().numpy()


@summing_kernel
def _add_products(
    hidden: np.ndarray, rows: np.ndarray, weight: np.ndarray, choices: np.ndarray, logits: np.ndarray
) -> None:
    """To each `logits[i]`, add the product of `hidden[rows[i]]` and `weight[choices[i]]`."""
    for place in range(len(logits)):
        features, weights, logit = hidden[rows[place]], weight[choices[place]], logits[place]
        for feature in range(len(features)):
            logit += features[feature] * weights[feature]
        logits[place] = logit


@lean_kernel
def _normalise(
    layer: _GroupedLayer, hidden: np.ndarray, panel: np.ndarray, largest: np.ndarray, sums: np.ndarray
) -> None:
    """Fill `largest` and `sums` for each row of `hidden`. `panel` is room for a block of rows, transposed."""
    for first in range(0, len(hidden), _CONTEXTS):
        block = hidden[first : first + _CONTEXTS]
        for feature in range(len(panel)):
            for lane in range(len(block)):
                panel[feature, lane] = block[lane, feature]
        _sum_over_words(panel, layer.weights, layer.biases, largest[first:], sums[first:])


@intrinsic
def _sum_over_words(_: Any, panel: Any, weights: Any, biases: Any, largest: Any, sums: Any) -> Any:
    """For each context of [features, contexts]: its largest logit, and the sum of exp2(logit - largest).

    Nothing is checked: every array must be contiguous float32, and both results must have room for a vector.
    """

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        arrays = zip(signature.args, arguments, strict=True)
        panel, weights, biases, *results = (
            context.make_array(kind)(context, builder, a) for kind, a in arrays
        )
        groups, features, _ = cgutils.unpack_tuple(builder, weights.shape)
        lanes = Lanes(builder, _CONTEXTS)

        def of_each_word(numbers: ir.Value, row: ir.Value) -> list[ir.Value]:
            first = builder.mul(row, row.type(_WORDS))
            return [lanes.repeated(numbers, builder.add(first, row.type(word))) for word in range(_WORDS)]

        running = _RunningSum(builder, lanes)
        with cgutils.for_range(builder, groups) as group:
            logits = [cgutils.alloca_once_value(builder, b) for b in of_each_word(biases.data, group.index)]
            with cgutils.for_range(builder, features) as feature:
                values = lanes.load(panel.data, feature.index)
                row = builder.add(builder.mul(group.index, features), feature.index)
                for logit, weight in zip(logits, of_each_word(weights.data, row), strict=True):
                    builder.store(lanes.multiply_add(values, weight, builder.load(logit)), logit)
            running.add(list(map(builder.load, logits)))
        for variable, result in zip((running.largest, running.total), results, strict=True):
            lanes.store(builder.load(variable), result.data)

    return types.void(panel, weights, biases, largest, sums), emit


class _RunningSum:
    """Emits a sum of exp2(logit - largest), with Kahan's correction: a rare word is below its last digit."""

    def __init__(self, builder: ir.IRBuilder, lanes: Lanes) -> None:
        self._builder, self._lanes = builder, lanes
        self.largest, self.total, self._excess = (
            cgutils.alloca_once_value(builder, lanes.constant(start)) for start in (_LOWEST, 0, 0)
        )

    def add(self, logits: list[ir.Value]) -> None:
        builder, lanes = self._builder, self._lanes
        before = builder.load(self.largest)
        largest = reduce(lanes.larger, logits, before)
        rescaling, *terms = (lanes.exp2(builder.fsub(each, largest)) for each in (before, *logits))
        total, excess = (builder.fmul(builder.load(each), rescaling) for each in (self.total, self._excess))
        added = builder.fsub(reduce(builder.fadd, terms), excess)
        grown = builder.fadd(total, added)
        builder.store(builder.fsub(builder.fsub(grown, total), added), self._excess)
        builder.store(grown, self.total)
        builder.store(largest, self.largest)
