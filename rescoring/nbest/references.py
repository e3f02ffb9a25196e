"""The references that a list holds, for a key that takes a file of sentences."""

from contextlib import suppress
from itertools import zip_longest
from pathlib import Path

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.decisions import announced_on_success
from cslm.text.files import Role, SentenceFile, read_sentences
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.reading import read_windows

_WINDOW_BYTES = 1 << 24
_UNRANKED = ReadingSettings(rank_by="order")  # what the scores are does not matter here


def read_reference_file(path: FilePath, has_ids: bool | None = None) -> SentenceFile:
    """Read a file of sentences, or else a list that holds references. `has_ids` is the key `ids=`."""
    try:
        with announced_on_success():
            return read_sentences(path, Role.REFERENCE, has_ids)
    except InputError:
        if found := _references_by_id(path):
            return _as_file(path, found)
        raise


def _references_by_id(path: FilePath) -> dict[str, list[str]]:
    """Nothing, unless `path` is a list with references for every sentence. A pipe cannot be read again."""
    found: dict[str, list[str]] = {}
    if Path(path).is_fifo() or str(path).startswith("/dev/"):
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
