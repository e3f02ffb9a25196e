"""The two-level output layer that `cslm.neural.output` describes, one cache-sized piece of logits at a time.

Every context goes through the head, and through a tail only if it is asked for a word of that class.
"""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from cslm.arrays.jit import kernel, lean_kernel
from cslm.arrays.simd import Lanes, exp2
from cslm.arrays.spans import offsets_of
from cslm.neural.cpu.products import LANES, ROWS, ROWS_IN_CACHE, Dense, multiply, packed, panels_for
from cslm.neural.weights import NetworkWeights, ranks_of

_PANELS_IN_CACHE = 320 // LANES
# So many contexts take each piece of the weights in turn, since a large layer must come from memory.
_CONTEXTS_TOGETHER = 10 * ROWS_IN_CACHE
_LOWEST = np.float32(np.finfo(np.float32).min)
_NO_COLUMN = -1


class Output(NamedTuple):
    """The head and then each tail as the columns of one layer, whose logits are to base 2."""

    layer: Dense
    first_panels: np.ndarray  # int64 [softmaxes + 1]
    # These are by word id. A word that is not predicted is of class 0, and has no column.
    classes: np.ndarray  # int32: 0 for a word of the head
    head_columns: np.ndarray  # int32: of the word, or of its class
    tail_columns: np.ndarray  # int32


class _Questions(NamedTuple):
    """Context c is asked for the n-grams from `starts[c]` up to `starts[c + 1]`."""

    features: np.ndarray  # float32 [contexts, features or more]
    starts: np.ndarray
    words: np.ndarray
    log2_probs: np.ndarray  # float64 [n-grams], to which each softmax adds


class _Room(NamedTuple):
    """Where a softmax is computed."""

    logits: np.ndarray  # float32: one piece of them, for a few contexts
    largest: np.ndarray  # float32: each context's largest logit so far
    totals: np.ndarray  # float64: its sum of exp2(logit - that)


def output_of(weights: NetworkWeights) -> Output:
    shape, arrays = weights
    weight, bias = arrays["projection" if shape.tied else "word_weight"], arrays["word_bias"]
    bounds = np.array([0, *shape.cuts, shape.outputs])
    (head_weight, head_bias), *tails = (
        (weight[start:end], bias[start:end]) for start, end in pairwise(bounds)
    )
    head = np.vstack([head_weight, arrays["class_weight"]]), np.append(head_bias, arrays["class_bias"])
    layer = packed([head, *tails], filling=-np.inf)
    for values in layer:
        values /= np.float32(math.log(2))
    first_panels = offsets_of(np.array([panels_for(len(bias)) for _, bias in (head, *tails)]))

    ranks = ranks_of(np.arange(shape.words), shape.words)
    is_predicted = ranks < shape.outputs
    classes = np.searchsorted(shape.cuts, ranks, "right") * is_predicted
    head_columns = np.where(classes, bounds[1] + classes - 1, np.where(is_predicted, ranks, _NO_COLUMN))
    tail_columns = np.where(classes, first_panels[classes] * LANES + ranks - bounds[classes], _NO_COLUMN)
    return Output(
        layer, first_panels, *(each.astype(np.int32) for each in (classes, head_columns, tail_columns))
    )


@kernel
def output_log_probs(output: Output, features: np.ndarray, rows: np.ndarray, words: np.ndarray) -> np.ndarray:
    """The log probability of `words[i]` after the context with `features[rows[i]]`. The rows ascend."""
    starts = np.zeros(len(features) + 1, np.int64)
    for row in rows:
        starts[row + 1] += 1
    for row in range(len(features)):  # numba's cumsum would import SciPy, which takes 0.3 s
        starts[row + 1] += starts[row]
    questions = _Questions(features, starts, words, np.zeros(len(words)))
    contexts = np.empty(len(features), np.int32)
    logits = np.empty((ROWS_IN_CACHE + ROWS, _PANELS_IN_CACHE * LANES), np.float32)
    room = _Room(logits, np.empty(_CONTEXTS_TOGETHER, np.float32), np.empty(_CONTEXTS_TOGETHER))
    for softmax in range(len(output.first_panels) - 1):
        count = 0
        for row, word in zip(rows, words):  # noqa: B905 - numba's zip has no strict
            is_asked = softmax == 0 or output.classes[word] == softmax
            if is_asked and not (count and contexts[count - 1] == row):
                contexts[count] = row
                count += 1
        for start in range(0, count, _CONTEXTS_TOGETHER):
            some = contexts[start : min(start + _CONTEXTS_TOGETHER, count)]
            _add_softmax(output, softmax, some, questions, room)
    log_probs = np.empty(len(words), np.float32)
    for ngram, word in enumerate(words):
        is_predicted = output.head_columns[word] != _NO_COLUMN
        log_probs[ngram] = questions.log2_probs[ngram] * math.log(2) if is_predicted else -np.inf
    return log_probs


@lean_kernel
def _add_softmax(
    output: Output, softmax: int, contexts: np.ndarray, questions: _Questions, room: _Room
) -> None:
    """Add one softmax's log probabilities to the n-grams of some `contexts` that choose in it."""
    columns = output.tail_columns if softmax else output.head_columns
    first, end = output.first_panels[softmax], output.first_panels[softmax + 1]
    starts, words, log2_probs = questions.starts, questions.words, questions.log2_probs
    logits, largest, totals = room
    for row in range(len(contexts)):
        largest[row], totals[row] = _LOWEST, 0
    for panel in range(first, end, _PANELS_IN_CACHE):
        panels = min(_PANELS_IN_CACHE, end - panel)
        for start in range(0, len(contexts), ROWS_IN_CACHE):
            few = contexts[start : start + ROWS_IN_CACHE]
            multiply(questions.features, few, output.layer, panel, panel + panels, logits)
            for place in range(len(few)):
                row, context = start + place, few[place]
                top, total = _largest_and_total(logits, place, panels, largest[row])
                largest[row], totals[row] = top, totals[row] * exp2(largest[row] - top) + total
                for ngram in range(starts[context], starts[context + 1]):
                    column = columns[words[ngram]] - panel * LANES
                    if 0 <= column < panels * LANES:
                        log2_probs[ngram] += logits[place, column]
    for row, context in enumerate(contexts):
        normaliser = largest[row] + np.log2(totals[row])
        for ngram in range(starts[context], starts[context + 1]):
            if first * LANES <= columns[words[ngram]] < end * LANES:
                log2_probs[ngram] -= normaliser


@intrinsic
def _largest_and_total(_: Any, logits: Any, row: Any, panels: Any, least: Any) -> Any:
    """Over a row's first panels: the largest logit, or `least`; and the sum of exp2(logit - that)."""

    def emit(context: Any, builder: ir.IRBuilder, signature: Any, arguments: list[ir.Value]) -> ir.Value:
        matrix, row, panels, least = arguments
        logits = context.make_array(signature.args[0])(context, builder, matrix)
        _, width = cgutils.unpack_tuple(builder, logits.shape)
        lanes, numbers = Lanes(builder, LANES), builder.gep(logits.data, [builder.mul(row, width)])

        def reduced(start: ir.Value, combine: Any, term: Any) -> ir.Value:
            running = cgutils.alloca_once_value(builder, start)
            with cgutils.for_range(builder, panels) as panel:
                builder.store(combine(term(lanes.load(numbers, panel.index)), builder.load(running)), running)
            return lanes.across(builder.load(running), combine)

        largest = reduced(lanes.filled(least), lanes.larger, lambda values: values)
        shift = lanes.filled(largest)
        total = reduced(
            lanes.constant(0), builder.fadd, lambda values: lanes.exp2(builder.fsub(values, shift))
        )
        return context.make_tuple(builder, signature.return_type, [largest, total])

    return types.UniTuple(types.float32, 2)(logits, types.int64, types.int64, types.float32), emit
