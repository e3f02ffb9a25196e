"""Matrix products whose sums stay in the CPU's registers, on weights that are laid out once.

Each output is summed over its inputs in order, in a lane of its own. So no row's result depends on the
rows beside it, and a single row costs no preparation.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cslm.arrays.jit import helper, lean_kernel
from cslm.arrays.simd import Lanes, has_instructions

# A tile of sums is so many rows by so many panels of outputs. It takes 24 of AVX-512's registers, or 12 of
# AVX2's. Panels are no wider, since the last one of a small layer is filled out.
ROWS = 6
LANES, _TILE_PANELS = (32, 2) if has_instructions("avx512f") else (16, 1)
ROWS_IN_CACHE = 48  # that go through a layer together, so that its weights are read once for all

_CACHE_LINE = 64


class Dense(NamedTuple):
    """A linear layer, with its outputs cut into panels of `LANES`."""

    panels: np.ndarray  # float32 [panels, inputs, LANES]
    bias: np.ndarray  # float32 [panels * LANES]


def packed(layers: list[tuple[np.ndarray, np.ndarray]], filling: float = 0) -> Dense:
    """Some layers with the same inputs as one, in which each starts a new panel.

    Args:
        layers: Each one's weight, [outputs, inputs], and bias, [outputs].
        filling: The output of the lanes that fill out each one's last panel.
    """
    inputs = layers[0][0].shape[1] if layers else 0
    count = sum(panels_for(len(bias)) for _, bias in layers)
    dense = Dense(_aligned_zeros((count, inputs, LANES)), np.full(count * LANES, filling, np.float32))
    first = 0
    for weight, bias in layers:
        _pack(np.require(weight, np.float32, ["C", "W"]), dense.panels[first:])
        dense.bias[first * LANES :][: len(bias)] = bias
        first += panels_for(len(bias))
    return dense


@helper
def panels_for(outputs: int) -> int:
    """How many panels hold so many outputs."""
    return -(-outputs // LANES)


def _aligned_zeros(shape: tuple[int, ...]) -> np.ndarray:
    """A vector that crosses two of the cache's lines takes twice as long to load."""
    size = 4 * int(np.prod(shape))
    room = np.zeros(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(np.float32).reshape(shape)


@lean_kernel
def _pack(weight: np.ndarray, panels: np.ndarray) -> None:
    for output in range(len(weight)):
        panel, lane = divmod(output, LANES)
        for place in range(weight.shape[1]):
            panels[panel, place, lane] = weight[output, place]


@lean_kernel
def multiply(
    inputs: np.ndarray, rows: np.ndarray, layer: Dense, first: int, end: int, outputs: np.ndarray
) -> None:
    """Put some rows of a matrix through some panels of a layer. No size is checked.

    Args:
        inputs: Contiguous float32, with at least the layer's inputs as columns.
        rows: int32: the rows of `inputs` to take.
        layer: The weights.
        first: The first of its panels to compute.
        end: The panel after the last.
        outputs: Contiguous float32, whose row i gets the result for `rows[i]`, from its first column.
            It must have `ROWS` rows to spare, since whole tiles are stored.
    """
    for panel in range(first, end, _TILE_PANELS):
        panels, bias, width = layer.panels[panel:], layer.bias[panel * LANES :], outputs.shape[1]
        for row in range(0, len(rows), ROWS):
            corner = outputs[row, (panel - first) * LANES :]
            if panel + _TILE_PANELS <= end:
                _multiply_tile(inputs, rows[row:], panels, bias, corner, width, _TILE_PANELS)
            else:
                _multiply_tile(inputs, rows[row:], panels, bias, corner, width, 1)


@intrinsic(prefer_literal=True)
def _multiply_tile(
    _: Any, inputs: Any, rows: Any, panels: Any, bias: Any, corner: Any, width: Any, count: Any
) -> Any:
    """One tile of `multiply`, over `count` panels. It is stored from `corner` on, in `width` columns."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> None:
        *arrays, width, _ = arguments
        inputs, rows, panels, bias, corner = (
            context.make_array(kind)(context, builder, array)
            for kind, array in zip(signature.args, arrays, strict=False)
        )
        lanes, number = Lanes(builder, LANES), width.type
        _, columns = cgutils.unpack_tuple(builder, inputs.shape)
        _, depth, _ = cgutils.unpack_tuple(builder, panels.shape)
        own_panels = list(map(number, range(count.literal_value)))

        def start_of(row: int) -> ir.Value:
            """Where there are too few rows, the first is computed again."""
            exists = builder.icmp_signed("<", number(row), rows.nitems)
            taken = builder.load(builder.gep(rows.data, [builder.select(exists, number(row), number(0))]))
            return builder.gep(inputs.data, [builder.mul(builder.sext(taken, number), columns)])

        starts = list(map(start_of, range(ROWS)))
        biases = [lanes.load(bias.data, panel) for panel in own_panels]
        sums = [[cgutils.alloca_once_value(builder, each) for each in biases] for _ in starts]
        with cgutils.for_range(builder, depth) as loop:
            places = (builder.add(builder.mul(panel, depth), loop.index) for panel in own_panels)
            weights = [lanes.load(panels.data, place) for place in places]
            for start, totals in zip(starts, sums, strict=True):
                value = lanes.repeated(start, loop.index)
                for weight, total in zip(weights, totals, strict=True):
                    builder.store(lanes.multiply_add(value, weight, builder.load(total)), total)
        for row, totals in enumerate(sums):
            for panel, total in enumerate(totals):
                place = builder.add(builder.mul(number(row), width), number(panel * LANES))
                lanes.store(builder.load(total), builder.gep(corner.data, [place]))

    return types.void(inputs, rows, panels, bias, corner, width, count), emit
