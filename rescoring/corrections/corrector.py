"""Learnt corrections at work: they add hypotheses to each list, and tell how good each hypothesis looks."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rescoring.corrections.candidates import candidates
from rescoring.corrections.combining import Judgement, with_combinations
from rescoring.corrections.evidence import evidence
from rescoring.corrections.guesses import Guesser
from rescoring.corrections.hypotheses import Hypothesis, tops_of
from rescoring.corrections.judge import Judge
from rescoring.corrections.patterns import patterns_of, summed_weights
from rescoring.corrections.table import Table
from rescoring.corrections.transcripts import Transcripts
from rescoring.corrections.vetoes import Vetoes
from rescoring.corrections.words import Change, Spelling
from rescoring.nbest.lists import NBest


class ListChanges(NamedTuple):
    """The changes that one list's first choice might get, before they are judged."""

    top: Sequence[Hypothesis]
    changes: list[Change]
    sources: list[str]
    donors: list[int]
    evidence: np.ndarray  # a row for each change
    patterns: list[tuple[str, ...]]

    def judged(
        self, judge: Judge, weights: Mapping[str, float]
    ) -> tuple[Sequence[Hypothesis], dict[Change, Judgement]]:
        """The top of the list, and its changes as the `judge` and the patterns' `weights` see them."""
        if not self.changes:
            return self.top, {}
        log_odds = (judge.log_odds(self.evidence) + summed_weights(self.patterns, weights)).tolist()
        return self.top, dict(
            zip(self.changes, map(Judgement, log_odds, self.sources, self.donors), strict=True)
        )


class ChangeFinder:
    """Finds a list's possible changes, and their evidence, from what was counted in some training lists.

    Args:
        table: Their rewrites.
        transcripts: Their references.
        vetoes: What a user has forbidden. A list's own hypotheses are still judged.
    """

    def __init__(self, table: Table, transcripts: Transcripts, vetoes: Vetoes | None = None) -> None:
        self.table, self.transcripts, self._vetoes = table, transcripts, vetoes
        self._guesser = Guesser(table, transcripts)

    def changes_to(self, top: Sequence[Hypothesis]) -> ListChanges:
        found = candidates(top, self.table, self._guesser)
        if self._vetoes:
            found = {
                change: support
                for change, support in found.items()
                if support.hypotheses or not self._vetoes.forbid(top[0].words, change, not support.rewrites)
            }
        return ListChanges(
            top,
            list(found),
            [support.source for support in found.values()],
            [(support.hypotheses or top)[0].rows[0] for support in found.values()],
            evidence(top, found, self.table, self.transcripts) if found else np.empty((0, 0), np.float32),
            [
                patterns_of(top[0].words, change, own.source, self.transcripts)
                for change, own in found.items()
            ],
        )


@dataclass(frozen=True)
class Corrector:
    """A `Proposer`. No call changes it, so threads may share it."""

    spelling: Spelling
    usual_forms: dict[str, str]  # the case in which each word is written, where case is not compared
    finder: ChangeFinder
    judge: Judge
    pattern_weights: Mapping[str, float]
    adds_hypotheses: bool = True  # or else it only gives features to those that a list has

    def warm_up(self) -> None:
        """Load the kernels and the words of numbers, for which no request should wait."""
        self.finder.changes_to([Hypothesis(("one", "one"), "one one", [0], 0, 0.0, 0.0, [])])

    def __call__(self, nbest: NBest) -> NBest:
        lists = map(self.finder.changes_to, tops_of(nbest, self.spelling))
        judged = (found.judged(self.judge, self.pattern_weights) for found in lists)
        return with_combinations(nbest, judged, self.spelling, self.usual_forms, self.adds_hypotheses)
