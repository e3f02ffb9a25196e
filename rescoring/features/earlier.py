"""The sentences before each list in its recording or document, for models that read them first.

An earlier sentence is the first pass's choice from its list. So it owes nothing to references or to weights,
all lists can be scored at once, and a list's scores are the same in any window or shard.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.runtime.plurals import counted
from rescoring.nbest.formats.catalogue import format_named
from rescoring.nbest.lists import NBest

Earlier = Mapping[str, tuple[str, ...]]  # by a list's id, oldest first
Places = list[tuple[str, float]]  # for each list: its document, and what orders it there

DOCUMENT_KEYS = ("document", "document_id", "doc", "doc_id", "recording", "recording_id", "audio_filepath")
_POSITION_KEYS = ("start", "start_time", "offset")
_NUMBERED = re.compile(r"(.*?)(\d+)")
_TIMED = re.compile(r"(.*?)(\d+(?:\.\d+)?)[-_](\d+(?:\.\d+)?)")
_MOST_ALONE = 0.9  # documents for each list; with more, the ids do not name documents
_WIDEST_STEP = 10  # between one document's numbers, at the median; a corpus's clip numbers are far sparser


def earlier_sentences(windows: Iterable[NBest], count: int, name: object) -> Earlier:
    """Up to `count` earlier sentences for each list in the `windows` of a file, which is called `name`."""
    ids, choices, fields = list[str](), list[str](), list[dict[str, Any]]()
    are_utterances = False
    for window in windows:
        are_utterances = _are_utterances(window)
        ids += window.ids
        choices += window.texts.take(window.best(window.totals))
        fields += window.other_keys.of_sentences if window.other_keys else [{}] * len(window.ids)
    if len(ids) == 1:
        return {ids[0]: ()}
    # A text's lines follow each other, but utterances, or lists with a document each, may be in any order.
    are_utterances |= any(each.get(key) is not None for each in fields for key in DOCUMENT_KEYS)
    by_id = None if are_utterances and all(map(str.isdecimal, ids)) else _by_id(ids)
    places, evidence = _by_field(ids, fields) or by_id or (None, "")
    if places is None:
        raise InputError(
            f"context={count}: the ids of {name}, such as {ids[0]} and {ids[1]}, show no order; name the "
            "lists RECORDING-NUMBER, give each a field 'recording' or 'document' in JSON, or give context=0"
        )
    documents = counted(_count_documents(places), "document")
    announce(f"{name}: the {len(ids)} lists are of {documents}, going by {evidence}")
    said, earlier = defaultdict[str, list[str]](list), {}
    for number in sorted(range(len(ids)), key=places.__getitem__):
        before = said[places[number][0]]
        earlier[ids[number]] = tuple(before[-count:])
        before += as_context([choices[number]])
    return earlier


def as_context(sentences: Iterable[str]) -> tuple[str, ...]:
    """The sentences as they are read, from a file or from a request: with single spaces, and none blank."""
    return tuple(" ".join(words) for words in map(str.split, sentences) if words)


def _are_utterances(nbest: NBest) -> bool:
    """Whether a recogniser made the lists, and not as the segments of a recording."""
    if not (nbest.toolkit and nbest.is_speech):
        return False
    return "segments" not in format_named(nbest.toolkit).own_keys


def _by_field(ids: Sequence[str], fields: Sequence[Mapping[str, Any]]) -> tuple[Places, str] | None:
    """Each list's place, if a field names its document, and the evidence to announce.

    Within a document, start times give the order; or else the ids, or the file. A list may be in no document.
    """
    for key in DOCUMENT_KEYS:
        documents = [
            f"list {name}" if each.get(key) is None else f"document {each[key]}"
            for name, each in zip(ids, fields, strict=True)
        ]
        if len(set(documents)) == len(ids):
            continue
        for position in _POSITION_KEYS:
            if all(isinstance(each.get(position), Real) for each in fields):
                starts = [each[position] for each in fields]
                return list(zip(documents, starts, strict=True)), f"the fields {key} and {position}"
        if found := _by_id(ids):
            places = list(zip(documents, (number for _, number in found[0]), strict=True))
            if len(set(places)) == len(ids):
                return places, f"the field {key} and the ids"
        return list(zip(documents, range(len(ids)), strict=True)), f"the field {key} and the file's order"
    return None


def _by_id(ids: Sequence[str]) -> tuple[Places, str] | None:
    """Each list's place, if the ids show it, and the evidence to announce.

    Ids may end in a running number, as LibriSpeech's do, or in a start and an end time, as Kaldi's do.
    """
    if len(numbered := list(filter(None, map(_NUMBERED.fullmatch, ids)))) < len(ids):
        return None
    places = [(each[1], float(each[2])) for each in numbered]
    if (documents := _count_documents(places)) == 1:
        steps = np.diff(sorted(number for _, number in places))
        return (places, "the numbers in their ids") if np.median(steps) <= _WIDEST_STEP else None
    if documents <= _MOST_ALONE * len(ids):
        return places, "the numbers that end their ids"
    timed = [each for each in map(_TIMED.fullmatch, ids) if each and float(each[2]) < float(each[3])]
    places = [(each[1], float(each[2])) for each in timed]
    if len(timed) == len(ids) and _count_documents(places) <= _MOST_ALONE * len(ids):
        return places, "the times that end their ids"
    return None


def _count_documents(places: Places) -> int:
    return len({document for document, _ in places})
