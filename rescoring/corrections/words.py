"""A text as the words that are compared, and how a change to those words is written back into the text."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import groupby, pairwise
from typing import NamedTuple

from cslm.text.scripts import UNSPACED, characters_of
from cslm.text.spelling import is_mark
from cslm.text.vocabulary import composed

Phrase = tuple[str, ...]

_BETWEEN_SPACES = re.compile(r"\S+")
_BETWEEN_DASHES = re.compile(r"(?:(?!--|\.\.)[^—…])+")
_SENTENCE_END = re.compile(r"[.?!]\W*\s\W*$")
_ABBREVIATION = re.compile(r"\W*(?:(?:[^\W\d]\.)+|(?:mrs?|ms|dr|prof|st|mt|vs)\.),?\s+", re.IGNORECASE)


class Change(NamedTuple):
    """The words of a hypothesis from `start` up to `stop` become `written`. Either side may be empty."""

    start: int
    stop: int
    written: Phrase


class Spelling(NamedTuple):
    """What counts as one word. It follows the metric, since a difference that it ignores is no mistake."""

    ignore_case: bool = False
    ignore_punctuation: bool = False
    characters: bool = False  # each character of a script without spaces is a word

    def words(self, text: str) -> Phrase:
        return tuple(word for token in text.split() for word, _, _ in _words_in(token, self))

    def joined(self, words: Iterable[str]) -> str:
        """The words as running text."""
        if not self.characters:
            return " ".join(words)
        text = ""
        for word in words:
            text += self._gap(text, word) + word
        return text

    def forms(self, texts: Sequence[str]) -> dict[str, str]:
        """How the `texts` most often write each word. The capital that starts a sentence says nothing."""
        counts: dict[str, Counter[str]] = defaultdict(Counter)
        for text in texts:
            for (_, earlier, _), (word, start, stop) in pairwise(self._located(text)):
                if not _ends_sentence(text[earlier:start]):
                    counts[word][text[start:stop]] += 1
        return {word: max(own, key=own.__getitem__) for word, own in counts.items()}

    def usual_forms(self, hypotheses: Sequence[str], references: Sequence[str]) -> dict[str, str]:
        """The case in which a recogniser writes each word, or else that which the references give it.

        It is empty where case is compared, or where the recogniser writes all in one case.
        """
        if not (self.ignore_case and _has_both_cases(hypotheses)):
            return {}
        return self.forms(references if _has_both_cases(references) else ()) | self.forms(hypotheses)

    def changed(self, text: str, changes: Sequence[Change], forms: Mapping[str, str]) -> str:
        """The text with the `changes`, which are in order. All else keeps its case and punctuation.

        Args:
            text: A hypothesis as the decoder wrote it.
            changes: To its words.
            forms: How to write the new words, as far as that is known.
        """
        spans = [(start, stop) for _, start, stop in self._located(text)]
        is_upper = self.ignore_case and text.isupper() and sum(map(str.isupper, text)) > 1
        for first, last, written in reversed(_merged(changes)):
            new = self.joined(forms.get(word, word) for word in written)
            if first < last and written:
                start, stop = spans[first][0], spans[last - 1][1]
            elif last < len(spans):
                start, stop = spans[first][0], spans[last][0]
            else:  # at the end, where the closing punctuation stays
                start, stop = spans[first - 1][1] if first else 0, spans[-1][1] if spans else 0
            before, after = text[:start], text[stop:]
            if is_upper:
                new = new.upper()
            elif self.ignore_case and text[start : start + 1].isupper():
                if first == 0 or _ends_sentence(text[spans[first - 1][0] : start]):
                    if first == last < len(spans):  # the old first word is now inside the sentence
                        word = text[slice(*spans[first])]
                        after = forms.get(word.lower(), word) + after[len(word) :]
                    new, after = (_capitalised(new), after) if new else (new, _capitalised(after))
                elif first < last and new[:1] == text[start].lower() and written[0] not in forms:
                    new = _capitalised(new)  # a respelled name
            if self.ignore_case:
                new = _with_acronyms(new, text[start:stop])
            if written and first == last < len(spans):
                new += self._gap(new, after)
            elif written and first == last:
                new = self._gap(before, new) + new
            text = before + new + after
        return text

    def _located(self, text: str) -> Iterator[tuple[str, int, int]]:
        for token in _BETWEEN_SPACES.finditer(text):
            for word, start, stop in _words_in(token[0], self):
                yield word, token.start() + start, token.start() + stop

    def _gap(self, before: str, after: str) -> str:
        is_unspaced = self.characters and UNSPACED.search(before[-1:] + after[:1])
        return " " if before and after and not is_unspaced else ""


@lru_cache(maxsize=1 << 16)
def _words_in(token: str, spelling: Spelling) -> tuple[tuple[str, int, int], ...]:
    """Each word of what stands between two spaces, with its start and its end there."""
    found = []
    for part in (_BETWEEN_DASHES if spelling.ignore_punctuation else _BETWEEN_SPACES).finditer(token):
        stop = part.start()
        for piece in characters_of(part[0]) if spelling.characters else [part[0]]:
            start, stop = stop, stop + len(piece)
            if spelling.ignore_punctuation:
                core = piece.strip("".join(filter(is_mark, piece)))
                start, piece = start + piece.find(core), core.replace("\u2019", "'")
            if piece:
                word = composed(piece.lower() if spelling.ignore_case else piece)
                found.append((word, start, start + len(piece)))
    return tuple(found)


def _merged(changes: Sequence[Change]) -> list[Change]:
    """Changes that touch become one, so that each has unchanged words on both sides."""
    merged: list[Change] = []
    for change in changes:
        if merged and merged[-1].stop == change.start:
            earlier = merged.pop()
            change = Change(earlier.start, change.stop, earlier.written + change.written)
        merged.append(change)
    return merged


def _ends_sentence(word_and_gap: str) -> bool:
    """Whether a new sentence starts after this word, which comes with all that follows it up to the next."""
    return bool(_SENTENCE_END.search(word_and_gap)) and not _ABBREVIATION.fullmatch(word_and_gap)


def _has_both_cases(texts: Sequence[str]) -> bool:
    """Whether most of the texts mix capitals and small letters."""
    return 2 * sum(text.lower() != text != text.upper() for text in texts) > len(texts)


def _with_acronyms(new: str, old: str) -> str:
    """An acronym keeps its capitals when it is cut into letters, or joined from them."""

    def in_capitals(match: re.Match[str]) -> str:
        return match[0] if match[0].upper() in old else match[0].upper()

    runs = [list(tokens) for is_upper, tokens in groupby(old.split(), str.isupper) if is_upper]
    for acronym in (each for tokens in runs for each in ("".join(tokens), *tokens)):
        if len(letters := list(filter(str.isalpha, acronym))) > 1:
            new = re.sub(r"\b" + r"[\s.-]*".join(letters) + r"\b", in_capitals, new, flags=re.IGNORECASE)
    return new


def _capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
