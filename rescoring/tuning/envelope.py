"""Where along a line in weight space each sentence's best hypothesis changes (Och, 2003).

At step t a hypothesis scores `score + t * slope`, and the winners form the upper envelope of these lines.
Nothing is sorted. Seen as points (slope, score), the winners lie on the upper convex hull, so all that are
under the two chords from the highest point to the outermost ones can be dropped. Few are left, and the
envelope is walked among those. The cost is two vectorised passes over the list, in any direction.
"""

from typing import NamedTuple

import numpy as np

from cslm.arrays.jit import helper, lean_kernel

_SLACK = 1e-9  # lowers the chords, so that rounding cannot drop a point that lies on one
_FAR = 64.0  # a step; scores and slopes are of about one size
_LINE_NUMBER, _MAGNITUDE = (1 << 20) - 1, (1 << 63) - 1  # masks of bits


class Lines(NamedTuple):
    """At step t, hypothesis i scores `scores[i] + t * slopes[i]`."""

    scores: np.ndarray
    slopes: np.ndarray


class Changes(NamedTuple):
    """From `steps[i]` on, row `winners[i]` is chosen in place of row `losers[i]`."""

    steps: np.ndarray
    losers: np.ndarray
    winners: np.ndarray


class _Workspace(NamedTuple):
    """Arrays that are reused for each sentence's lines."""

    contenders: np.ndarray  # the lines that may be on the envelope
    marks: np.ndarray  # uint8: whether each line is one
    eight_marks: np.ndarray  # the same bytes as uint64, since most are 0


def envelopes(lines: Lines, offsets: np.ndarray) -> tuple[np.ndarray, Changes]:
    """Each sentence's winner at minus infinity, and all later changes. `offsets` bound the sentences."""
    rows = len(lines.scores)  # room for the worst case; pages that are not touched cost nothing
    changes = Changes(np.empty(rows), np.empty(rows, np.int64), np.empty(rows, np.int64))
    firsts = np.empty(len(offsets) - 1, np.int64)
    marks = np.zeros(np.diff(offsets).max() // 8 + 1, np.uint64)
    workspace = _Workspace(np.empty(8 * len(marks), np.int64), marks.view(np.uint8), marks)
    count = _find_changes(lines, offsets, firsts, changes, workspace)
    return firsts, Changes(*(array[:count] for array in changes))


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
def _keep_contenders(scores: np.ndarray, slopes: np.ndarray, workspace: _Workspace) -> int:
    """List the lines that may be on the envelope, and count them. Poorer corners would only leave more."""
    left, top, right = _corners(scores, slopes)
    rising, falling = _chord_gradient(scores, slopes, top, left), _chord_gradient(scores, slopes, top, right)
    top_score, top_slope, least, greatest = scores[top], slopes[top], slopes[left], slopes[right]
    marks, count = workspace.marks, 0
    for line in range(len(scores)):
        rise, run = scores[line] - top_score, slopes[line] - top_slope
        is_outside = (slopes[line] < least) | (slopes[line] > greatest)
        marks[line] = is_outside | (rise >= rising * run) | (rise >= falling * run)
    for start in range(0, len(scores), 8):
        if workspace.eight_marks[start >> 3]:
            for line in range(start, min(start + 8, len(scores))):
                workspace.contenders[count] = line
                count += marks[line]
    return count


@helper
def _first_winner(scores: np.ndarray, slopes: np.ndarray, contenders: np.ndarray) -> int:
    """The highest line at minus infinity; of equal lines, the earliest."""
    winner = contenders[0]
    for line in contenders:
        if slopes[line] < slopes[winner] or (
            slopes[line] == slopes[winner] and scores[line] > scores[winner]
        ):
            winner = line
    return winner


@helper
def _overtaker(
    scores: np.ndarray, slopes: np.ndarray, winner: int, contenders: np.ndarray
) -> tuple[int, float, int]:
    """The line that first overtakes the winner, its step, and how many steeper lines stay contenders."""
    overtaker, earliest, count = winner, np.inf, 0
    for line in contenders:
        if slopes[line] > slopes[winner]:
            contenders[count] = line
            count += 1
            step = (scores[winner] - scores[line]) / (slopes[line] - slopes[winner])
            if step < earliest or (step == earliest and slopes[line] > slopes[overtaker]):
                overtaker, earliest = line, step
    return overtaker, earliest, count


@lean_kernel
def _find_changes(
    lines: Lines, offsets: np.ndarray, firsts: np.ndarray, changes: Changes, workspace: _Workspace
) -> int:
    count = 0
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        scores, slopes = lines.scores[start:end], lines.slopes[start:end]
        remaining = _keep_contenders(scores, slopes, workspace)
        winner = _first_winner(scores, slopes, workspace.contenders[:remaining])
        firsts[sentence] = start + winner
        latest = -np.inf
        while True:
            overtaker, step, remaining = _overtaker(scores, slopes, winner, workspace.contenders[:remaining])
            if step == np.inf:
                break
            latest = max(latest, step)  # rounding must not put a sentence's changes out of order
            changes.steps[count] = latest
            changes.losers[count], changes.winners[count] = start + winner, start + overtaker
            winner = overtaker
            count += 1
    return count
