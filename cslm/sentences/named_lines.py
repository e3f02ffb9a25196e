"""Lines with ids: Kaldi's `utt1 the red door`, and sclite's `the red door (utt1)`."""

import re

import numpy as np

from cslm.arrays.spans import word_spans
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.sentences.fields import Role, is_id_name, is_text_name
from cslm.sentences.file import SentenceFile
from cslm.sentences.ids import SHARE_OF_IDS, are_like_other_words, is_number, seem_ids
from cslm.sentences.rows import SAMPLE

_FIRST_WORD = re.compile(r"\s*(\S+)", re.ASCII)
_FIRST_FIELD = re.compile(r'\s*"?([^\s,;|"]+)', re.ASCII)
_LAST_IN_BRACKETS = re.compile(r"(?:^|[ \t])\(([^\s()]+)\)\s*$")
_TIMED = re.compile(r"\S+\s+\S+\s+(\S+\s+)?\d+\.\d+\s+\d+\.\d+\s")


def read_named_lines(lines: Strings, path: FilePath, role: Role, has_ids: bool | None) -> SentenceFile | None:
    """None if the lines have no ids. The guess looks at both ends of the file, and at nothing between."""
    ends = np.union1d(np.arange(min(SAMPLE, len(lines))), np.arange(max(len(lines) - SAMPLE, 0), len(lines)))
    sample = [line for line in lines.take(ends) if line.strip()]
    if not sample:
        return None
    first, *others = sample[0].split()
    has_header = len(sample) > 1 and is_id_name(first) and len(others) == 1 and is_text_name(others[0])
    firsts = [match[1] for match in map(_FIRST_WORD.match, sample[has_header:]) if match]
    lasts = _bracketed(sample)
    if len(lines) > len(ends) and (all(map(is_number, firsts)) or (lasts and all(map(is_number, lasts)))):
        numbers = possible_ids(lines)  # only all of them show whether they count the lines
        firsts, lasts = (firsts, numbers) if lasts else (numbers, lasts)
    is_kaldi = seem_ids(firsts) and not are_like_other_words(firsts, sample)
    if not (has_ids or is_kaldi or seem_ids(lasts)):
        return None
    if is_kaldi and all(_TIMED.match(line) for line in sample if not line.startswith(";;")):
        raise InputError(
            f"{path}: has times before its words, as STM and CTM files do; "
            "give each utterance one line, with its id and its words"
        )
    is_trn = bool(lasts) and not is_kaldi and (len(set(lasts)) > 1 or len(lasts) == 1)
    return _split(lines, path, role, is_trn, has_header)


def possible_ids(lines: Strings) -> list[str]:
    """What the ids would be, if these plain lines had some."""
    filled = [line for line in lines if line.strip()]
    return _bracketed(filled) or [match[1] if (match := _FIRST_FIELD.match(line)) else "" for line in filled]


def _bracketed(lines: list[str]) -> list[str]:
    """The words in brackets that end the lines, if nearly all have one."""
    matches = [_LAST_IN_BRACKETS.search(line) for line in lines if line.rstrip().endswith(")")]
    words = [match[1] for match in matches if match]
    return words if len(words) >= SHARE_OF_IDS * len(lines) else []


def _split(lines: Strings, path: FilePath, role: Role, is_trn: bool, has_header: bool) -> SentenceFile:
    starts, ends, offsets = word_spans(lines.data, lines.starts, lines.ends)
    rows = np.flatnonzero(np.diff(offsets))[int(has_header) :]
    first, last = offsets[rows], offsets[rows + 1] - 1
    if is_trn:
        is_bracketed = (lines.data[starts[last]] == ord("(")) & (lines.data[ends[last] - 1] == ord(")"))
        if not is_bracketed.all():
            line = rows[is_bracketed.argmin()] + 1
            raise InputError(f"{path}:{line}: does not end in its (id), as the other lines do; add it")
        ids = Strings(lines.data, starts[last] + 1, ends[last] - 1)
        texts = Strings(lines.data, starts[first], np.where(last > first, ends[last - 1], starts[first]))
    else:
        ids = Strings(lines.data, starts[first], ends[first])
        second = starts[np.minimum(first + 1, last)]
        texts = Strings(lines.data, np.where(last > first, second, ends[last]), ends[last])
    [example] = ids.take(slice(1))
    form = f"lines that {'end' if is_trn else 'start'} with ids, such as {example[:60]}"
    return SentenceFile(path, role, texts, ids, rows + 1, form)
