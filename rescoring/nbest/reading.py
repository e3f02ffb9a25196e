"""Reading a list in any format: whole, or in windows of whole sentences.

Its format is the one that `format=` names, or else the first that recognises the list.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import itemgetter

from cslm.disk.files import FilePath, check_utf8
from cslm.errors import InputError
from rescoring.nbest.formats.base import EMPTY_FILE, ListFormat, ListSource
from rescoring.nbest.formats.catalogue import LIST_FORMATS, all_formats, format_named
from rescoring.nbest.lists import NBest, NumberedWindows
from rescoring.nbest.options import DEFAULT_READING, ReadingSettings
from rescoring.nbest.order import ranked


def read_nbest(path: FilePath, reading: ReadingSettings = DEFAULT_READING) -> NBest:
    """The whole list in a file or folder. What `reading` leaves open is told from the list."""
    (nbest,) = read_windows(path, sys.maxsize, reading)
    return nbest


def read_windows(
    path: FilePath, window_bytes: int, reading: ReadingSettings = DEFAULT_READING
) -> Iterator[NBest]:
    """The list in windows of whole sentences. Only a window of one sentence exceeds `window_bytes`."""
    return map(itemgetter(1), read_numbered_windows(path, window_bytes, lambda number: True, reading))


def read_numbered_windows(
    path: FilePath,
    window_bytes: int,
    wanted: Callable[[int], bool],
    reading: ReadingSettings = DEFAULT_READING,
) -> NumberedWindows:
    """Those of `read_windows` whose numbers, counted from 0, are `wanted`. Each comes after its number."""
    source = ListSource(path, reading, window_bytes, wanted)
    list_format = _chosen_format(source)
    source.reading = reading.for_format(list_format.name)
    toolkit, windows = list_format.open(source)
    source.reading.check_scores_agree(reading.earlier, path)
    omits_zeros = format_named(toolkit).omits_zeros
    for number, nbest in windows:
        nbest = list_format.checked(ranked(nbest.with_length_term(), source.reading), source)
        nbest = nbest.cut(source.reading.hypotheses)
        yield number, replace(nbest, reading=source.reading, toolkit=toolkit, omits_zeros=omits_zeros)
        del nbest  # or it would be held while the next one is read


def _chosen_format(source: ListSource) -> ListFormat:
    """The format that `source` is read as. A key that belongs to another format is refused."""
    chosen = format_named(source.reading.format) if source.reading.format else _recognised(source)
    for key in dict.fromkeys(key for each in all_formats() for key in each.own_keys):
        if getattr(source.reading, key) is not None and key not in chosen.own_keys:
            owners = ", ".join(each.name for each in all_formats() if key in each.own_keys)
            fault = f"is for {owners} lists, but {source.path} is read as {chosen.name}"
            raise InputError(f"{key}=: {fault}; leave it out")
    return chosen


def _recognised(source: ListSource) -> ListFormat:
    if not source.is_folder:
        if not source.head:
            raise source.error(EMPTY_FILE)
        if source.head.startswith((b"mmap lm", b"\\data\\")) or b"\n\\data\\" in source.head:
            raise source.error("is a language model, not an n-best list; give it as model=")
        check_utf8(source.stream.head.rpartition(b"\n")[0], source.path)
    for each in all_formats():
        if each.recognises(source):
            return each
    if source.is_folder:
        raise source.error(
            "holds neither ESPnet's 1best_recog folders, nor Kaldi's text and costs, nor a recogniser's JSON "
            "for each recording; name a list's file, or such a folder"
        )
    raise source.error(
        "is no n-best list that can be recognised, such as 'id ||| text ||| features ||| total'; "
        "if it has the same number of plain lines for each sentence, give that as beam_size=, "
        "such as beam_size=1 for plain transcripts; "
        f"or else give format= as one of {', '.join(LIST_FORMATS)}"
    )
