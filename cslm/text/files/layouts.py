"""Lines whose ids are set off by marks, as in `utt1: the red door`. The doubtful ones are refused."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.text.files.fields import Role
from cslm.text.files.file import SentenceFile
from cslm.text.files.ids import SHARE_OF_IDS, are_like_other_words, is_number, is_unmistakable, seem_ids
from cslm.text.files.rows import first_lines

REMEDY = "write each line as 'utt1 the red door', or say ids=false if each whole line is a sentence"

_LEAST_NUMBERED = 10  # lines; fewer may be the steps of a recipe
_LEAST_ALIKE = 3  # lines, before what they share is a layout


class _Layout(NamedTuple):
    line: re.Pattern[str]  # with the groups `id` and `text`
    are_ids: Callable[[Sequence[str]], bool]
    unescaped: Callable[[str], str] = str


def _count_lines(words: Sequence[str], least: int = _LEAST_NUMBERED) -> bool:
    if len(words) < least or not all(map(is_number, words)):
        return False
    numbers = sorted(map(int, words))
    return numbers[0] <= 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


# `1. text`, `1) text`, `[1] text`, and `1:text` from grep -n; but not 1.5 or 1:30.
_NUMBERED = re.compile(r"[\[(]?(?P<id>\d+)(?:[.)\]](?!\S)|:(?!\d\d(?!\d)))\s*(?P<text>.*)")
_LAYOUTS = (
    _Layout(re.compile(r"(?P<id>\S+):(?!\S)\s*(?P<text>.*)"), seem_ids),
    _Layout(_NUMBERED, _count_lines),
    _Layout(re.compile(r"(?P<text>.*?) ?(?<!\S)\((?P<id>[^\s()]+) -?\d+\)"), seem_ids),  # Sphinx's, scored
    _Layout(  # Festival
        re.compile(r'\(\s*(?P<id>[^\s()"]+)\s+"(?P<text>.*)"\s*\)'),
        lambda ids: seem_ids(ids) or len(set(ids)) == len(ids) >= _LEAST_ALIKE,
        lambda text: re.sub(r'\\(["\\])', r"\1", text),
    ),
)

_SEGMENT = re.compile(r"<seg\s+id\s*=", re.IGNORECASE)
_PRINTED = re.compile(r"""(\S+\s+)?(\w+=)?\[(u?'.*['"]|".*')\]|(\S+\s+)?\[".*"\]|b'.*'""")
_MARKED_IDS = (
    re.compile(r"[^\w\s]+ ?([\w.-]*\w)(?![\w.-])"),
    re.compile(r"([\w.-]+)[:=)\]>]"),
    re.compile(r".*[\[<{#]([\w.-]+)[\]>}]?$"),
)


def read_layout(lines: Strings, path: FilePath, role: Role, has_ids: bool | None) -> SentenceFile | None:
    """The sentences, or None if the lines are in none of the layouts. The rest is as for `read_sentences`."""
    sample = first_lines(lines)
    for layout in fitting_layouts(lines):
        stripped = enumerate(map(str.strip, lines), 1)
        matches = {number: layout.line.fullmatch(line) for number, line in stripped if line}
        ids = [match["id"] for match in matches.values() if match]
        # In `utt1 we sang (Psalm 23)`, ids=true means the first word.
        is_meant = has_ids and not seem_ids([line.split()[0] for line in sample])
        if not (is_meant or layout.are_ids(ids)):
            continue
        if stray := next((number for number, match in matches.items() if not match), None):
            raise InputError(
                f"{path}:{stray}: has no id in the place where the other lines have one; {REMEDY}"
            )
        texts = Strings.of(layout.unescaped(match["text"]) for match in matches.values() if match)
        form = f"lines with ids, such as {ids[0][:60]}"
        return SentenceFile(path, role, texts, Strings.of(ids), np.array(list(matches)), form)
    return None


def fitting_layouts(lines: Strings) -> list[_Layout]:
    """The layouts that most of the first lines are in. Only all the lines show whether they have ids."""
    sample = first_lines(lines)
    return [layout for layout in _LAYOUTS if _are_most(list(map(layout.line.fullmatch, sample)))]


def check_is_unwrapped(lines: Strings, path: FilePath) -> None:
    """Refuse sentences in markup, or as Python prints them."""
    sample = first_lines(lines)
    if 4 * sum(bool(_SEGMENT.match(line)) for line in sample) > len(sample):
        raise InputError(f"{path}: has its sentences in <seg> tags, as SGML and XML do; {REMEDY}")
    if _are_most(list(map(_PRINTED.fullmatch, sample))):
        raise InputError(f"{path}: has lines as Python prints lists or bytes, {sample[0][:40]}; {REMEDY}")


def check_has_no_ids(lines: Strings, path: FilePath) -> None:
    """Refuse plain lines that have an id at one end after all, as in `[utt1] the red door`."""
    sample = first_lines(lines)
    for pattern in _MARKED_IDS:
        words = {match[1] for match in map(pattern.match, sample) if match}
        ids = sorted(filter(is_unmistakable, words))
        are_enough = len(ids) >= max(SHARE_OF_IDS * len(sample), _LEAST_ALIKE)
        if are_enough and not are_like_other_words(ids, sample):
            raise InputError(f"{path}: has ids, such as {ids[0]}, in a layout that is not read; {REMEDY}")


def is_numbered(file: SentenceFile) -> bool:
    """Whether plain lines start with 1., 2. and so on, though they are too few to settle it."""
    if not file.may_have_ids or file.filled >= _LEAST_NUMBERED:
        return False
    matches = map(_NUMBERED.fullmatch, first_lines(file.texts))
    return _count_lines([match["id"] if match else "" for match in matches], _LEAST_ALIKE)


def _are_most(matches: Sequence[object]) -> bool:
    return bool(matches) and sum(map(bool, matches)) >= SHARE_OF_IDS * len(matches)
