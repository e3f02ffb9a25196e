"""Changes that no rewrite and no other hypothesis offers, guessed from spelling and from the references."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from rapidfuzz import fuzz, process
from rapidfuzz.distance import Prefix

from rescoring.corrections import numbers
from rescoring.corrections.table import END, LONGEST, START, Table
from rescoring.corrections.transcripts import Transcripts
from rescoring.corrections.words import Change, Phrase

SPELLING, NUMBER, CONTEXT, PATTERN = "spelling", "number", "context", "pattern"

Guess = tuple[Change, str]  # and what suggests it

_NOT_LETTERS = re.compile(r"[\W_]+")
_DIGIT = re.compile(r"\d")
_LEAST_LIKENESS, _LEAST_LIKENESS_IN_CONTEXT = 70, 55  # in percent
_NEAREST = 2
_LEAST_STEM, _LEAST_STEMS = 3, 3


def letters_of(words: Phrase) -> str:
    """The words run together, without their case and marks."""
    return _NOT_LETTERS.sub("", "".join(words)).lower()


class Guesser:
    """Guesses what the words of a first choice stand for."""

    def __init__(self, table: Table, transcripts: Transcripts) -> None:
        self._transcripts = transcripts
        self._language = transcripts.language
        has_digits = sum(map(str.isdecimal, transcripts.words)) >= _LEAST_STEMS
        self._in_digits = numbers.in_digits(self._language) if has_digits and self._language else {}
        self._is_upper = "".join(transcripts.words).isupper()
        self._lowered = {word.lower() for word in transcripts.words}
        self._by_letters: dict[str, list[Phrase]] = {}
        for phrase, _ in transcripts.counts.most_common():
            if 0 < len(phrase) <= 3 and phrase[0] != START and phrase[-1] != END:
                self._by_letters.setdefault(letters_of(phrase), []).append(phrase)
        # An unseen word may be near a known one, or near a known mistake.
        near: dict[str, Phrase] = {letters_of((word,)): (word,) for word in reversed(transcripts.words)}
        for each in table.rewrites.values():
            if (
                each.rate >= 0.25
                and each.written
                and any(word not in transcripts.words for word in each.heard)
            ):
                near.setdefault(letters_of(each.heard), each.written)
        self._spellings, self._meant = list(near), list(near.values())
        self._endings = _endings(table)
        self._nearest = lru_cache(maxsize=1 << 14)(self._find_nearest)

    def guesses(self, words: Phrase) -> Iterator[Guess]:
        padded, known = (START, *words, END), self._transcripts.words
        for start in range(len(words) + 1):
            for stop in range(start, min(start + LONGEST, len(words)) + 1):
                heard, letters = words[start:stop], letters_of(words[start:stop])
                found = [(each, SPELLING) for each in self._by_letters.get(letters, ())[:_NEAREST] if letters]
                unseen = [word for word in heard if word not in known]
                # A known word in another case was heard rightly, so it stands for no other word.
                may_be_others = not any(word.lower() in self._lowered for word in unseen)
                if unseen and len(heard) <= 2 and may_be_others:
                    found += [(each, SPELLING) for each in self._nearest(letters)]
                if len(heard) == 1:
                    found += [(each, PATTERN) for each in self._respellings(heard[0])]
                if heard:
                    found += [(each, NUMBER) for each in self._numbers(heard)]
                is_new_here = (
                    len(heard) < LONGEST and padded[start : stop + 2] not in self._transcripts.counts
                )
                if is_new_here and may_be_others:
                    found += [
                        (each, CONTEXT) for each in self._fillers(padded[start], heard, padded[stop + 1])
                    ]
                for written, source in found:
                    yield Change(start, stop, written), source
                if heard and heard == words[stop : 2 * stop - start]:
                    yield Change(start, stop, ()), PATTERN
        for start, stop, written in numbers.restylings(words, self._language) if self._language else ():
            yield Change(start, stop, self._in_case(written)), NUMBER

    def _find_nearest(self, letters: str) -> list[Phrase]:
        """What the likest spellings stand for. One with other digits is another number, however alike."""
        found = process.extract(
            letters, self._spellings, scorer=fuzz.ratio, limit=_NEAREST, score_cutoff=_LEAST_LIKENESS
        )
        digits = _DIGIT.findall(letters)
        return [self._meant[number] for near, _, number in found if _DIGIT.findall(near) == digits]

    def _respellings(self, word: str) -> Iterator[Phrase]:
        """The word cut at its marks, letter by letter, or with an ending that is often rewritten."""
        if word not in self._transcripts.words:
            if parts := tuple(filter(None, re.split(r"[^\w']+", word))):
                yield parts
            if 1 < len(word) <= LONGEST and all(letter in self._transcripts.words for letter in word):
                yield tuple(word)
        for cut in range(_LEAST_STEM, len(word)):
            for ending in self._endings.get(word[cut:], ()):
                yield tuple((word[:cut] + ending).split())

    def _numbers(self, heard: Phrase) -> list[Phrase]:
        if self._language and len(heard) <= 2 and _DIGIT.search(heard[0]):
            return list(map(self._in_case, numbers.readings(heard, self._language)))
        digits = self._in_digits.get(tuple(map(str.lower, heard))) if self._in_digits else None
        return [(digits,)] if digits else []

    def _in_case(self, words: Phrase) -> Phrase:
        return tuple(map(str.upper, words)) if self._is_upper else words

    def _fillers(self, before: str, heard: Phrase, after: str) -> list[Phrase]:
        """What the references have between these two words: the commonest, and the likest."""
        if not (fillers := self._transcripts.fillers.get((before, after))):
            return []
        counts = self._transcripts.counts
        found = [
            each
            for each in fillers[:_NEAREST]
            if max(len(heard), len(each)) <= 1 and counts[before, *each, after] > 1
        ]
        if heard:
            likest = process.extract(
                " ".join(heard),
                self._texts_between(before, after),
                scorer=fuzz.ratio,
                limit=_NEAREST,
                score_cutoff=_LEAST_LIKENESS_IN_CONTEXT,
            )
            found += [fillers[number] for _, _, number in likest]
        return found

    def _texts_between(self, before: str, after: str) -> list[str]:
        return list(map(" ".join, self._transcripts.fillers[before, after]))


def _endings(table: Table) -> dict[str, list[str]]:
    """What becomes of each ending that is rewritten in several words, as "ise" is to "ize"."""
    stems: Counter[tuple[str, str]] = Counter()
    for each in table.rewrites.values():
        if len(each.heard) == 1 and each.rate >= 0.25:
            heard, written = each.heard[0], " ".join(each.written)
            cut = min(Prefix.similarity(heard, written), len(heard) - 1)
            if cut >= _LEAST_STEM:
                stems[heard[cut:], written[cut:]] += 1
    found: dict[str, list[str]] = {}
    for (old, new), count in stems.most_common():
        if count >= _LEAST_STEMS:
            found.setdefault(old, []).append(new)
    return found
