"""The table of rewrites: what the recogniser heard, what the references had there, and how often."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rescoring.corrections.alignment import differences, runs_of_pieces
from rescoring.corrections.hypotheses import Hypothesis
from rescoring.corrections.words import Phrase

LONGEST = 4  # words on either side of a rewrite
START, END = "<s>", "</s>"  # the neighbours of a text's first and last words
NOTHING = "<nothing>"  # in the file, where an editor might lose an empty field

Context = tuple[str, str]  # the words before and after

_LEAST_TIMES = 0.25  # of a list; rewrites that only its worst hypotheses show are noise
_LEAST_RATE = 0.03  # a rarer rewrite is tried only beside a word that it has been seen with


@dataclass
class Rewrite:
    """One line of the table. The counts are of lists, in which each hypothesis has its share."""

    heard: Phrase
    written: Phrase
    times: float  # how often the reference had `written` in the place of `heard`
    seen: float  # how often `heard` was heard
    contexts: dict[Context, float] = field(default_factory=dict)  # how `times` is divided among these

    @property
    def rate(self) -> float:
        return self.times / (self.seen + 1)

    @cached_property
    def neighbours(self) -> tuple[dict[str, float], dict[str, float]]:
        """How `times` is divided among the words before, and among those after."""
        before: dict[str, float] = defaultdict(float)
        after: dict[str, float] = defaultdict(float)
        for (left, right), times in self.contexts.items():
            before[left] += times
            after[right] += times
        return dict(before), dict(after)


class Table:
    """Rewrites, indexed by where they may apply."""

    def __init__(self, rewrites: Iterable[Rewrite]) -> None:
        self.rewrites = {(each.heard, each.written): each for each in rewrites}
        # By what was heard, with the word before or after it, or with None for any.
        self._index: dict[tuple[str | None, Phrase, str | None], list[Rewrite]] = defaultdict(list)
        for each in self.rewrites.values():
            if each.heard and each.rate >= _LEAST_RATE:
                self._index[None, each.heard, None].append(each)
                continue
            for before, times in each.neighbours[0].items():
                if times > 1:
                    self._index[before, each.heard, None].append(each)
            for after, times in each.neighbours[1].items():
                if times > 1:
                    self._index[None, each.heard, after].append(each)
            for before, after in each.contexts:
                self._index[before, each.heard, after].append(each)
        self._heard = {heard for _, heard, _ in self._index}

    def matches(self, words: Phrase) -> Iterator[tuple[int, Rewrite]]:
        """Each rewrite that may apply to the `words`, after the place where it would start."""
        padded, index = (START, *words, END), self._index
        for start in range(len(words) + 1):
            for stop in range(start, min(start + LONGEST, len(words)) + 1):
                if (heard := words[start:stop]) in self._heard:
                    before, after = padded[start], padded[stop + 1]
                    found = {
                        each.written: each
                        for left in (None, before)
                        for right in (None, after)
                        for each in index.get((left, heard, right), ())
                    }
                    for each in found.values():
                        yield start, each


@dataclass
class Tally:
    """The counts from which a table is made. Those of several folds are summed."""

    rewrites: dict[tuple[Phrase, Phrase, Context], float] = field(default_factory=lambda: defaultdict(float))
    heard: dict[Phrase, float] = field(default_factory=lambda: defaultdict(float))

    def add(self, top: Sequence[Hypothesis], reference: Phrase) -> None:
        """Count the mistakes of one list."""
        for hypothesis in top:
            words, padded = hypothesis.words, (START, *hypothesis.words, END)
            for start in range(len(words)):
                for stop in range(start + 1, min(start + LONGEST, len(words)) + 1):
                    self.heard[words[start:stop]] += hypothesis.weight
            self.heard[()] += hypothesis.weight * (len(words) + 1)
            for stretch in differences(words, reference):
                for start, stop, begin, end in runs_of_pieces(words, reference, stretch, LONGEST):
                    if max(stop - start, end - begin) <= LONGEST:
                        context = padded[start], padded[stop + 1]
                        self.rewrites[words[start:stop], reference[begin:end], context] += hypothesis.weight


def table_of(tallies: Sequence[Tally]) -> Table:
    """The table of the summed `tallies`, with its counts rounded as they are written."""
    contexts: dict[tuple[Phrase, Phrase], dict[Context, float]] = defaultdict(lambda: defaultdict(float))
    for tally in tallies:
        for (heard, written, context), times in tally.rewrites.items():
            contexts[heard, written][context] += times
    rewrites = []
    for (heard, written), own in contexts.items():
        is_plain = NOTHING not in "".join(heard + written)  # or the table's file would misread it
        if (times := round(sum(own.values()), 2)) >= _LEAST_TIMES and is_plain:
            seen = max(times, round(sum(tally.heard.get(heard, 0) for tally in tallies), 2))
            rounded = {
                context: round(own[context], 2) for context in sorted(own, key=lambda each: -own[each])
            }
            rewrites.append(Rewrite(heard, written, times, seen, rounded))
    return Table(sorted(rewrites, key=lambda each: (-each.times, each.heard, each.written)))
