"""The top of one list, as words that are aligned with those of its first choice."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from rescoring.corrections.alignment import Difference, differences, trimmed
from rescoring.corrections.words import Change, Phrase, Spelling
from rescoring.nbest.lists import NBest

_MOST_ROWS, _MOST_HYPOTHESES = 100, 12  # of a list; the second counts distinct ones


@dataclass
class Hypothesis:
    """One distinct sequence of words in a list."""

    words: Phrase
    text: str  # as its best row writes it
    rows: list[int]  # all that have these words, best first
    rank: int  # of the best of those, from 0
    total: float
    gap: float  # how far its total is below the first choice's
    differences: list[Difference]  # from the first choice
    share: float = 0.0  # of the list's rows
    weight: float = 0.0  # the same, where a row counts by its rank
    posterior: float = 0.0  # the same, where a row counts by its total

    def on_first_choice(self, first: Phrase, change: Change) -> Change | None:
        """The change to the `first` choice that gives it these words, around this `change` to them."""
        begin, end, shift, growth = change.start, change.stop, 0, 0
        for each in self.differences:
            surplus = (each.stop - each.start) - (each.end - each.begin)
            is_empty = each.begin == each.end or change.start == change.stop
            if each.begin < change.stop + is_empty and change.start < each.end + is_empty:
                begin, end, growth = min(begin, each.begin), max(end, each.end), growth + surplus
            elif each.end <= change.start:
                shift += surplus
        written = self.words[begin : change.start] + change.written + self.words[change.stop : end]
        return trimmed(first, begin + shift, end + shift + growth, written)


def tops_of(nbest: NBest, spelling: Spelling) -> Iterator[list[Hypothesis]]:
    """The best few distinct hypotheses of each list, with the first choice first."""
    for start, stop in pairwise(nbest.offsets.tolist()):
        rows = start + np.argsort(-nbest.totals[start:stop], kind="stable")[:_MOST_ROWS]
        gaps = (nbest.totals[rows[0]] - nbest.totals[rows]).tolist()
        found: dict[Phrase, Hypothesis] = {}
        for rank, (row, text, gap) in enumerate(
            zip(rows.tolist(), nbest.texts.take(rows), gaps, strict=True)
        ):
            if (words := spelling.words(text)) not in found:
                if len(found) == _MOST_HYPOTHESES:
                    break
                found[words] = Hypothesis(
                    words,
                    text,
                    [],
                    rank,
                    nbest.totals[row],
                    gap,
                    differences(next(iter(found), words), words),
                )
            hypothesis = found[words]
            hypothesis.rows.append(row)
            hypothesis.weight += 1 / (1 + rank)
            hypothesis.posterior += math.exp(-gap)
        yield _normalised(list(found.values()))


def _normalised(top: list[Hypothesis]) -> list[Hypothesis]:
    rows = sum(len(each.rows) for each in top)
    weight, posterior = sum(each.weight for each in top), sum(each.posterior for each in top)
    for each in top:
        each.share = len(each.rows) / rows
        each.weight /= weight
        each.posterior /= posterior
    return top
