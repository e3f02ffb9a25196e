"""Where along a line in weight space each sentence's best hypothesis changes (Och, 2003).

At step t a hypothesis scores `score + t * slope`, and the winners form the upper envelope of these lines.
Nothing is sorted. Seen as points (slope, score), the winners lie on the upper convex hull, so all that are
under the two chords from the highest point to the outermost ones can be dropped. Few are left, and the
envelope is walked among those. The cost is two passes over the list, in any direction.
"""

from typing import NamedTuple

import numpy as np

from cslm.jit import kernel

_SLACK = 1 + 1e-9  # lowers the chords, so that rounding cannot drop a point that lies on one


class Lines(NamedTuple):
    scores: np.ndarray
    slopes: np.ndarray


class Changes(NamedTuple):
    """From `steps[i]` on, row `winners[i]` is chosen in place of row `losers[i]`."""

    steps: np.ndarray
    losers: np.ndarray
    winners: np.ndarray


def envelopes(lines: Lines, offsets: np.ndarray) -> tuple[np.ndarray, Changes]:
    """Each sentence's winner at minus infinity, and all later changes, sentence by sentence."""
    rows = len(lines.scores)  # room for the worst case; pages that are not touched cost nothing
    changes = Changes(np.empty(rows), np.empty(rows, np.int64), np.empty(rows, np.int64))
    firsts = np.empty(len(offsets) - 1, np.int64)
    count = _find_changes(lines, offsets, firsts, changes, np.empty(np.diff(offsets).max(), np.int64))
    return firsts, Changes(*(array[:count] for array in changes))


@kernel
def _corners(scores: np.ndarray, slopes: np.ndarray) -> tuple[int, int, int]:
    """The lines that win at minus infinity, at zero and at infinity; of equal ones, the earliest."""
    left = top = right = 0
    least_slope, highest, greatest_slope = slopes[0], scores[0], slopes[0]
    for line in range(len(scores)):
        score, slope = scores[line], slopes[line]
        if score > highest:
            top, highest = line, score
        if slope <= least_slope and (slope < least_slope or score > scores[left]):
            left, least_slope = line, slope
        if slope >= greatest_slope and (slope > greatest_slope or score > scores[right]):
            right, greatest_slope = line, slope
    return left, top, right


@kernel
def _chord_gradient(scores: np.ndarray, slopes: np.ndarray, top: int, corner: int) -> float:
    run = slopes[corner] - slopes[top]
    return _SLACK * (scores[corner] - scores[top]) / run if run else 0.0


@kernel
def _keep_contenders(scores: np.ndarray, slopes: np.ndarray, contenders: np.ndarray) -> tuple[int, int]:
    """List the lines that may be on the envelope: its first line, and how many there are."""
    left, top, right = _corners(scores, slopes)
    rising, falling = _chord_gradient(scores, slopes, top, left), _chord_gradient(scores, slopes, top, right)
    top_score, top_slope = scores[top], slopes[top]
    count = 0
    for line in range(len(scores)):
        run = slopes[line] - top_slope
        if scores[line] - top_score >= min(rising * run, falling * run):
            contenders[count] = line
            count += 1
    return left, count


@kernel
def _overtaker(
    scores: np.ndarray, slopes: np.ndarray, winner: int, contenders: np.ndarray
) -> tuple[int, float, int]:
    """The line that first overtakes the winner, and where. Only steeper lines stay: also their number."""
    overtaker, earliest, count = winner, np.inf, 0
    for line in contenders:
        if slopes[line] > slopes[winner]:
            contenders[count] = line
            count += 1
            step = (scores[winner] - scores[line]) / (slopes[line] - slopes[winner])
            if step < earliest or (step == earliest and slopes[line] > slopes[overtaker]):
                overtaker, earliest = line, step
    return overtaker, earliest, count


@kernel
def _find_changes(
    lines: Lines, offsets: np.ndarray, firsts: np.ndarray, changes: Changes, contenders: np.ndarray
) -> int:
    count = 0
    for sentence in range(len(offsets) - 1):
        start, end = offsets[sentence], offsets[sentence + 1]
        scores, slopes = lines.scores[start:end], lines.slopes[start:end]
        winner, remaining = _keep_contenders(scores, slopes, contenders)
        firsts[sentence] = start + winner
        latest = -np.inf
        while True:
            overtaker, step, remaining = _overtaker(scores, slopes, winner, contenders[:remaining])
            if step == np.inf:
                break
            latest = max(latest, step)  # rounding must not put a sentence's changes out of order
            changes.steps[count] = latest
            changes.losers[count], changes.winners[count] = start + winner, start + overtaker
            winner = overtaker
            count += 1
    return count
