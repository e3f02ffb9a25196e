"""Which span may be translated next, and the most promising arcs into a stack.

A stack pulls its arcs from all earlier ones at once. Its threshold is therefore high early on, and most
arcs are dropped before, or part of the way through, their language model scores.
"""

from typing import NamedTuple

import numpy as np
from numba import int32

from cslm.arrays.jit import helper, kernel, lean_kernel
from cslm.backoff.trie import Trie, advance
from cslm.text.vocabulary import END as END_WORD
from rescoring.translation.limits import FARTHEST, UNLIMITED
from rescoring.translation.phrases.extraction import DISCONTINUOUS, MONOTONE, SWAP
from rescoring.translation.search.space import Space

# A node's place: its first untranslated column, a bit for each translated one from there on, its last
# option's span and forward class, and its jumps. What cannot matter stays 0, so that more nodes recombine.
SENTENCE, GAP, BEYOND, START, END, FORWARD, JUMPS = PLACE = range(7)


class Nodes(NamedTuple):
    stacks: np.ndarray  # [columns covered, sentences + 1]: where each sentence's nodes start, best first
    places: np.ndarray  # int64 [nodes, PLACE]
    scores: np.ndarray


class Table(NamedTuple):
    """A back-off model that kernels call."""

    trie: Trie
    weight: float
    states: np.ndarray  # [nodes, 1]
    tokens: np.ndarray  # of the options' targets, in its ids
    offsets: np.ndarray


class Heap(NamedTuple):
    """The best arcs so far, with the least promising on top. An unused slot promises -inf."""

    promises: np.ndarray
    tails: np.ndarray
    options: np.ndarray


class _Step(NamedTuple):
    """Filling one sentence's next stack."""

    heap: Heap
    is_last: bool
    only_falls: bool  # whether no table can raise a promise


class _Move(NamedTuple):
    gap: int
    beyond: int
    jumps: int
    orientation: int
    gain: float  # of distortion, and of the last option's forward orientation
    future: float  # -inf if the limits leave no way to finish


@helper
def _is_open(space: Space, place: np.ndarray, start: int, end: int) -> bool:
    taken = place[BEYOND] >> (start - place[GAP]) & (1 << min(end - start, FARTHEST)) - 1
    return not taken and abs(start - place[END]) <= space.rules.distortion_limit


@helper
def _rest(space: Space, sentence: int, gap: int, beyond: int, end: int) -> tuple[float, int]:
    """The estimate for the untranslated runs of columns, and the fewest jumps that visit them all."""
    first, length = space.columns[sentence], space.columns[sentence + 1] - space.columns[sentence]
    future, jumps, start = 0.0, 0, gap
    while start < length:
        stop = start if beyond else length
        while beyond and not beyond & 1:
            stop, beyond = stop + 1, beyond >> 1
        future += space.futures[first + start, stop]
        jumps += not (start == end and (start == gap or stop - gap <= space.rules.distortion_limit))
        start = stop
        while beyond & 1:
            start, beyond = start + 1, beyond >> 1
    return future, jumps


@helper
def _move(space: Space, place: np.ndarray, start: int, end: int) -> _Move:
    gap, beyond, rules = place[GAP], place[BEYOND], space.rules
    if start > gap:
        beyond |= (1 << end - start) - 1 << start - gap
    else:
        gap, beyond = end, beyond >> min(end - start, FARTHEST)
        while beyond & 1:
            gap, beyond = gap + 1, beyond >> 1
    future, jumps_to_come = _rest(space, place[SENTENCE], gap, beyond, end)
    jumps = 0
    if rules.jump_limit != UNLIMITED:
        jumps = place[JUMPS] + (start != place[END])
        future = future if jumps + jumps_to_come <= rules.jump_limit else -np.inf
    orientation = MONOTONE if start == place[END] else SWAP if end == place[START] else DISCONTINUOUS
    gain = space.forward_gains[place[FORWARD], orientation] - rules.distortion_weight * abs(
        start - place[END]
    )
    return _Move(gap, beyond, jumps, orientation, gain, future)


@helper
def _replace_top(heap: Heap, promise: float, tail: int, option: int) -> None:
    slot, size = 0, len(heap.promises)
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size and heap.promises[child + 1] < heap.promises[child]:
            child += 1
        if heap.promises[child] >= promise:
            break
        heap.promises[slot], heap.tails[slot] = heap.promises[child], heap.tails[child]
        heap.options[slot], slot = heap.options[child], child
    heap.promises[slot], heap.tails[slot], heap.options[slot] = promise, tail, option


@helper
def _with_tables(
    tables: tuple[Table, ...] | None, tail: int, option: int, is_last: bool, promise: float, floor: float
) -> float:
    """The promise with the tables' scores, or any value up to `floor` once it has fallen that far."""
    if tables is not None:
        for table in tables:
            state, end = table.states[tail, 0], table.offsets[option + 1]
            for place in range(table.offsets[option], end + is_last):
                if promise <= floor:
                    return promise
                word = table.tokens[place] if place < end else int32(END_WORD)
                log_prob, state = advance(table.trie, state, word)
                promise += table.weight * log_prob
    return promise


@helper
def _offer_arcs(
    space: Space, nodes: Nodes, tables: tuple[Table, ...] | None, tail: int, width: int, step: _Step
) -> None:
    place, heap = nodes.places[tail], step.heap
    first, gap = space.columns[place[SENTENCE]], place[GAP]
    length = space.columns[place[SENTENCE] + 1] - first
    # As in Moses, a phrase past the gap must end near enough to jump back.
    for start in range(gap, min(gap + max(space.rules.distortion_limit - width, 0), length - width) + 1):
        options = range(space.spans[first + start, width - 1], space.spans[first + start, width])
        if len(options) and _is_open(space, place, start, start + width):
            move = _move(space, place, start, start + width)
            base = nodes.scores[tail] + move.gain + move.future
            for option in options:
                promise = base + space.gains[option, move.orientation] + space.guesses[option]
                floor = heap.promises[0] if step.only_falls else -np.inf
                promise = _with_tables(tables, tail, option, step.is_last, promise, floor)
                if promise > heap.promises[0]:
                    _replace_top(heap, promise, tail, option)


@lean_kernel
def fill_heaps(
    space: Space, nodes: Nodes, tables: tuple[Table, ...] | None, covered: int, heaps: Heap, only_falls: bool
) -> None:
    """Each sentence's row of `heaps` gets the best arcs after which so many columns are covered."""
    for sentence in range(len(space.columns) - 1):
        length = space.columns[sentence + 1] - space.columns[sentence]
        heap = Heap(heaps.promises[sentence], heaps.tails[sentence], heaps.options[sentence])
        step = _Step(heap, covered == length, only_falls)
        for width in range(1, min(covered + 1, space.spans.shape[1]) if covered <= length else 0):
            stack = nodes.stacks[covered - width]
            for tail in range(stack[sentence], stack[sentence + 1]):
                _offer_arcs(space, nodes, tables, tail, width, step)


@kernel
def moved(space: Space, places: np.ndarray, options: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Change each place to that after its option. Returns their gains but for the models, and futures."""
    gains, futures = np.empty(len(options)), np.empty(len(options))
    for arc, option in enumerate(options):
        place, start, end = places[arc], space.starts[option], space.ends[option]
        move = _move(space, place, start, end)
        gains[arc], futures[arc] = move.gain + space.gains[option, move.orientation], move.future
        place[GAP], place[BEYOND], place[JUMPS], place[END] = move.gap, move.beyond, move.jumps, end
        place[START], place[FORWARD] = start * space.rules.has_orientations, space.forward_classes[option]
    return gains, futures
