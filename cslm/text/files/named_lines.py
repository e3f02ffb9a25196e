"""Lines with ids: Kaldi's `utt1 the red door`, and sclite's `the red door (utt1)`."""

import re

import numpy as np

from cslm.arrays.scanning import blank, holding, split_off_word
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.text.files.fields import Role, is_id_name, is_text_name
from cslm.text.files.file import SentenceFile
from cslm.text.files.ids import SHARE_OF_IDS, are_like_other_words, is_number, is_unmistakable, seem_ids
from cslm.text.files.layouts import REMEDY
from cslm.text.files.rows import FORM_SAMPLE

_FIRST_WORD = re.compile(r"\s*(\S+)", re.ASCII)
_FIRST_FIELD = re.compile(r'\s*"?([^\s,;|"]+)', re.ASCII)
_LAST_IN_BRACKETS = re.compile(r"(?:^|[ \t])\(([^\s()]+)\)\s*$")
_TIMED = re.compile(r"\s*(\S+\s+){1,3}\d+\.\d+\s+\d+\.\d+(\s|$)")
_LABEL = re.compile(r"(?i:speaker|spkr?)[-_]?(\d+|[A-Z]):?|-?\d+\.\d+")  # or a time, or a score


def read_named_lines(lines: Strings, path: FilePath, role: Role, has_ids: bool | None) -> SentenceFile | None:
    """The sentences, or None if the lines have no ids. The guess looks only at both ends of the file."""
    if not (sample := _both_ends(lines)):
        return None
    has_header, firsts, lasts = _has_header(sample), _first_words(sample), _bracketed(sample)
    if len(lines) > 2 * FORM_SAMPLE and may_be_numbered(lines):
        numbers = possible_ids(lines)  # only all of them show whether they count the lines
        firsts, lasts = (firsts, numbers) if lasts else (numbers, lasts)
    is_kaldi = seem_ids(firsts) and not are_like_other_words(firsts, sample)
    if not (has_ids or is_kaldi or seem_ids(lasts)):
        return None
    if is_kaldi and all(_TIMED.match(line) for line in sample if not line.startswith(";;")):
        raise InputError(
            f"{path}: has times before its words, as STM and CTM files do; "
            f"give each utterance one line; {REMEDY}"
        )
    is_trn = bool(lasts) and not is_kaldi and (len(set(lasts)) > 1 or len(lasts) == 1)
    if not is_trn:
        _check_first_words(firsts, path)
        _check_second_words(sample[has_header:], path)
    ids, texts, rows = split_ids(lines, path, is_trn, has_header)
    [example] = ids.take(slice(1))
    form = f"lines that {'end' if is_trn else 'start'} with ids, such as {example[:60]}"
    return SentenceFile(path, role, texts, ids, rows + 1, form)


def may_be_numbered(lines: Strings) -> bool:
    """Whether the lines at both ends of the file have numbers where ids would be."""
    sample = _both_ends(lines)
    lasts = _bracketed(sample)
    return all(map(is_number, _first_words(sample))) or (bool(lasts) and all(map(is_number, lasts)))


def _both_ends(lines: Strings) -> list[str]:
    top, bottom = slice(FORM_SAMPLE), slice(max(len(lines) - FORM_SAMPLE, FORM_SAMPLE), None)
    return [line for end in (top, bottom) for line in lines.take(end) if line.strip()]


def _has_header(sample: list[str]) -> bool:
    if len(sample) < 2:
        return False
    first, *others = sample[0].split()
    return is_id_name(first) and len(others) == 1 and is_text_name(others[0])


def _first_words(sample: list[str]) -> list[str]:
    return [match[1] for match in map(_FIRST_WORD.match, sample[_has_header(sample) :]) if match]


def _check_first_words(firsts: list[str], path: FilePath) -> None:
    """Refuse ids that are glued to their sentences' first words, as in utt1:the."""
    parts = [first.partition(":") for first in firsts]
    words = {word for name, _, word in parts if is_unmistakable(name) and len(word) > 1 and word.isalpha()}
    if words and len({name for name, colon, _ in parts if colon}) == len(firsts) > 1:
        raise InputError(f"{path}: has no space after its ids, as in {firsts[0][:60]}; {REMEDY}")


def _check_second_words(sample: list[str], path: FilePath) -> None:
    """Refuse a further column between the ids and the sentences."""
    rows = [words for line in sample if len(words := line.split(maxsplit=2)) > 1]
    if len(rows) < 2 or 2 * sum(len(words) > 2 for words in rows) <= len(rows):
        return
    seconds, rests = [words[1] for words in rows], [" ".join(words[1:]) for words in rows]
    # An utterance's id often starts with its speaker's.
    are_labels = all(
        _LABEL.fullmatch(second) or is_unmistakable(second) or first.startswith((f"{second}-", f"{second}_"))
        for first, second, *_ in rows
    )
    are_words = all(map(str.isalpha, seconds)) and len(set(seconds)) == len(seconds)  # yes_1 yes please
    if are_labels and not are_words and not are_like_other_words(seconds, rests):
        raise InputError(
            f"{path}: has a speaker or other field after each id, such as {seconds[0][:60]}; remove it, "
            "or put a tab after each id if it is a word, or say ids=false if each whole line is a sentence"
        )


def possible_ids(lines: Strings) -> list[str]:
    """What the ids would be, if these plain lines had some."""
    filled = [line for line in lines if line.strip()]
    return _bracketed(filled) or _first_fields(filled)


def surely_repeat(lines: Strings) -> bool:
    """Whether the first lines suffice to show that `possible_ids` would have one twice, as in most texts."""
    firsts = _first_fields([line for line in lines.take(slice(FORM_SAMPLE)) if line.strip()])
    may_be_bracketed = holding(lines, b")").sum() >= SHARE_OF_IDS * (~blank(lines)).sum()
    return len(set(firsts)) < len(firsts) and not may_be_bracketed


def _first_fields(lines: list[str]) -> list[str]:
    return [match[1].removesuffix(":") if match else "" for match in map(_FIRST_FIELD.match, lines)]


def _bracketed(lines: list[str]) -> list[str]:
    """The words in brackets that end the lines, if nearly all have one."""
    matches = [_LAST_IN_BRACKETS.search(line) for line in lines if line.rstrip().endswith(")")]
    words = [match[1] for match in matches if match]
    return words if len(words) >= SHARE_OF_IDS * len(lines) else []


def split_ids(
    lines: Strings, path: FilePath, is_trn: bool, has_header: bool = False
) -> tuple[Strings, Strings, np.ndarray]:
    """The ids and the texts of the lines that are not blank, and their rows. `is_trn` means sclite's form."""
    ids, texts = split_off_word(lines, last=is_trn)
    rows = np.flatnonzero(ids.ends > ids.starts)[int(has_header) :]
    ids, texts = ids.take(rows), texts.take(rows)
    if is_trn:
        is_bracketed = (lines.data[ids.starts] == ord("(")) & (lines.data[ids.ends - 1] == ord(")"))
        if not is_bracketed.all():
            line = rows[is_bracketed.argmin()] + 1
            raise InputError(f"{path}:{line}: does not end in its (id), as the other lines do; add it")
        ids = Strings(lines.data, ids.starts + 1, ids.ends - 1)
    return ids, texts, rows
