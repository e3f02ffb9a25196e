"""A text as the words that are compared, and how a change to those words is written back into the text."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from cslm.text.scripts import UNSPACED, characters_of
from cslm.text.spelling import is_mark
from cslm.text.vocabulary import composed

Phrase = tuple[str, ...]

_BETWEEN_SPACES = re.compile(r"\S+")
_BETWEEN_DASHES = re.compile(r"(?:(?!--|\.\.)[^—…])+")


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
        """How the `texts` write each word. The capital that starts a text says nothing about its word."""
        return {
            word: text[start:stop]
            for text in reversed(texts)
            for word, start, stop in list(self._located(text))[1:]
        }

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
                new, after = _capitalised(new, after, text[start], is_first=first == 0)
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


def _capitalised(new: str, after: str, old_initial: str, is_first: bool) -> tuple[str, str]:
    """The new words and the rest of the text. A text, or a respelled name, keeps its capital."""
    if new and (is_first or new[0] == old_initial.lower()):
        return new[0].upper() + new[1:], after
    return new, after[:1].upper() + after[1:] if is_first else after
