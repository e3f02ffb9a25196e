"""Where along a line in weight space each sentence's best hypothesis changes (Och, 2003).

At step t a hypothesis scores `score + t * slope`, and the winners form the upper envelope of these lines.
Nothing is sorted. Seen as points (slope, score), the winners lie on the upper convex hull, so all that are
under the two chords from the highest point to the outermost ones can be dropped. Few are left, and the
envelope is walked among those. The cost is one vectorised pass over the list, and another to find those three
points, unless an earlier search has left them.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.instructions import CACHE_LINE, lowest_bit, prefetch
from cslm.arrays.jit import helper, lean_kernel

_SLACK = 1e-9  # lowers the chords, so that rounding cannot drop a point that lies on one
_FAR = 64.0  # a step; scores and slopes are of about one size
_LINE_NUMBER, _MAGNITUDE = (1 << 20) - 1, (1 << 63) - 1  # masks of bits
_FEW_LINES = 12  # so few are walked at once, since dropping some would cost more
_UNKNOWN = -1
_BITS = 64
_ONE = np.uint64(1)


class Lines(NamedTuple):
    """At step t, hypothesis i scores `scores[i] + t * slopes[i]`."""

    scores: np.ndarray
    slopes: np.ndarray


class Changes(NamedTuple):
    """From `steps[i]` on, row `winners[i]` is chosen in place of row `losers[i]`."""

    steps: np.ndarray
    losers: np.ndarray
    winners: np.ndarray


class Corners(NamedTuple):
    """For each sentence, the lines that last won far to the left, at zero and far to the right.

    A search reads them, and leaves its own. They change only its speed. A left one of -1 means none yet.
    """

    lefts: np.ndarray
    tops: np.ndarray
    rights: np.ndarray

    @classmethod
    def unknown(cls, sentences: int) -> "Corners":
        return cls(*np.full((3, sentences), _UNKNOWN, np.int32))

    def for_other_direction(self) -> "Corners":
        """Corners that share only the tops with these, as searches from one point do."""
        return self.unknown(len(self.tops))._replace(tops=self.tops)


class _Contenders(NamedTuple):
    """One sentence's lines that may be on its envelope, side by side. The arrays are reused."""

    scores: np.ndarray
    slopes: np.ndarray
    lines: np.ndarray  # their numbers within the sentence


def envelopes(lines: Lines, offsets: np.ndarray, corners: Corners) -> tuple[np.ndarray, Changes]:
    """Each sentence's winner at minus infinity, and all later changes. `offsets` bound the sentences."""
    rows = len(lines.scores)  # room for the worst case; pages that are not touched cost nothing
    changes = Changes(np.empty(rows), np.empty(rows, np.int64), np.empty(rows, np.int64))
    longest = np.diff(offsets).max()
    contenders = _Contenders(np.empty(longest), np.empty(longest), np.empty(longest, np.int64))
    count = _find_changes(lines, offsets, corners, changes, contenders)
    return offsets[:-1] + corners.lefts, Changes(*(array[:count] for array in changes))


@helper
def _key(value: float, line: int) -> int:
    """An integer that sorts about as the value does, and ends in the line's number."""
    bits = int(np.float64(value).view(np.int64))
    return (bits ^ (bits >> 63 & _MAGNITUDE)) & ~_LINE_NUMBER | line


@helper
def _corners(scores: np.ndarray, slopes: np.ndarray) -> tuple[int, int, int]:
    """Lines that about win far to the left, at zero and far to the right. Integer maxima are vectorised."""
    left = top = right = _key(-np.inf, 0)
    for line in range(min(len(scores), _LINE_NUMBER)):
        left = max(left, _key(scores[line] - _FAR * slopes[line], line))
        top = max(top, _key(scores[line], line))
        right = max(right, _key(scores[line] + _FAR * slopes[line], line))
    return left & _LINE_NUMBER, top & _LINE_NUMBER, right & _LINE_NUMBER


@helper
def _chord_gradient(scores: np.ndarray, slopes: np.ndarray, top: int, corner: int) -> float:
    rise, run = scores[corner] - scores[top], slopes[corner] - slopes[top]
    return (rise - _SLACK * abs(rise)) / run if run else 0.0


@helper
def _put(contenders: _Contenders, place: int | np.uint64, score: float, slope: float, line: int) -> None:
    contenders.scores[place], contenders.slopes[place], contenders.lines[place] = score, slope, line


@helper
def _keep_all(scores: np.ndarray, slopes: np.ndarray, contenders: _Contenders) -> int:
    for line in range(len(scores)):
        _put(contenders, line, scores[line], slopes[line], line)
    return len(scores)


@helper
def _keep_contenders(
    scores: np.ndarray, slopes: np.ndarray, corners: tuple[int, int, int], contenders: _Contenders
) -> int:
    """List the lines that may be on the envelope, and count them. Poorer corners would only leave more."""
    left, top, right = corners
    if left == _UNKNOWN:
        left, top, right = _corners(scores, slopes)
    rising, falling = _chord_gradient(scores, slopes, top, left), _chord_gradient(scores, slopes, top, right)
    top_score, top_slope, least, greatest = scores[top], slopes[top], slopes[left], slopes[right]
    count = np.uint64(0)  # unsigned, which saves numba's test for a negative index
    for first in range(0, len(scores), _BITS):
        own_scores, own_slopes = scores[first : first + _BITS], slopes[first : first + _BITS]
        for ahead in range(len(scores), len(scores) + _BITS, CACHE_LINE):  # the next sentence's lines
            prefetch(own_scores, ahead)
            prefetch(own_slopes, ahead)
        marks = np.uint64(0)  # a bit for each line
        for line in range(len(own_scores)):
            rise, run = own_scores[line] - top_score, own_slopes[line] - top_slope
            is_outside = (own_slopes[line] < least) | (own_slopes[line] > greatest)
            is_kept = is_outside | (rise >= rising * run) | (rise >= falling * run)
            marks |= np.uint64(is_kept) << np.uint64(line)
        while marks:
            marked = lowest_bit(marks)
            _put(contenders, count, own_scores[marked], own_slopes[marked], first + marked)
            marks &= marks - _ONE
            count += _ONE
    return int(np.int64(count))


@helper
def _first_winner(contenders: _Contenders, count: int) -> int:
    """The highest line at minus infinity; of equal lines, the earliest."""
    winner, score, slope = 0, contenders.scores[0], contenders.slopes[0]
    for line in range(count):
        own_score, own_slope = contenders.scores[line], contenders.slopes[line]
        if (own_slope < slope) | ((own_slope == slope) & (own_score > score)):
            winner, score, slope = line, own_score, own_slope
    return winner


@helper
def _keep_steeper(contenders: _Contenders, count: int, slope: float) -> int:
    """Drop the lines that can overtake none with this slope, and count the others."""
    kept = np.uint64(0)
    for line in range(count):
        own_slope = contenders.slopes[line]
        _put(contenders, kept, contenders.scores[line], own_slope, contenders.lines[line])
        kept += np.uint64(own_slope > slope)
    return int(np.int64(kept))


@helper
def _overtaker(contenders: _Contenders, count: int, score: float, slope: float) -> tuple[int, float]:
    """Which of these steeper lines first overtakes the one with this score and slope, and at what step."""
    overtaker, earliest, steepest = 0, np.inf, slope
    for line in range(count):
        own_slope = contenders.slopes[line]
        step = (score - contenders.scores[line]) / (own_slope - slope)
        if (step < earliest) | ((step == earliest) & (own_slope > steepest)):
            overtaker, earliest, steepest = line, step, own_slope
    return overtaker, earliest


@lean_kernel
def _find_changes(
    lines: Lines, offsets: np.ndarray, corners: Corners, changes: Changes, contenders: _Contenders
) -> int:
    count = 0
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        scores, slopes = lines.scores[start:end], lines.slopes[start:end]
        if end - start <= _FEW_LINES:
            remaining = _keep_all(scores, slopes, contenders)
        else:
            known = corners.lefts[sentence], corners.tops[sentence], corners.rights[sentence]
            remaining = _keep_contenders(scores, slopes, known, contenders)
        winner, latest = _first_winner(contenders, remaining), -np.inf
        corners.lefts[sentence] = top = contenders.lines[winner]
        while True:
            score, slope, line = (
                contenders.scores[winner],
                contenders.slopes[winner],
                contenders.lines[winner],
            )
            top = line if latest <= 0 else top
            remaining = _keep_steeper(contenders, remaining, slope)
            winner, step = _overtaker(contenders, remaining, score, slope)
            if step == np.inf:
                break
            latest = max(latest, step)  # rounding must not put a sentence's changes out of order
            changes.steps[count] = latest
            changes.losers[count], changes.winners[count] = start + line, start + contenders.lines[winner]
            count += 1
        corners.tops[sentence], corners.rights[sentence] = top, line
    return count
