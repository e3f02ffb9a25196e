"""Reading a list in any format: whole, or in windows of whole sentences."""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import itemgetter

from cslm.disk.files import FilePath
from rescoring.nbest.formats.base import ListSource
from rescoring.nbest.formats.catalogue import format_named
from rescoring.nbest.lists import NBest, NumberedWindows
from rescoring.nbest.options import DEFAULT_READING, ReadingSettings
from rescoring.nbest.order import ranked
from rescoring.nbest.recognising import chosen_format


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
    list_format = chosen_format(source)
    source.reading = reading.for_format(list_format.name)
    toolkit, windows = list_format.open(source)
    omits_zeros = format_named(toolkit).omits_zeros
    for number, nbest in windows:
        nbest = list_format.checked(ranked(nbest.with_length_term(), source.reading), source)
        yield number, replace(nbest, reading=source.reading, toolkit=toolkit, omits_zeros=omits_zeros)
        del nbest  # or it would be held while the next one is read
