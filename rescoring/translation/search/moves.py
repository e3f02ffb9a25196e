"""Which span may be translated next, and the most promising arcs into a stack.

A stack pulls its arcs from all earlier ones at once. Its threshold is therefore high early on, and most
arcs are dropped before, or part of the way through, their language model scores.
"""

from typing import NamedTuple

import numpy as np
from numba import int32

from cslm.arrays.jit import helper, kernel, lean_kernel
from cslm.backoff.trie import Trie, advance
from cslm.text.vocabulary import END
from rescoring.translation.limits import LONGEST_JUMP, UNLIMITED
from rescoring.translation.phrases.extraction import DISCONTINUOUS, MONOTONE, SWAP
from rescoring.translation.search.models import Phrases
from rescoring.translation.search.space import SearchSpace

# The fields of a node's place. One that cannot matter stays 0, so that more nodes recombine.
# GAP is the first untranslated column, and BEYOND has a bit for each translated one from there on. The last
# option covered LAST_START to LAST_END, and FORWARD is its forward class. JUMPS counts the jumps so far.
SENTENCE, GAP, BEYOND, LAST_START, LAST_END, FORWARD, JUMPS = PLACE = range(7)


class Nodes(NamedTuple):
    """The hypotheses in all the stacks so far."""

    stacks: np.ndarray  # [columns covered, sentences + 1]: where each sentence's nodes start, best first
    places: np.ndarray  # int64 [nodes, PLACE]
    scores: np.ndarray


class GuideTable(NamedTuple):
    """A back-off model that kernels call while they choose arcs."""

    trie: Trie
    weight: float
    states: np.ndarray  # [nodes, 1]
    targets: Phrases  # of the options, in its ids


_Guides = tuple[GuideTable, ...] | None  # None where there are none, as numba cannot loop over ()


class Heap(NamedTuple):
    """The best arcs so far, with the worst on top.

    An arc's priority is its score plus its future cost estimate. That of an unused slot is -inf.
    """

    priorities: np.ndarray
    tails: np.ndarray
    options: np.ndarray


class _Step(NamedTuple):
    """The state of filling one sentence's next stack."""

    heap: Heap
    is_last: bool
    can_stop_early: bool  # whether no table has a negative weight, so that a priority can only fall


class _Move(NamedTuple):
    """What translating one span does to a node's place and score."""

    gap: int
    beyond: int
    jumps: int
    orientation: int
    gain: float  # of distortion, and of the last option's forward orientation
    future: float  # -inf if the limits leave no way to finish


@helper
def _is_open(space: SearchSpace, place: np.ndarray, start: int, end: int) -> bool:
    """Whether the span is untranslated, and within the distortion limit."""
    taken = place[BEYOND] >> (start - place[GAP]) & (1 << min(end - start, LONGEST_JUMP)) - 1
    return not taken and abs(start - place[LAST_END]) <= space.rules.distortion_limit


@helper
def _future_and_jumps(
    space: SearchSpace, sentence: int, gap: int, beyond: int, end: int
) -> tuple[float, int]:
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
def _move(space: SearchSpace, place: np.ndarray, start: int, end: int) -> _Move:
    gap, beyond, rules = place[GAP], place[BEYOND], space.rules
    if start > gap:
        beyond |= (1 << end - start) - 1 << start - gap
    else:
        gap, beyond = end, beyond >> min(end - start, LONGEST_JUMP)
        while beyond & 1:
            gap, beyond = gap + 1, beyond >> 1
    future, jumps_to_come = _future_and_jumps(space, place[SENTENCE], gap, beyond, end)
    jumps = 0
    if rules.jump_limit != UNLIMITED:
        jumps = place[JUMPS] + (start != place[LAST_END])
        future = future if jumps + jumps_to_come <= rules.jump_limit else -np.inf
    orientation = (
        MONOTONE if start == place[LAST_END] else SWAP if end == place[LAST_START] else DISCONTINUOUS
    )
    distortion = rules.distortion_weight * abs(start - place[LAST_END])
    gain = space.forward_gains[place[FORWARD], orientation] - distortion
    return _Move(gap, beyond, jumps, orientation, gain, future)


@helper
def _replace_top(heap: Heap, priority: float, tail: int, option: int) -> None:
    slot, size = 0, len(heap.priorities)
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size and heap.priorities[child + 1] < heap.priorities[child]:
            child += 1
        if heap.priorities[child] >= priority:
            break
        heap.priorities[slot], heap.tails[slot] = heap.priorities[child], heap.tails[child]
        heap.options[slot], slot = heap.options[child], child
    heap.priorities[slot], heap.tails[slot], heap.options[slot] = priority, tail, option


@helper
def _with_guide_scores(
    tables: _Guides, tail: int, option: int, is_last: bool, priority: float, floor: float
) -> float:
    """The priority with the tables' scores, or any value up to `floor` once it has fallen that far."""
    if tables is not None:
        for table in tables:
            state, end = table.states[tail, 0], table.targets.offsets[option + 1]
            for place in range(table.targets.offsets[option], end + is_last):
                if priority <= floor:
                    return priority
                word = table.targets.tokens[place] if place < end else int32(END)
                log_prob, state = advance(table.trie, state, word)
                priority += table.weight * log_prob
    return priority


@helper
def _offer_arcs(
    space: SearchSpace, nodes: Nodes, tables: _Guides, tail: int, width: int, step: _Step
) -> None:
    """Offer the heap each option of `width` columns that may follow the node `tail`."""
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
                priority = base + space.gains[option, move.orientation] + space.guesses[option]
                floor = heap.priorities[0] if step.can_stop_early else -np.inf
                priority = _with_guide_scores(tables, tail, option, step.is_last, priority, floor)
                if priority > heap.priorities[0]:
                    _replace_top(heap, priority, tail, option)


@lean_kernel
def fill_heaps(
    space: SearchSpace, nodes: Nodes, tables: _Guides, covered: int, heaps: Heap, can_stop_early: bool
) -> None:
    """Each sentence's row of `heaps` gets the best arcs after which so many columns are covered."""
    for sentence in range(len(space.columns) - 1):
        length = space.columns[sentence + 1] - space.columns[sentence]
        heap = Heap(heaps.priorities[sentence], heaps.tails[sentence], heaps.options[sentence])
        step = _Step(heap, covered == length, can_stop_early)
        for width in range(1, min(covered + 1, space.spans.shape[1]) if covered <= length else 0):
            stack = nodes.stacks[covered - width]
            for tail in range(stack[sentence], stack[sentence + 1]):
                _offer_arcs(space, nodes, tables, tail, width, step)


@kernel
def advance_places(
    space: SearchSpace, places: np.ndarray, options: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Overwrite each of the `places` with the place after its option.

    Returns:
        Each arc's weighted features apart from the language models, and its future cost estimate.
    """
    gains, futures = np.empty(len(options)), np.empty(len(options))
    for arc, option in enumerate(options):
        place, start, end = places[arc], space.starts[option], space.ends[option]
        move = _move(space, place, start, end)
        gains[arc], futures[arc] = move.gain + space.gains[option, move.orientation], move.future
        place[GAP], place[BEYOND], place[JUMPS], place[LAST_END] = move.gap, move.beyond, move.jumps, end
        place[LAST_START], place[FORWARD] = (
            start * space.rules.has_orientations,
            space.forward_classes[option],
        )
    return gains, futures
