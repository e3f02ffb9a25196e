"""Hot words in n-best lists: a feature that counts them, and new hypotheses for their near misses."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.errors import InputError
from rescoring.hotwords.matching import HotWord, HotWords
from rescoring.hotwords.near_misses import NearMiss, finder_of
from rescoring.hotwords.odds import share_of_bonus
from rescoring.hotwords.rewriting import Replacement, replacements, rewritten
from rescoring.hotwords.units import Keys, Writing, keys_of
from rescoring.nbest.lists import DECIMALS, NBest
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
        columns = {
            HOT_WORDS: weights,
            NEAR_MISSES: np.zeros(len(nbest)),
            NEAR_MISS_ODDS: np.zeros(len(nbest)),
        }
        for row, proposal in added_already(nbest, proposals).items():
            for label, value in (proposal.features or {}).items():
                columns[label][row] = round(value, DECIMALS)
        return nbest.with_features(columns), proposals


def added_already(nbest: NBest, proposals: list[Proposal]) -> dict[int, Proposal]:
    """By row, the likely proposals that corrections have made too. Such a row stands in for its proposal."""
    rows = np.flatnonzero(nbest.is_proposed)
    if not (len(rows) and proposals):
        return {}
    lists = row_numbers(nbest.offsets)
    added = {(lists[row], text): row for row, text in zip(rows.tolist(), nbest.texts.take(rows), strict=True)}
    return {
        row: each
        for each in reversed(proposals)  # of two with one text, the first counts
        if (row := added.get((lists[each.parent], each.text))) is not None
        and each.features
        and each.features[NEAR_MISS_ODDS] > 0
    }


def _hypotheses(
    nbest: NBest, rows: np.ndarray, is_listed: np.ndarray, hotwords: HotWords
) -> Iterator[_Hypothesis]:
    share = share_of_bonus(len(hotwords.by_keys))
    texts = list(nbest.texts.take(rows))
    keys = list(map(keys_of, texts))
    found = list(map(hotwords.counted, keys))
    # A correction may guess any word. If a hot word earned its bonus there, the wildest guess would win.
    heard: Counter[HotWord] = Counter()
    if not is_listed[rows].all():
        for own in compress(found, is_listed[rows]):
            heard |= Counter(own)
    for row, text, own_keys, words in zip(rows.tolist(), texts, keys, found, strict=True):
        if not is_listed[row]:
            guessed = Counter(word for word in words if word.weight > 0) - heard
            words = list((Counter(words) - guessed).elements())
        yield _Hypothesis(row, text, own_keys, share * sum(word.weight for word in words), is_listed[row])


def _proposals(ranked: list[_Hypothesis], hotwords: HotWords) -> Iterator[Proposal]:
    """For one list, whose hypotheses are `ranked` from the best."""
    voters = [each for each in ranked if each.is_listed][:_VOTERS]
    parents = dict.fromkeys(ranked[:_PARENTS] + sorted(ranked, key=lambda each: -each.weight)[:_PARENTS])
    others = [each.keys for each in parents if each.is_listed and each not in voters]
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
