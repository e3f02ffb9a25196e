"""Rewrites that a user has written into the table. Nothing judges them: they always apply."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from rescoring.corrections.combining import ADDED
from rescoring.corrections.words import Change, Phrase, Spelling
from rescoring.nbest.lists import NBest
from rescoring.nbest.proposals import Edit, Proposal, with_proposals

OVERRULED = "Overruled0"  # 1 for a hypothesis that a rule rewrites
OVERRULED_WEIGHT = -1e6  # so that it stays in its list, below all the others
_SOURCE = "your rule"


@dataclass(frozen=True)
class Rules:
    """A `Proposer`, which adds a rewritten copy of each hypothesis that a rule matches."""

    spelling: Spelling
    rewrites: Mapping[Phrase, str]  # what to write, just as it was typed, for each phrase that is heard

    def __call__(self, nbest: NBest) -> NBest:
        overruled, proposals = np.zeros(len(nbest)), []
        longest = max(map(len, self.rewrites))
        for row, text in enumerate(nbest.texts):
            words = self.spelling.words(text)
            changes = list(self._changes(words, longest))
            if changes and (new := self.spelling.changed(text, changes, {})) != text:
                edits = (
                    Edit(self.spelling.joined(words[start:stop]), " ".join(written), _SOURCE)
                    for start, stop, written in changes
                )
                overruled[row] = 1.0
                proposals.append(Proposal(row, new, tuple(edits), {OVERRULED: 0.0, ADDED: 1.0}))
        return with_proposals(nbest.with_features({OVERRULED: overruled}), proposals)

    def _changes(self, words: Phrase, longest: int) -> Iterator[Change]:
        """From left to right, and the longest match first. Words that stand as a rule wants them stay."""
        start = 0
        while start < len(words):
            stops = range(min(len(words), start + longest), start, -1)
            stop = next((each for each in stops if words[start:each] in self.rewrites), None)
            if stop is not None:
                written = self.rewrites[words[start:stop]]
                if not _stands_around(self.spelling.words(written), words, start, stop):
                    yield Change(start, stop, tuple(written.split()))
            start = stop or start + 1


def _stands_around(phrase: Phrase, words: Phrase, start: int, stop: int) -> bool:
    """Whether the words from `start` to `stop` are inside the longer `phrase`, as "york" in "new york"."""
    firsts = range(max(0, stop - len(phrase)), start + 1) if len(phrase) > stop - start else ()
    return any(words[first : first + len(phrase)] == phrase for first in firsts)
