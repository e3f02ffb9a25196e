"""What each of a CTC model's labels writes, and which of its columns is the blank.

A special label, such as <s>, <unk> or [noise], writes nothing and parts two equal labels. That is all that
the blank does, so the search takes every such label as a blank.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from operator import index
from typing import NamedTuple

from cslm.errors import InputError
from cslm.runtime.decisions import announce_once
from cslm.text.scripts import UNSPACED
from cslm.text.units import CONTINUES, STARTS_WORD, WORD_PIECE

_NAMED_BLANK = re.compile(r"|[<\[](pad|blank|blk|b|ctc[_-]?blank|eps|epsilon)[>\]]", re.IGNORECASE)
_CUSTOMARY_BLANKS = ((0, "_"), (0, "-"), (-1, "_"))  # columns and labels, which may also be real characters
_SPECIAL = re.compile(r"<\S+>|\[\S+\]|\N{DOUBLE QUESTION MARK}")  # the last is pyctcdecode's <unk>
_OFTEN_UNUSED = re.compile(r"</?s>|#\d+")  # Hugging Face and k2 list these last, with or without columns
_SPACE_NAMES = ("<space>", "[space]", "<spc>")
_BYTE = re.compile(r"<0x([0-9A-F]{2})>")
_ENDS_WORD = "</w>"

# Byte-level BPE writes a visible byte as that character, and the others as characters from U+0100 on.
_VISIBLE_BYTES = [byte for byte in range(256) if chr(byte).isprintable() and byte != ord(" ")]
_BYTE_OF = {chr(byte): byte for byte in _VISIBLE_BYTES} | {
    chr(256 + number): byte for number, byte in enumerate(sorted(set(range(256)) - set(_VISIBLE_BYTES)))
}
_BYTE_LEVEL_SPACE = "\N{LATIN CAPITAL LETTER G WITH DOT ABOVE}"


class Guess(NamedTuple):
    """A column that is taken for the blank though nothing names it so, and why."""

    column: int
    reason: str


@dataclass(frozen=True, eq=False)
class Alphabet:
    """The labels of scores of one width."""

    spellings: list[str]  # what each column writes, with spaces between words; a blank writes nothing
    guess: Guess | None = None

    def __len__(self) -> int:
        return len(self.spellings)

    @cached_property
    def characters(self) -> set[str]:
        return set("".join(self.spellings))

    @cached_property
    def is_unspaced(self) -> bool:
        """Whether most of its letters are of a script that has no spaces, such as Chinese."""
        letters = "".join(filter(str.isalpha, self.characters))
        return 2 * len(UNSPACED.findall(letters)) > len(letters)


class Labels:
    """A model's labels. Some toolkits leave the blank out, so the width of the scores has the last word.

    Args:
        names: The labels, in the order of their columns.
        origin: What messages call them.
        blank: The blank's label or column, if the user has given one.
    """

    def __init__(self, names: list[str], origin: str, blank: int | str | None = None) -> None:
        self._names, self._origin, self._blank = names, origin, blank
        self._spellings = _spellings_of(names)
        self._by_width = {len(alphabet): alphabet for alphabet in self._alphabets()}
        if not self._by_width:
            raise InputError(
                f"blank={blank}: is none of the {len(names)} labels or columns of {origin}; "
                "give the blank's label, or its column from 0 on, or -1 for the last"
            )
        self.usual_alphabet = next(iter(self._by_width.values()))

    def fits(self, width: int) -> bool:
        """Whether scores may have so many columns."""
        return width in self._by_width

    def could_fit(self, width: int) -> bool:
        """Whether they might with another `blank=`."""
        return self.fits(width) or width - len(self._names) in (0, 1)

    def alphabet(self, width: int, name: str) -> Alphabet:
        """That of scores with so many columns. If they do not fit, the refusal starts with their `name`."""
        if not self.fits(width):
            raise InputError(f"{name}: {self._misfit(width)}")
        return self._by_width[width]

    def announce_guess(self, guess: Guess) -> None:
        announce_once(
            self,
            f"{self._origin}: {guess.reason}, so column {guess.column} is the blank; blank= names another",
        )

    def _misfit(self, width: int) -> str:
        count = len(self._names)
        if width == count and self._blank is None:
            return (
                f"the blank cannot be told, since no label of {self._origin} has a name such as <pad> or "
                "<blank>; give its label or its column as blank="
            )
        unlisted = ", or blank=-1 if the last column is a blank that they leave out" * (width == count + 1)
        return (
            f"has {width} scores a frame, but there are {count} labels in {self._origin}; "
            f"give the labels of the model that made the scores{unlisted}"
        )

    def _alphabets(self) -> Iterator[Alphabet]:
        """Each way in which the labels may stand for columns, the most usual first."""
        names, count = self._names, len(self._names)
        if isinstance(self._blank, str):
            if self._blank in names:
                yield from self._listing(names.index(self._blank))
        elif self._blank is not None:
            yield from self._with_blank_at(index(self._blank))
        elif named := [column for column, name in enumerate(names) if _NAMED_BLANK.fullmatch(name)]:
            yield from self._listing(named[0])
        else:
            for column, name in _CUSTOMARY_BLANKS:
                if names[column] == name:
                    reason = f"no label is named as a blank, and {name!r} usually stands for it"
                    yield from self._listing(column % count, Guess(column % count, reason))
            yield Alphabet(
                [*self._spellings, ""], Guess(count, "the scores have one more column, as NeMo's do")
            )

    def _with_blank_at(self, column: int) -> Iterator[Alphabet]:
        count = len(self._names)
        if -count <= column < count:
            yield from self._listing(column % count)
        if column in (-1, count):
            yield Alphabet([*self._spellings, ""])
        elif 0 <= column < count and not self._looks_blank(column):
            yield Alphabet([*self._spellings[:column], "", *self._spellings[column:]])

    def _looks_blank(self, column: int) -> bool:
        name = self._names[column]
        return bool(_NAMED_BLANK.fullmatch(name)) or (column, name) in _CUSTOMARY_BLANKS

    def _listing(self, blank: int, guess: Guess | None = None) -> Iterator[Alphabet]:
        """The alphabets in which the label of this column is the blank."""
        spellings = [*self._spellings[:blank], "", *self._spellings[blank + 1 :]]
        yield Alphabet(spellings, guess)
        while len(spellings) > blank + 1 and _OFTEN_UNUSED.fullmatch(self._names[len(spellings) - 1]):
            spellings = spellings[:-1]
            yield Alphabet(spellings, guess)


def as_bytes(spelling: str) -> bytes:
    """UTF-8. A label may be just one byte of a character, which a string holds as a lone surrogate."""
    return spelling.encode(errors="surrogateescape")


def _spellings_of(names: list[str]) -> list[str]:
    written = _unmarked(names)
    return [re.sub(r"\s", " ", _special(name, own)) for name, own in zip(names, written, strict=True)]


def _unmarked(names: list[str]) -> list[str]:
    """The labels with spaces in the place of their kind's marks of where words start or end."""
    if any(name.startswith(STARTS_WORD) for name in names):
        return [name.replace(STARTS_WORD, " ") for name in names]
    if any(name.startswith(_BYTE_LEVEL_SPACE) and len(name) > 1 for name in names):
        return [_from_bytes(bytes(_BYTE_OF[each] for each in name if each in _BYTE_OF)) for name in names]
    if any(WORD_PIECE.match(f" {name}") for name in names):
        return [name[2:] if name.startswith("##") else f" {name}" for name in names]
    if any(name.endswith(CONTINUES) for name in names):
        return [name.removesuffix(CONTINUES) if name.endswith(CONTINUES) else f"{name} " for name in names]
    space = " " if " " in names else "|"
    return [" " if name == space else name.replace(_ENDS_WORD, " ") for name in names]


def _special(name: str, written: str) -> str:
    """What the label writes if it is special, and otherwise `written`."""
    if name.lower() in _SPACE_NAMES or name == _ENDS_WORD:
        return " "
    if byte := _BYTE.fullmatch(name):
        return _from_bytes(bytes.fromhex(byte[1]))
    if not name or _SPECIAL.fullmatch(name.strip(STARTS_WORD)):
        return " " * name.startswith(STARTS_WORD)
    return written


def _from_bytes(letters: bytes) -> str:
    return letters.decode(errors="surrogateescape")
