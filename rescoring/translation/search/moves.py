"""Which span may be translated next, and the most promising arcs into a stack.

A stack pulls its arcs from all earlier ones at once, so its floor is high early on, and few arcs are stored.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from cslm.arrays.jit import helper, kernel, lean_kernel
from rescoring.translation.limits import LONGEST_JUMP, UNLIMITED
from rescoring.translation.phrases.extraction import DISCONTINUOUS, MONOTONE, SWAP
from rescoring.translation.search.candidates import Candidates, keep_best
from rescoring.translation.search.guides import GuideTable, SpanOptions, cached_row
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


_Guides = tuple[GuideTable, ...] | None  # None where there are none, as numba cannot loop over ()


class _Step(NamedTuple):
    """The filling of one sentence's next stack."""

    sentence: int
    covered: int  # columns, once an arc is taken
    breadth: int  # how many arcs are wanted
    start: int  # where they go among the candidates


class _Offer(NamedTuple):
    """The arcs from one node by each option of one span."""

    tail: int
    span: SpanOptions
    orientation: int
    base: float  # the part of the priority that they have in common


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
def _next_gap(column: int, beyond: int) -> tuple[int, int]:
    """The first untranslated column from `column` on, and the bits of `beyond` from there on."""
    translated = trailing_zeros(~beyond)
    return column + translated, beyond >> translated


@helper
def _future_and_jumps(
    space: SearchSpace, sentence: int, gap: int, beyond: int, end: int
) -> tuple[float, int]:
    """The estimate for the untranslated runs of columns, and the fewest jumps that visit them all."""
    first, length = space.columns[sentence], space.columns[sentence + 1] - space.columns[sentence]
    future, jumps, start = 0.0, 0, gap
    while start < length:
        stop = start + trailing_zeros(beyond) if beyond else length
        future += space.futures[first + start, stop]
        jumps += not ((start == end) & ((start == gap) | (stop - gap <= space.rules.distortion_limit)))
        start, beyond = _next_gap(stop, beyond >> min(stop - start, LONGEST_JUMP))
    return future, jumps


@helper
def _move(space: SearchSpace, place: np.ndarray, start: int, end: int) -> _Move:
    gap, beyond, rules = place[GAP], place[BEYOND], space.rules
    if start > gap:
        beyond |= (1 << end - start) - 1 << start - gap
    else:
        gap, beyond = _next_gap(end, beyond >> min(end - start, LONGEST_JUMP))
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
def _set_priorities(space: SearchSpace, tables: _Guides, offer: _Offer, priorities: np.ndarray) -> None:
    span = offer.span
    promises = space.promises[offer.orientation, span.first :]
    for number in range(span.size):
        priorities[number] = offer.base + promises[number]
    if tables is not None:
        for table in tables:
            log_probs = table.rows[cached_row(table, table.states[offer.tail, 0], span)]
            for number in range(span.size):
                priorities[number] += table.weight * log_probs[number]


@helper
def _append_above(arcs: Candidates, end: int, offer: _Offer, floor: float) -> int:
    """Keep the offer's arcs whose priorities, written at `end`, exceed the floor. Returns the new end."""
    priorities, tails, options = arcs.priorities[end:], arcs.tails[end:], arcs.options[end:]
    kept = np.uint64(0)
    for number in range(offer.span.size):
        priority = priorities[number]
        priorities[kept], tails[kept], options[kept] = priority, offer.tail, offer.span.first + number
        kept += np.uint64(priority > floor)
    return end + int(np.int64(kept))


@helper
def _choose_for_sentence(
    space: SearchSpace, nodes: Nodes, tables: _Guides, arcs: Candidates, step: _Step
) -> int:
    """Offer each option that may follow a node of an earlier stack. Returns where the best arcs end."""
    first, full = space.columns[step.sentence], step.start + step.breadth
    length, end, floor = space.columns[step.sentence + 1] - first, step.start, -np.inf
    for width in range(1, min(step.covered + 1, space.spans.shape[1])):
        stack = nodes.stacks[step.covered - width]
        # As in Moses, a phrase past the gap must end near enough to jump back.
        reach = max(space.rules.distortion_limit - width, 0)
        for tail in range(stack[step.sentence], stack[step.sentence + 1]):
            place = nodes.places[tail]
            for start in range(place[GAP], min(place[GAP] + reach, length - width) + 1):
                option, stop = space.spans[first + start, width - 1], space.spans[first + start, width]
                if option == stop or not _is_open(space, place, start, start + width):
                    continue
                move = _move(space, place, start, start + width)
                if move.future > -np.inf:
                    span = SpanOptions(option, stop - option, step.covered == length)
                    offer = _Offer(tail, span, move.orientation, nodes.scores[tail] + move.gain + move.future)
                    _set_priorities(space, tables, offer, arcs.priorities[end:])
                    end = _append_above(arcs, end, offer, floor)
                    if end >= full + step.breadth:
                        end, floor = full, keep_best(arcs, step.start, end, step.breadth)
    if end > full:
        keep_best(arcs, step.start, end, step.breadth)
    return min(end, full)


@lean_kernel
def choose_arcs(
    space: SearchSpace, nodes: Nodes, tables: _Guides, covered: int, breadth: int, arcs: Candidates
) -> int:
    """Write each sentence's `breadth` best arcs after which so many columns are covered, and count them.

    Beyond those, `arcs` needs room for another `breadth`, and for the options of one span.
    """
    end = 0
    for sentence in range(len(space.columns) - 1):
        if covered <= space.columns[sentence + 1] - space.columns[sentence]:
            end = _choose_for_sentence(space, nodes, tables, arcs, _Step(sentence, covered, breadth, end))
    return end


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
