"""All the changes that might be made to a list's first choice, each with what speaks for it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from rescoring.corrections.alignment import runs_of_pieces, trimmed
from rescoring.corrections.guesses import Guesser
from rescoring.corrections.hypotheses import Hypothesis
from rescoring.corrections.table import LONGEST, Rewrite, Table
from rescoring.corrections.words import Change

TABLE, LIST = "table", "list"


@dataclass
class Support:
    """What speaks for one change."""

    hypotheses: list[Hypothesis] = field(default_factory=list)  # those that have its words, best first
    rewrites: list[tuple[Hypothesis, Rewrite]] = field(default_factory=list)  # those that would, if rewritten
    guesses: list[str] = field(default_factory=list)  # the kinds of guess that arrive at it

    @property
    def source(self) -> str:
        """What people are told it came from."""
        return LIST if self.hypotheses else TABLE if self.rewrites else self.guesses[0]


def candidates(top: Sequence[Hypothesis], table: Table, guesser: Guesser) -> dict[Change, Support]:
    """The changes to the first of the `top` hypotheses: from the others, from the table, and guessed."""
    first = top[0].words
    found: dict[Change, Support] = defaultdict(Support)
    for hypothesis in top:
        for stretch in hypothesis.differences:
            for start, stop, begin, end in runs_of_pieces(first, hypothesis.words, stretch, LONGEST):
                found[Change(start, stop, hypothesis.words[begin:end])].hypotheses.append(hypothesis)
        for start, rewrite in table.matches(hypothesis.words):
            own = Change(start, start + len(rewrite.heard), rewrite.written)
            if change := hypothesis.on_first_choice(first, own):
                found[change].rewrites.append((hypothesis, rewrite))
    for guess, source in guesser.guesses(first):
        if change := trimmed(first, *guess):
            found[change].guesses.append(source)
    return dict(found)
