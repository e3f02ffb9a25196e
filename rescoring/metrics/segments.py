"""References of whole recordings, for lists and hypotheses of their segments.

`cslm recognize` calls a long recording's segments NAME-seg0001 and so on. To score hypotheses, the segments
are joined. To tune, each list needs a reference of its own, so the recording's is cut where its alignment
with the first pass crosses from one segment to the next (as in Matusov et al., 2005).
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, chain, pairwise

from rapidfuzz.distance import Levenshtein

from cslm.arrays.strings import Strings
from cslm.runtime.decisions import announce
from cslm.text.files import SentenceFile
from cslm.text.files.joining import best_match, with_recognised_ids
from cslm.text.files.reading import reread_with_ids
from cslm.text.scripts import characters_of, continued

SEGMENT_MARK = "-seg"  # between a recording's id and a segment's number

Recordings = dict[str, list[int]]  # by a recording's id, the places of its segments, in their order

_SEGMENT_ID = re.compile(rf"(.+){SEGMENT_MARK}\d{{4,}}")


def recordings_of(ids: Sequence[str], references: SentenceFile) -> Recordings | None:
    """The recordings that the `ids` belong to, if some are segments' and the `references` are not."""
    if not (segments := [name for name in ids if SEGMENT_MARK in name and _SEGMENT_ID.fullmatch(name)]):
        return None
    recordings = _grouped(ids)
    if best_match(references.id_columns(), segments).found:
        return None
    if references.ids is None and references.filled == len(ids):  # a line for each segment
        return None
    is_named = with_recognised_ids(references, list(recordings)).ids is not None
    return recordings if is_named or references.filled == len(recordings) else None


def by_recording(outputs: list[SentenceFile], references: SentenceFile) -> list[SentenceFile]:
    """The files of hypotheses, with each recording's segments joined if the `references` need that."""
    return [_joined(file, references) for file in outputs]


def by_segment(
    references: Sequence[Sequence[str]], recordings: Recordings, first_pass: Sequence[str]
) -> list[list[str]]:
    """From the `references` of each of the `recordings` to those of each segment in the `first_pass`."""
    found: list[list[str]] = [[] for _ in first_pass]
    for own, rows in zip(references, recordings.values(), strict=True):
        for reference in own:
            for row, share in zip(rows, shares(reference, [first_pass[row] for row in rows]), strict=True):
                found[row].append(share)
    return found


def shares(reference: str, heard: Sequence[str]) -> list[str]:
    """Cut a recording's `reference` into a piece for each segment, given the text `heard` in each.

    The pieces have no more errors together than the whole has. Case and punctuation play no part.
    """
    if len(heard) == 1:
        return [reference]
    units, by_text = _units(reference), list(map(_units, heard))
    starts, end = [], 0
    for unit in units:
        starts.append(reference.index(unit, end))
        end = starts[-1] + len(unit)
    places: list[int] = []  # for each unit that was heard, how many of the reference's come before it
    for step in Levenshtein.opcodes(_compared(list(chain(*by_text))), _compared(units)):
        count = step.src_end - step.src_start
        places += [min(step.dest_start + each, step.dest_end) for each in range(count)]
    places.append(len(units))
    starts.append(len(reference))
    cuts = [starts[places[count]] for count in accumulate(map(len, by_text))]
    return [reference[start:stop].strip() for start, stop in pairwise([0, *cuts])]


def _joined(file: SentenceFile, references: SentenceFile) -> SentenceFile:
    buffer = (file.texts if file.ids is None else file.ids).data.data
    if not re.search(rf"{SEGMENT_MARK}\d{{4}}".encode(), buffer):  # which spares long files any Python a line
        return file
    if file.may_have_ids and any(_SEGMENT_ID.fullmatch(line.partition(" ")[0]) for line in file.texts):
        file = reread_with_ids(file)  # the other recordings' ids looked like words
    if file.ids is None or not (recordings := recordings_of(file.names(), references)):
        return file
    announce(f"{file.path}: the segments of each recording are joined, as in {references.path}")
    return replace(
        file,
        texts=Strings.of(continued(file.take(rows)) for rows in recordings.values()),
        ids=Strings.of(recordings),
        line_numbers=None,
        other_ids=(),
        has_field_names=file.has_field_names or len(recordings) == 1,  # one reference needs no id
    )


def _grouped(ids: Sequence[str]) -> Recordings:
    recordings = defaultdict[str, list[int]](list)
    for row, name in enumerate(ids):
        recordings[segment[1] if (segment := _SEGMENT_ID.fullmatch(name)) else name].append(row)
    return {name: sorted(rows, key=ids.__getitem__) for name, rows in recordings.items()}


def _units(text: str) -> list[str]:
    return [unit for word in text.split() for unit in characters_of(word)]


def _compared(units: list[str]) -> list[str]:
    return [re.sub(r"\W", "", unit.casefold()) for unit in units]
