import random
import sys

import pytest

from cslm.arrays import scanning
from cslm.arrays.scanning import blank, compacted, holding, numbered_words, split_off_word
from cslm.arrays.strings import Strings

# Words on both sides of the eight bytes that are their own key, and some that differ only by a NUL.
WORDS = ["a", "\0a", "\0", "é", "\u00a0", "abcdefgh", "abcdefghi", "bbcdefghi", "x" * 40, "x" * 41, "(z)"]


def random_lines(seed):
    rng = random.Random(seed)
    pieces = [*WORDS, *[" ", "  ", "\t", "\r", "\f"] * 3]
    lines = ["".join(rng.choices(pieces, k=rng.randrange(9))) for _ in range(400)]
    return lines[::-2], Strings.of(lines).take(slice(None, None, -2))


@pytest.mark.parametrize("room", [1, 1 << 15])
def test_words_are_numbered_as_a_dictionary_numbers_them(room, monkeypatch):
    monkeypatch.setattr(scanning, "_FIRST_ROOM", room)
    lines, strings = random_lines(0)
    known = {}
    wanted = [[known.setdefault(word, len(known)) for word in line.encode().split()] for line in lines]
    spellings, numbers, offsets = numbered_words(strings)
    assert [word.encode() for word in spellings] == list(known)
    assert [numbers[offsets[row] : offsets[row + 1]].tolist() for row in range(len(lines))] == wanted


@pytest.mark.parametrize("lines", [[], [""], [" ", ""]])
def test_strings_without_words_have_no_numbers(lines):
    spellings, numbers, offsets = numbered_words(Strings.of(lines))
    assert (len(spellings), len(numbers), offsets.tolist()) == (0, 0, [0] * (len(lines) + 1))


def test_a_word_is_split_off_as_python_does_it():
    lines, strings = random_lines(1)
    for last, split in (False, bytes.split), (True, lambda *given: bytes.rsplit(*given)[::-1]):
        wanted = [tuple([*split(line.encode().strip(), None, 1), b"", b""][:2]) for line in lines]
        found = zip(*(map(str.encode, side) for side in split_off_word(strings, last)), strict=True)
        assert list(found) == wanted


def test_bytes_are_found_and_copied_within_each_string_only():
    lines, strings = random_lines(2)
    assert holding(strings, b"(i").tolist() == ["(" in line or "i" in line for line in lines]
    assert list(copy := compacted(strings)) == lines
    assert copy.data.tobytes() == "".join(lines).encode()


def test_every_space_of_unicode_is_blank():
    spaces = list(filter(str.isspace, map(chr, range(sys.maxunicode + 1))))
    lines = ["", *spaces, "".join(spaces), " a", "\0", "\u3042", "\u2026", "\u200b", "\u00a1"]
    assert blank(Strings.of(lines)).tolist() == [not line.strip() for line in lines]
