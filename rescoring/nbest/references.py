"""The references that a list holds, for a key that takes a file of sentences."""

from contextlib import suppress
from itertools import zip_longest

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath, can_be_read_again
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announced_on_success
from cslm.text.files import Role, SentenceFile, read_sentences
from rescoring.nbest.formats.table.columns import Columns, is_any_text, is_header
from rescoring.nbest.formats.table.header import Table
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_windows

_WINDOW_BYTES = 1 << 24
_UNRANKED = ReadingSettings(rank_by="order")  # what the scores are does not matter here


def read_reference_file(path: FilePath, has_ids: bool | None = None) -> SentenceFile:
    """Read a file of sentences, or else a list that holds references. `has_ids` is the key `ids=`."""
    try:
        with announced_on_success():
            file = read_sentences(path, Role.REFERENCE, has_ids)
            if file.form and _has_only_hypotheses(file):
                raise InputError(
                    f"{path}: is an n-best list without references; give a file of those, or if these "
                    "are the references, call their field 'reference'"
                )
            return file
    except InputError:
        if found := _references_by_id(path):
            return _as_file(path, found)
        raise


def _has_only_hypotheses(file: SentenceFile) -> bool:
    """Whether it is a list, whose hypotheses would pass for several references and so score perfectly."""
    if not can_be_read_again(file.path):
        return False
    with suppress(InputError), announced_on_success():
        window = next(read_windows(file.path, _WINDOW_BYTES, _UNRANKED))
        is_bare = len(window) > len(window.ids) and not any(window.own_references() or ())
        if not is_bare or (window.toolkit == "table" and _may_hold_references(file)):
            raise InputError(f"{file.path}: is no list")  # so that nothing is said of reading it as one
        return True
    return False


def _may_hold_references(table: SentenceFile) -> bool:
    """A column such as `text` may, unless the rows of one id are scored or ranked."""
    names = Table.read(Stream(table.path), is_header, "text").names
    columns = Columns.of(names)
    has_distinct_ids = table.ids is not None and len(table.ids.distinct()[0]) == len(table.ids)
    is_ranked = bool(columns.scores) or columns.rank is not None
    return is_any_text(names[columns.texts[0]]) and (has_distinct_ids or not is_ranked)


def _references_by_id(path: FilePath) -> dict[str, list[str]]:
    """Nothing, unless `path` is a list with references for every sentence."""
    found: dict[str, list[str]] = {}
    if not can_be_read_again(path):
        return found
    with suppress(InputError), announced_on_success():
        for window in read_windows(path, _WINDOW_BYTES, _UNRANKED):
            references = window.own_references()
            if not (references and all(references)):
                raise InputError(f"{path}: lacks references")
            found.update(zip(window.ids, map(list, references), strict=True))
        return found
    return {}


def _as_file(path: FilePath, references: dict[str, list[str]]) -> SentenceFile:
    """Numbered sentences are put in order, as `rerank` writes them. Counted from 0, they need no ids."""
    ids = sorted(references, key=int) if all(map(str.isdecimal, references)) else list(references)
    texts, *others = map(Strings.of, zip_longest(*(references[name] for name in ids), fillvalue=""))
    are_counted = ids == list(map(str, range(len(ids))))
    return SentenceFile(
        path,
        Role.REFERENCE,
        texts,
        ids=None if are_counted else Strings.of(ids),
        line_numbers=np.arange(1, len(ids) + 1),
        form="an n-best list",
        other_texts=tuple(others),
        has_field_names=True,
    )
