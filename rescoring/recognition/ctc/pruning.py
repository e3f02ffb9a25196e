"""From a frame's candidates to the prefixes that are kept.

The best are kept, up to the beam's size. Until there are that many, nothing at all is dropped, so a wide
beam is exact. From then on, the gap to the last one that is kept tells which candidates are worth making.

In a long recording, the best are all one text with some old doubts settled in different ways. No later word
can tell those apart, and they would crowd out the real rivals. So as many again are kept of the leaders: the
prefixes that are the best of all with the same future.
"""

import numpy as np

from cslm.arrays.jit import helper
from cslm.arrays.thresholds import count_at_least
from rescoring.recognition.ctc.beam import Beam
from rescoring.recognition.ctc.elementary import rough_log
from rescoring.recognition.ctc.expansion import score_of
from rescoring.recognition.ctc.hashing import FREE, mixed, slot_of
from rescoring.recognition.ctc.ngrams import NGramMemo
from rescoring.recognition.ctc.records import copy_record

_MARGIN = 10.0  # in nats; a leader that is no further behind may still win
_SLACK = 1.0  # the nats by which the width exceeds the gap, and can grow in one frame
# Trying each label that the width allows would double the time. So the last of the width is left to texts
# with several likelier changes. The least reach grows with the log of the beam's size, and is 8 nats for 20.
_LEFT_TO_SUMS, _LEAST_REACH = 12.0, 5.0
_MOST_HALVINGS = 60
_MOST_DRIFT = 1e6


@helper
def prune(beam: Beam, memo: NGramMemo) -> None:
    progress = beam.progress[0]
    candidates, scores = beam.candidates[: progress.candidates], beam.scores[: progress.candidates]
    first, best = 0, -np.inf
    for number in range(len(candidates)):
        candidate = candidates[number]
        scores[number] = candidate.score = score_of(candidate)
        beam.slots[candidate.slot], beam.is_kept[number] = FREE, False
        if scores[number] > best:
            first, best = number, scores[number]
    gap = best - _mark_best(scores, beam.size, beam.is_kept)
    if gap < _MARGIN:
        _strike_followers(beam, memo, best - _MARGIN)
        _mark_best(scores, beam.size, beam.is_kept)
    progress.width = max(min(gap, progress.width) + _SLACK, _MARGIN)
    progress.reach = max(progress.width - _LEFT_TO_SUMS, _LEAST_REACH + rough_log(beam.size))
    _keep_marked(beam, first)


@helper
def _mark_best(scores: np.ndarray, count: int, is_kept: np.ndarray) -> float:
    """Mark the `count` highest scores but for -inf, and return a bound below them: -inf if they are fewer."""
    low, high, possible = np.inf, -np.inf, 0
    for score in scores:
        if score > -np.inf:
            low, high, possible = min(low, score), max(high, score + 1), possible + 1
    if possible > count:
        low, high = _bisected(scores, count, low, high)
    ties = count - count_at_least(scores, high)  # how many more may be taken from between the two
    for number in range(len(scores)):
        is_tied = (low <= scores[number]) & (scores[number] < high)
        is_kept[number] |= (scores[number] >= high) | (is_tied & (ties > 0))
        ties -= is_tied
    return low if possible >= count else -np.inf


@helper
def _bisected(scores: np.ndarray, count: int, low: float, high: float) -> tuple[float, float]:
    """Bounds with at least `count` scores from the lower on, and at most so many from the higher on.

    They meet unless scores are tied. On so few scores, this is quicker than partitioning them.
    """
    for _ in range(_MOST_HALVINGS):
        middle = (low + high) / 2
        above = count_at_least(scores, middle)
        if above == count:
            return middle, middle
        low, high = (middle, high) if above > count else (low, middle)
    return low, high


@helper
def _strike_followers(beam: Beam, memo: NGramMemo, least: float) -> None:
    """Set the score to -inf for all candidates but the leaders that reach `least`."""
    candidates, scores = beam.candidates[: beam.progress[0].candidates], beam.scores
    for number in range(len(candidates)):
        candidate, struck = candidates[number], number
        if scores[number] >= least:
            future = mixed(mixed(memo.ngrams[candidate.ngram].context, 0), candidate.lexicon_node)
            candidate.key = mixed(mixed(future, candidate.hot_node), candidate.label)
            candidate.slot = slot_of(beam.slots, candidates, candidate.key)
            rival = beam.slots[candidate.slot]
            if rival == FREE or scores[number] > scores[rival]:
                beam.slots[candidate.slot], struck = number, rival
        if struck != FREE:
            scores[struck] = -np.inf
    for number in range(len(candidates)):
        beam.slots[candidates[number].slot] = FREE


@helper
def _keep_marked(beam: Beam, first: int) -> None:
    """Make the marked candidates the prefixes, with the best `first`."""
    progress = beam.progress[0]
    copy_record(beam.candidates[first], beam.prefixes[0])
    beam.is_kept[first], count = False, 1
    for number in range(progress.candidates):
        if beam.is_kept[number]:
            copy_record(beam.candidates[number], beam.prefixes[np.uint32(count)])
            count += 1
    progress.prefixes, progress.candidates = count, 0


@helper
def rescale(beam: Beam) -> None:
    """Bring the likeliest prefix's probability back to 1, once it has drifted far."""
    progress, scale = beam.progress[0], 0.0
    for number in range(progress.prefixes):
        scale = max(scale, beam.prefixes[number].ending_in_blank + beam.prefixes[number].ending_in_label)
    if not 1 / _MOST_DRIFT < scale < _MOST_DRIFT:
        progress.log_scale += np.log(scale)
        for number in range(progress.prefixes):
            prefix = beam.prefixes[number]
            prefix.ending_in_blank /= scale
            prefix.ending_in_label /= scale
            prefix.score = score_of(prefix)
