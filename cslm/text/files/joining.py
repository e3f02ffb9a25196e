"""Finding a file's sentences for those of a list or of another file: by id, by number, or in order."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cslm.arrays.scanning import compacted, holding
from cslm.arrays.spans import distinct_spans, offsets_of
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.decisions import announce, announced_on_success
from cslm.text.files.fields import Role
from cslm.text.files.file import SentenceFile
from cslm.text.files.ids import AUDIO_SUFFIX, are_consecutive, are_joined_words, is_number, may_be_id
from cslm.text.files.layouts import REMEDY, is_numbered
from cslm.text.files.named_lines import possible_ids
from cslm.text.files.reading import read_sentences, reread_with_ids
from cslm.text.files.rows import first_lines
from cslm.text.vocabulary import composed

_LEAST_FOUND = 3  # of a list's numbers at the starts of lines, before that is no chance
_LEAST_WORDS_FOUND = 10  # the same, for ids that could be words
_NOT_ASCII = bytes(range(128, 256))
_TOKEN = re.compile(r"\w(?:[\w.-]*\w)?")


def _stem(name: str) -> str:
    return AUDIO_SUFFIX.sub("", re.split(r"[/\\]", composed(name))[-1])


def _unpadded(name: str) -> str:
    return str(int(name)) if is_number(name) else name


# Ways to compare ids, from the strictest on, each with what it ignores.
_SPELLINGS: dict[str, Callable[[str], str]] = {
    "": composed,
    "leading zeros": _unpadded,
    "final colons": lambda name: composed(name).removesuffix(":"),
    "audio suffixes": lambda name: AUDIO_SUFFIX.sub("", composed(name)),
    "folders and audio suffixes": _stem,
    "case": lambda name: composed(name).casefold(),
    "case, folders and audio suffixes": lambda name: _unpadded(_stem(name).casefold()),
}


class IdMatch(NamedTuple):
    """For each wanted id, its row in the file, or None."""

    rows: list[int | None]
    ignored: str  # the differences in spelling, for messages

    @property
    def found(self) -> int:
        return len(self.rows) - self.rows.count(None)


def best_match(columns: Sequence[Sequence[str]], wanted: Sequence[str]) -> IdMatch:
    """Find the `wanted` ids in the one of a file's `columns` of ids, and the spelling, that finds most.

    A spelling that would make two ids one is not used.
    """
    best = IdMatch([None] * len(wanted), "")
    for ignored, spell in _SPELLINGS.items():
        spelled = list(map(spell, wanted))
        for place, column in enumerate(columns):
            rows = {spell(name): row for row, name in enumerate(column)}
            distinct = len(column) if place else len(set(column))
            if len(rows) == distinct and len(set(spelled)) == len(set(wanted)):
                match = IdMatch([rows.get(name) for name in spelled], ignored)
                best = match if match.found > best.found else best
            if best.found == len(wanted):
                return best
    return best


def with_recognised_ids(file: SentenceFile, ids: Sequence[str]) -> SentenceFile:
    """The file, read again with ids if its lines start with these, though they did not look like ids."""
    if not file.may_have_ids or not (own := possible_ids(file.texts)):
        return file
    if all(map(is_number, ids)):  # a sentence may start with a number
        found = best_match([own], ids).found if all(map(is_number, own)) else 0
        is_named = found == len(ids) > 1 or found > max(len(ids) / 2, _LEAST_FOUND)
    else:
        is_named = 2 * best_match([own], ids).found > len(set(ids)) or set(own) <= set(ids)
    if is_named:
        return reread_with_ids(file)
    if is_numbered(file):
        raise InputError(
            f"{file.path}: its lines start with their numbers; "
            "say ids=true if those are ids, or ids=false if they are words"
        )
    _check_lacks(file, ids)
    return file


def _check_lacks(file: SentenceFile, ids: Sequence[str]) -> None:
    """Whatever the layout, lines that each hold another of the ids are no plain text."""
    if all(map(is_number, ids)):
        return
    lines = first_lines(file.texts)
    wanted = {max(_tokens(_stem(name)), key=len, default=""): name for name in ids}
    found = set()
    for tokens in map(_tokens, lines):
        held = [token for token in tokens if token in wanted and not is_number(token)]
        if len(set(held)) == 1 and len(tokens) > 1:  # a lone word is the sentence, even if it names its file
            found.add(wanted[held[0]])
    if len(found) < _LEAST_WORDS_FOUND:
        found = {name for name in found if may_be_id(name) or are_joined_words(name)}
    if 2 * len(found) > len(lines):
        raise InputError(
            f"{file.path}: its lines hold the sentences' ids, such as {min(found)}, "
            f"in a layout that is not read; {REMEDY}"
        )


def _tokens(text: str) -> list[str]:
    return [AUDIO_SUFFIX.sub("", token) for token in _TOKEN.findall(composed(text).casefold())]


def rows_of_the_same_ids(files: Sequence[SentenceFile]) -> list[np.ndarray | slice] | None:
    """Each file's rows in the order of the first's, if all have the very same ASCII ids, each once.

    That is the usual case, and it takes no Python for each line. Any other is for `rows_by_id`.
    """
    columns = [file.ids for file in files if file.ids is not None]
    if len(columns) < len(files) or len(set(map(len, columns))) > 1 or holding(columns[0], _NOT_ASCII).any():
        return None
    count = len(columns[0])
    own = list(map(compacted, columns))
    offsets = offsets_of(np.concatenate([column.ends - column.starts for column in own]))
    _, numbers = distinct_spans(np.concatenate([column.data for column in own]), offsets[:-1], offsets[1:])
    by_file, in_order = numbers.reshape(len(files), count), np.arange(count)
    if (np.sort(by_file) != in_order).any():
        return None
    return [slice(None) if (each == in_order).all() else each.argsort() for each in by_file]


def rows_by_id(file: SentenceFile, ids: Sequence[str], may_lack: bool = False) -> list[int | None]:
    """The row of each of the `ids`, in a file with ids. With `may_lack`, some may be None."""
    names, match = file.names(), best_match(file.id_columns(), ids)
    if match.found < len(ids) and not (may_lack and match.found):
        remedy = "give a line for each"
        if not match.found:
            order = ", or say ids=false to take its sentences in order" if file.has_field_names else ""
            remedy = f"none matches, as its ids are such as {names[0]}, so give both the same ids{order}"
        elif strangers := sorted(set(range(len(names))).difference(match.rows)):
            remedy += f" (it has {names[strangers[0]]}, which is not needed)"
        raise InputError(
            f"{file.path}: has no line for sentence {ids[match.rows.index(None)]} (it names {len(names)} "
            f"sentences, and {len(ids)} are needed); {remedy}"
        )
    if match.ignored and not (file.has_field_names and "case" not in match.ignored):
        announce(f"{file.path}: its ids, such as {names[0]}, are matched without regard to {match.ignored}")
    return match.rows


def is_joined_by_id(file: SentenceFile, ids: Sequence[str]) -> bool:
    """Whether both sides have ids. A list's numbers may be no more than its sentences' places."""
    if file.ids is None:
        return False
    if not all(map(is_number, ids)):
        return True
    columns = file.id_columns()
    if min(map(int, ids)) == 0:  # then 7.wav need not be sentence 7
        columns = [column for column in columns if all(map(is_number, column))]
    found = best_match(columns, ids).found
    sides = ids, [_stem(name) for name in file.ids]
    is_renumbered = len(set(file.ids)) == len(ids) and all(
        are_consecutive(side) and min(map(int, side)) <= 1 for side in sides
    )
    return found == len(ids) or (found > 0 and not is_renumbered)


def rows_for(file: SentenceFile, ids: Sequence[str]) -> list[int]:
    """The file's row for each of a list's sentence `ids`: by id, or else by number or in order."""
    if is_joined_by_id(file, ids):
        return [row for row in rows_by_id(file, ids) if row is not None]
    are_numbers = all(map(is_number, ids))
    rows = file.rows_numbered(list(map(int, ids)) if are_numbers else range(len(ids)))
    if file.ids is None:
        return rows
    names = list(file.ids)
    if are_consecutive(names) and len(set(names)) == len(names):  # one side counts from 0, and one from 1
        order = sorted(range(len(names)), key=lambda row: int(names[row]))
        announce(f"{file.path}: its sentence {names[order[0]]} is taken for the first, and so on")
        return [order[row] for row in rows]
    announce(f"{file.path}: its sentences are taken in order, as the list has numbers in place of ids")
    return rows


@announced_on_success()
def read_sources(path: FilePath, ids: Sequence[str], has_ids: bool | None = None) -> dict[str, str]:
    """The source of each of a list's sentence `ids`, by id. The file's other lines are unused."""
    file = with_recognised_ids(read_sentences(path, Role.SOURCE, has_ids), ids)
    return dict(zip(ids, file.take(rows_for(file, ids)), strict=True))
