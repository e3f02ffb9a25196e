"""A network's layers below its output.

The first layer is folded: each distinct word is multiplied by its weights once, for every position in a
context. A context's sums are then a few of those rows, added up. The commonest words are folded when the
network is loaded, and the others for each block of contexts, by the same arithmetic.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, kernel, vector_kernel
from cslm.neural.cpu.activations import activate
from cslm.neural.cpu.products import LANES, ROWS, ROWS_IN_CACHE, Dense, multiply, packed, panels_for
from cslm.neural.weights import NetworkWeights, ranks_of

_COMMON_WORDS_BYTES = 4 << 20


class FirstLayer(NamedTuple):
    """The projection and the hidden layer's weights. A folded word is [positions * width]."""

    projection: np.ndarray  # float32 [ranks, projection]
    ranks: np.ndarray  # int32 [vocabulary]
    folding: Dense  # from a word's projection to its folded row; the bias is in the first position
    common: np.ndarray  # float32: the folded rows of the lowest ids, which are the commonest words


class UpperLayers(NamedTuple):
    """What lies between the hidden layer's sums and the output layer's features."""

    hidden: int
    is_gelu: bool
    layer_norm: bool
    blocks: Dense  # all the residual layers, one after the other
    narrow: Dense  # it has no panels if the output layer takes the hidden layer itself


def first_layer_of(weights: NetworkWeights) -> FirstLayer:
    shape, (weight, bias) = weights.shape, weights.layer("hidden")
    first, *others = np.split(weight, shape.order - 1, axis=1)
    folding = packed([(first, bias), *((each, np.zeros_like(bias)) for each in others)])
    ranks = ranks_of(np.arange(shape.words, dtype=np.int32), shape.words)
    projection = np.require(weights.arrays["projection"], requirements=["C", "W"])
    common_ranks = ranks[: _COMMON_WORDS_BYTES // folding.bias.nbytes]
    return FirstLayer(projection, ranks, folding, _folded(projection, common_ranks, folding))


def upper_layers_of(weights: NetworkWeights) -> UpperLayers:
    shape = weights.shape
    blocks = packed([weights.layer(f"blocks.{block}") for block in range(shape.blocks)])
    narrow = packed([weights.layer("narrow")] if shape.tied else [])
    return UpperLayers(shape.hidden, shape.activation == "gelu", bool(shape.layer_norm), blocks, narrow)


@kernel
def first_sums(layer: FirstLayer, contexts: np.ndarray) -> np.ndarray:
    """The hidden layer's sums for [contexts, positions] of word ids. Its columns fill out whole panels."""
    places, rare = _fold_rare_words(layer, contexts)
    sums = np.empty((len(contexts), rare.shape[1] // contexts.shape[1]), np.float32)
    _add_up(layer.common, rare, places, sums)
    return sums


@kernel
def features_of(first: FirstLayer, upper: UpperLayers, contexts: np.ndarray) -> np.ndarray:
    """The output layer's input for [contexts, positions] of word ids, perhaps with columns to spare.

    A few contexts at a time go through all the layers, so that their sums never leave the cache.
    """
    places, rare = _fold_rare_words(first, contexts)
    width, narrow_panels = rare.shape[1] // contexts.shape[1], len(upper.narrow.panels)
    features = np.empty((len(contexts) + ROWS, narrow_panels * LANES or width), np.float32)
    room = np.empty((2, ROWS_IN_CACHE + ROWS, width), np.float32)
    all_rows = np.arange(ROWS_IN_CACHE, dtype=np.int32)
    for start in range(0, len(contexts), ROWS_IN_CACHE):
        rows = all_rows[: len(contexts) - start]
        state = room[0] if narrow_panels else features[start:]
        _add_up(first.common, rare, places[start : start + len(rows)], state)
        for row in rows:
            activate(state[row, : upper.hidden], upper.is_gelu, upper.layer_norm)
        _add_blocks(upper, state, rows, room[1])
        multiply(state, rows, upper.narrow, 0, narrow_panels, features[start:])
    return features[: len(contexts)]


@helper
def _add_blocks(upper: UpperLayers, state: np.ndarray, rows: np.ndarray, sums: np.ndarray) -> None:
    panels = panels_for(upper.hidden)
    for panel in range(0, len(upper.blocks.panels), panels):
        multiply(state, rows, upper.blocks, panel, panel + panels, sums)
        for row in rows:
            activate(sums[row, : upper.hidden], upper.is_gelu, upper.layer_norm)
            _add(sums[row, : upper.hidden], state[row])


@kernel
def _folded(projection: np.ndarray, ranks: np.ndarray, folding: Dense) -> np.ndarray:
    rows = np.empty((len(ranks) + ROWS, len(folding.bias)), np.float32)
    for start in range(0, len(ranks), ROWS_IN_CACHE):
        some = ranks[start : start + ROWS_IN_CACHE]
        multiply(projection, some, folding, 0, len(folding.panels), rows[start:])
    return rows[: len(ranks)]


@helper
def _fold_rare_words(layer: FirstLayer, contexts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each word's place among the common words followed by the rare ones; and the rare words' folded rows."""
    common, count = len(layer.common), 0
    places, rare_ranks = np.empty_like(contexts), np.empty(contexts.size, np.int32)
    numbers = np.zeros(len(layer.ranks), np.int32)  # of the rare words that have occurred, from 1
    for context in range(len(contexts)):
        for position, word in enumerate(contexts[context]):
            if word >= common and not numbers[word]:
                rare_ranks[count] = layer.ranks[word]
                count = numbers[word] = count + 1
            places[context, position] = word if word < common else common + numbers[word] - 1
    return places, _folded(layer.projection, rare_ranks[:count], layer.folding)


@vector_kernel
def _add_up(common: np.ndarray, rare: np.ndarray, places: np.ndarray, sums: np.ndarray) -> None:
    width = sums.shape[1]
    for context in range(len(places)):
        total = sums[context]
        total[:] = 0
        for position, place in enumerate(places[context]):
            row = common[place] if place < len(common) else rare[place - len(common)]
            _add(row[position * width : (position + 1) * width], total)


@vector_kernel
def _add(values: np.ndarray, total: np.ndarray) -> None:
    for unit in range(len(values)):
        total[unit] += values[unit]
