"""From judged changes to hypotheses: a value for those that a list has, and the best new combinations.

An added hypothesis has the first-pass score of the worst hypothesis that it borrows from.
"""

import math
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from rescoring.corrections.evidence import size_of
from rescoring.corrections.hypotheses import Hypothesis
from rescoring.corrections.words import Change, Spelling
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import Edit, Proposal, with_proposals

# Against the first choice: the errors that a hypothesis is expected to save, and the log odds of that.
GAIN, ODDS, ADDED = "CorrectionGain0", "CorrectionOdds0", "Corrected0"
LABELS = (GAIN, ODDS, ADDED)

_MOST_CHANGES, _MOST_ADDED = 24, 12
_MARGIN = 4.0  # of log odds, below the best combination


class Judgement(NamedTuple):
    """How likely one change is to be right, and where it came from."""

    log_odds: float
    source: str
    donor: int  # the best row that has its words, or else the first choice's


def with_combinations(
    nbest: NBest,
    judged: Iterable[tuple[Sequence[Hypothesis], Mapping[Change, Judgement]]],
    spelling: Spelling,
    usual_forms: dict[str, str],
    adds: bool = True,
) -> NBest:
    """The lists with their best combinations of changes, and with the features `LABELS`.

    Args:
        nbest: The lists.
        judged: For each, its top, and the judgement of each change to its first choice.
        spelling: How those were split into words.
        usual_forms: How to write a word that the list itself does not show.
        adds: If false, the lists gain only the features.
    """
    values, proposals = np.zeros((len(nbest), 2)), []
    for number, (top, judgements) in enumerate(judged):
        first = top[0].words
        worth = {
            change: _worth(size_of(first, change), judgement.log_odds)
            for change, judgement in judgements.items()
        }
        own = [_summed(worth, _changes_of(each)) for each in top]
        values[nbest.offsets[number] : nbest.offsets[number + 1]] = np.mean(own[1:] or own, axis=0)
        for hypothesis, value in zip(top, own, strict=True):
            values[hypothesis.rows] = value
        known, forms = {each.words for each in top}, None
        for changes in best_combinations({change: odds for change, (_, odds) in worth.items() if adds}):
            if (words := applied(first, changes)) not in known:
                known.add(words)
                if forms is None:
                    own_forms = spelling.forms([each.text for each in top])
                    forms = ChainMap(own_forms, {} if top[0].text.islower() else usual_forms)
                edits = tuple(
                    Edit(
                        spelling.joined(first[each.start : each.stop]),
                        spelling.joined(each.written),
                        judgements[each].source,
                    )
                    for each in changes
                )
                parent = min((judgements[each].donor for each in changes), key=nbest.totals.__getitem__)
                features = dict(zip(LABELS, (*_summed(worth, changes), 1.0), strict=True))
                proposals.append(
                    Proposal(parent, spelling.changed(top[0].text, changes, forms), edits, features)
                )
    columns = dict(zip(LABELS, (*values.T, np.zeros(len(nbest))), strict=True))
    return with_proposals(nbest.with_features(columns), proposals)


def _worth(size: int, log_odds: float) -> tuple[float, float]:
    """A change's part of `GAIN` and of `ODDS`. With the chance p that it is right, the tanh is 2p - 1."""
    return size * math.tanh(log_odds / 2), size * log_odds


def _summed(worth: Mapping[Change, tuple[float, float]], changes: Sequence[Change]) -> tuple[float, float]:
    return sum(worth[each][0] for each in changes), sum(worth[each][1] for each in changes)


def _changes_of(hypothesis: Hypothesis) -> list[Change]:
    return [
        Change(start, stop, hypothesis.words[begin:end]) for start, stop, begin, end in hypothesis.differences
    ]


def applied(words: tuple[str, ...], changes: Sequence[Change]) -> tuple[str, ...]:
    """The words after the `changes`, which are in order."""
    for start, stop, written in reversed(changes):
        words = words[:start] + written + words[stop:]
    return words


def add_one_word_twice(earlier: Change, later: Change) -> bool:
    """Whether an insertion repeats what the change beside it writes, so that both mend the same gap."""
    has_insertion = earlier.start == earlier.stop or later.start == later.stop
    are_beside = earlier.stop == later.start and bool(earlier.written and later.written)
    return has_insertion and are_beside and earlier.written[-1] == later.written[0]


def best_combinations(odds: Mapping[Change, float]) -> list[tuple[Change, ...]]:
    """The sets of changes that do not overlap and have the highest summed `odds`, best first."""
    likely = sorted((change for change in odds if odds[change] > -_MARGIN), key=lambda each: -odds[each])
    # For each place in the text: the best sets whose last change ends there.
    ending_at: dict[int, list[tuple[float, tuple[Change, ...]]]] = {-1: [(0.0, ())]}

    def best_up_to(place: float, later: Change | None = None) -> list[tuple[float, tuple[Change, ...]]]:
        found = [
            (value, changes)
            for end, own in ending_at.items()
            if end <= place
            for value, changes in own
            if not (later and changes and add_one_word_twice(changes[-1], later))
        ]
        return sorted(found, key=lambda each: -each[0])[:_MOST_ADDED]

    for change in sorted(likely[:_MOST_CHANGES], key=lambda each: (each.stop, each.start)):
        # Places count gaps and words in turn, so that a gap takes one insertion.
        is_insertion = change.start == change.stop
        earlier = best_up_to(2 * change.start - is_insertion, change)
        end = 2 * change.stop - (not is_insertion)
        ending_at.setdefault(end, []).extend((value + odds[change], (*own, change)) for value, own in earlier)
    best = best_up_to(math.inf)
    return [changes for value, changes in best if value > best[0][0] - _MARGIN]
