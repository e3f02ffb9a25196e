"""Which fields of a table or of JSON hold the sentences, and which their ids."""

import re
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.text.files.ids import is_number, may_be_id, seem_ids
from cslm.text.scripts import UNSPACED


class Role(Enum):
    """What a file is read for. Each value is the name that settles which field is meant."""

    TEXT = "text"
    SOURCE = "source"
    TARGET = "target"
    HYPOTHESIS = "hypothesis"
    REFERENCE = "reference"


_SUFFIX = "(_?(text|sentence|transcript|transcription|translation))?"
_TEXT = r"(text|txt|sentence|transcript|transcription|words|wrd|caption)s?"
_REFERENCE = rf"(ref|reference|gold|truth|ground_?truth){_SUFFIX}s?(_?(\d+|[a-d]))?"
_TARGET = rf"(target|tgt|trg|translation){_SUFFIX}s?(_?\d+)?"
_SOURCE = rf"(source|src|input){_SUFFIX}"
_HYPOTHESIS = rf"(hyp|hypo|hypothesis|pred|prediction|predicted|mt|asr|output){_SUFFIX}"
_NUMBERED_TEXT = rf"{_TEXT}_?\d+"

# For each role, the names to look for in turn.
_TEXT_NAMES = {
    Role.TEXT: ("text", f"{_TEXT}|{_TARGET}", _REFERENCE),
    Role.SOURCE: (_SOURCE, "text", _TEXT),
    Role.TARGET: (_TARGET, _REFERENCE, "text", _TEXT),
    Role.HYPOTHESIS: (_HYPOTHESIS, f"{_TEXT}|{_TARGET}"),
    Role.REFERENCE: (_REFERENCE, f"{_TEXT}|{_NUMBERED_TEXT}|{_TARGET}"),
}
_ANY_TEXT = re.compile("|".join((_TEXT, _NUMBERED_TEXT, _REFERENCE, _TARGET, _SOURCE, _HYPOTHESIS)))
_ID_NAMES = (
    r"(utt|utterance|seg|segment|audio|file|sample|cut)_?(id|name)|utt",
    r"id|key|uid",
    r"(audio|wav)?_?(file)?_?(path|name)|audio|wav|(audio_|wav_)?file",
    r"(sentence|sent|recording)_?id|utterance|index|idx",
)
_NUMBER = re.compile(r"[-+]?[\d.,:]+(e[-+]?\d+)?")


class ChosenFields(NamedTuple):
    """Places among a row's fields. The likeliest ids come first."""

    texts: list[int]
    ids: list[int]


def _plain_name(name: str) -> str:
    return re.sub(r"[\s.-]+", "_", name.strip().lower())


def is_text_name(name: str) -> bool:
    """Whether a field of this name holds sentences, in any role."""
    return bool(_ANY_TEXT.fullmatch(_plain_name(name)))


def is_id_name(name: str) -> bool:
    """Whether a field of this name holds ids."""
    return any(re.fullmatch(pattern, _plain_name(name)) for pattern in _ID_NAMES)


def _holds_sentences(column: Sequence[str]) -> bool:
    cells = list(filter(None, column))
    spaced = (" " in cell or UNSPACED.search(cell) for cell in cells if any(map(str.isalpha, cell)))
    return 4 * sum(map(bool, spaced)) > len(cells)


def _holds_labels(column: Sequence[str]) -> bool:
    """Whether the column has only numbers, speakers' ids and the like, which are no part of a sentence."""
    return all(not cell or _NUMBER.fullmatch(cell) or may_be_id(cell) for cell in column)


def named_fields(
    names: Sequence[str], columns: Sequence[Sequence[str]], role: Role, path: FilePath
) -> ChosenFields:
    """Choose among named fields: by their names, and where those do not tell, by their first values.

    Args:
        names: The fields' names.
        columns: Each field's first values.
        role: What the file is read for.
        path: The file, which is refused if no field, or more than one, could be meant.
    """
    plain = list(map(_plain_name, names))

    def called(pattern: str) -> list[int]:
        return [place for place, name in enumerate(plain) if re.fullmatch(pattern, name)]

    worded = [place for place, column in enumerate(columns) if _holds_sentences(column)]
    tiers = [places for places in map(called, _TEXT_NAMES[role]) if places]
    # A field called source or target may hold a label, such as a corpus's name.
    worded_tiers = [kept for places in tiers if (kept := [place for place in places if place in worded])]
    ids = [place for pattern in _ID_NAMES for place in called(pattern) if all(columns[place])]
    unnamed = [place for place in worded if place not in ids] or [place for place in worded if place != 0]
    others = [place for place, column in enumerate(columns) if place not in ids and not _holds_labels(column)]
    texts = next(iter(worded_tiers or tiers), unnamed or others)
    if not texts:
        raise InputError(
            f"{path}: none of its fields ({', '.join(names)[:200]}) holds sentences; "
            f"call the right one '{role.value}'"
        )
    stems = {re.sub(r"_?\d+$", "", plain[place]) for place in texts}
    are_references = len(stems) == 1 or texts == called(_REFERENCE)
    if len(texts) > 1 and not (role is Role.REFERENCE and are_references):
        several = ", or several reference1, reference2 and so on" if role is Role.REFERENCE else ""
        raise InputError(
            f"{path}: its fields {' and '.join(repr(names[place]) for place in texts[:4])} could each be the "
            f"{role.value}; call only the right one '{role.value}'{several}"
        )
    ids = [place for place in dict.fromkeys(ids) if place not in texts]
    if not ids and 0 not in texts and _are_distinct(columns[0]) and seem_ids(columns[0]):
        ids = [0]
    return ChosenFields(texts, ids)


def unnamed_fields(
    columns: Sequence[Sequence[str]], has_ids: bool | None, after_tab: bool
) -> ChosenFields | None:
    """Choose among the columns of a table that has no header.

    Args:
        columns: Each column's first values.
        has_ids: The key `ids=`. True makes the first column the ids.
        after_tab: Whether the delimiter is one that prose does not hold, such as a tab.

    Returns:
        The fields, whose `texts` may be more than the caller can use, or None if the lines are no table.
    """
    ids = [
        place
        for place, column in enumerate(columns)
        if (has_ids and place == 0) or (all(column) and _are_ids(column, after_tab and place == 0))
    ]
    ids = [place for place in ids if place == 0 or _are_distinct(columns[place])]  # speakers' ids recur
    ids.sort(key=lambda place: (not _are_distinct(columns[place]), is_number(columns[place][0])))
    ids.sort(key=lambda place: not (has_ids and place == 0))
    rest = [place for place, column in enumerate(columns) if place not in ids and any(column)]
    worded = [place for place in rest if _holds_sentences(columns[place])]
    words = [place for place in rest if place not in worded and not _holds_labels(columns[place])]
    if not ids:
        return ChosenFields(worded, []) if after_tab and worded and not words else None
    if not after_tab and ids[0] != 0 and 0 not in ids and words:
        return None
    # Beside ids, a column of single words holds the sentences only if no other does.
    texts = worded or words or rest[:1]
    ids += [place for place in words if place not in texts and _are_distinct(columns[place])]
    return ChosenFields(texts, ids) if texts else None


def _are_distinct(column: Sequence[str]) -> bool:
    return len(set(column)) == len(column)


def _are_ids(column: Sequence[str], numbers_suffice: bool) -> bool:
    if any(" " in cell for cell in column):
        return False
    return seem_ids(column) or (
        numbers_suffice and all(is_number(cell) or may_be_id(cell) for cell in column)
    )
