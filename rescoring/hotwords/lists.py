"""Hot words in n-best lists: a feature that counts them, and new hypotheses for their near misses."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cslm.errors import InputError
from rescoring.hotwords.matching import HotWords
from rescoring.hotwords.near_misses import NearMiss, finder_of
from rescoring.hotwords.odds import share_of_bonus
from rescoring.hotwords.rewriting import Replacement, replacements, rewritten
from rescoring.hotwords.units import Keys, Writing, keys_of
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import Edit, Proposal, with_proposals

HOT_WORDS = "HotWords0"  # the summed weights of the hot words that the decoder wrote
NEAR_MISSES = "NearMisses0"  # how many more were put in the place of near misses
NEAR_MISS_ODDS = "NearMissOdds0"  # and the summed log odds of those
SOURCE = "hot word"

_VOTERS = 10  # of the decoder's best hypotheses; their disagreement shows where it was unsure
_PARENTS = 3  # of the best hypotheses are rewritten, and as many of those with the most hot words
_LEAST_LOG_ODDS = -1.0  # tuning may accept such long shots; longer ones only trade errors for errors
_MOST_STEPS = 3


class _Hypothesis(NamedTuple):
    row: int
    text: str
    keys: Keys
    weight: float  # its value of `HOT_WORDS`
    is_listed: bool


@dataclass(frozen=True)
class HotWordProposer:
    """A `Proposer`. A list whose id is not in `by_id` has no hot words."""

    by_id: Mapping[str, HotWords]

    def __call__(self, nbest: NBest) -> NBest:
        return with_proposals(*self.features_and_proposals(nbest, nbest.totals))

    def features_and_proposals(self, nbest: NBest, scores: np.ndarray) -> tuple[NBest, list[Proposal]]:
        """The lists with the three features, and what to add to them. The `scores` rank each list."""
        if HOT_WORDS in nbest.names:
            raise InputError(
                f"the list has {HOT_WORDS} already; leave hotwords= out, or give the decoder's list"
            )
        weights, is_listed = np.zeros(len(nbest)), ~nbest.is_proposed
        proposals: list[Proposal] = []
        for name, start, stop in zip(nbest.ids, nbest.offsets, nbest.offsets[1:], strict=False):
            if hotwords := self.by_id.get(name):
                rows = start + np.argsort(-scores[start:stop], kind="stable")
                ranked = list(_hypotheses(nbest, rows, is_listed, hotwords))
                weights[rows] = [each.weight for each in ranked]
                proposals += _proposals(ranked, hotwords)
        zeros = np.zeros(len(nbest))
        return nbest.with_features({HOT_WORDS: weights, NEAR_MISSES: zeros, NEAR_MISS_ODDS: zeros}), proposals


def _hypotheses(
    nbest: NBest, rows: np.ndarray, is_listed: np.ndarray, hotwords: HotWords
) -> Iterator[_Hypothesis]:
    share = share_of_bonus(len(hotwords.by_keys))
    for row, text in zip(rows.tolist(), nbest.texts.take(rows), strict=True):
        keys = keys_of(text)
        yield _Hypothesis(row, text, keys, share * hotwords.score(keys), is_listed[row])


def _proposals(ranked: list[_Hypothesis], hotwords: HotWords) -> Iterator[Proposal]:
    """For one list, whose hypotheses are `ranked` from the best."""
    voters = [each for each in ranked if each.is_listed][:_VOTERS]
    parents = dict.fromkeys(ranked[:_PARENTS] + sorted(ranked, key=lambda each: -each.weight)[:_PARENTS])
    others = [each.keys for each in parents if each not in voters]
    misses: dict[str, list[NearMiss]] = {}
    for miss in finder_of(hotwords).near_misses([each.keys for each in voters], others):
        if miss.log_odds > _LEAST_LOG_ODDS:
            misses.setdefault(miss.heard[0], []).append(miss)
    if not misses:
        return
    writing = Writing.of([each.text for each in voters])
    for row, text, keys, *_ in parents:
        for chosen in _steps(replacements(text, keys, misses, hotwords, writing)):
            edits = tuple(Edit(text[each.start : each.end], each.written, SOURCE) for each in sorted(chosen))
            features = {NEAR_MISSES: len(chosen), NEAR_MISS_ODDS: sum(each.log_odds for each in chosen)}
            yield Proposal(row, rewritten(text, chosen), edits, features)


def _steps(ranked: list[Replacement]) -> list[list[Replacement]]:
    """All the replacements that are likelier than not, and a few more or fewer, for the weights to judge."""
    likely = sum(each.log_odds > 0 for each in ranked)
    fewest, most = max(likely - _MOST_STEPS, 1), min(likely + _MOST_STEPS, len(ranked))
    return [ranked[:count] for count in range(fewest, most + 1)]
