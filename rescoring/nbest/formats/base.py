"""What a list format states about itself, and the two ways to read one.

A new format is usually a `SentenceFormat`, with the methods `recognises` and `sentences`.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import IO

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.disk.files import FilePath
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.nbest import order
from rescoring.nbest.lists import NBest, NumberedWindows
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.sentences import SentenceList, packed, packed_windows

NUMBER_PATTERN = rb"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
SCORE_PATTERN = rb"(?:" + NUMBER_PATTERN + rb"|-inf)"  # as C++ prints a log-probability
EMPTY_FILE = "the file is empty; check the step that wrote it"
SAMPLE_LINES, _SAMPLE_LISTS, _SAMPLE_HYPOTHESES = 500, 500, 20_000  # enough to tell what the scores are


class ListSource:
    """A list that is being read: its file or folder, and how it is to be read."""

    def __init__(
        self, path: FilePath, reading: ReadingSettings, window_bytes: int, wanted: Callable[[int], bool]
    ) -> None:
        self.path, self.is_folder = path, Path(path).is_dir()
        self.reading = reading  # its open keys are filled in from the first lists
        self.window_bytes, self.wanted = window_bytes, wanted  # as in `read_numbered_windows`
        # The format of another list from the same decoder, which settles what this one does not tell.
        self.earlier_format = reading.earlier.format if reading.earlier else None
        self._stream = None if self.is_folder else Stream(path)  # opened once, as it may be a pipe
        self.head = self._stream.head.lstrip() if self._stream else b""  # the file's first 256 kB

    @property
    def stream(self) -> Stream:
        """The open file. A folder is refused here, as any other path that cannot be read is."""
        return self._stream or Stream(self.path)

    def error(self, message: str) -> InputError:
        """A refusal of the whole list."""
        return InputError(f"{self.path}: {message}")


class ListFormat(ABC):
    """One toolkit's way of writing n-best lists. A subclass sets the traits in which it differs."""

    is_speech = False  # a recogniser writes it, so it is tuned for WER
    has_bars = False  # ||| stands between the fields of its lines
    omits_zeros = False  # a feature that is absent is 0
    counts_from_zero = False  # its ids number the input's lines from 0, even where the first has no list
    keeps_added_length = False  # a copy of its lines gains the WordPenalty0 that reading adds
    list_order = order.ListOrder.BEST_FIRST
    total_parts: frozenset[str] = frozenset()  # the features from which `totals` makes the total
    own_keys: tuple[str, ...] = ()  # the reading options that are refused for other formats

    def __init__(self, name: str) -> None:
        self.name = name

    @property
    def is_remembered(self) -> bool:
        """Whether a list that is written in another format must name this one, to keep its traits."""
        return self.is_speech or self.omits_zeros

    @abstractmethod
    def recognises(self, source: ListSource) -> bool:
        """Whether a file or folder has this format, judged without reading on from `source.head`.

        Raises:
            InputError: The file is this toolkit's, but not its list. The message says what to give instead.
        """

    @abstractmethod
    def open(self, source: ListSource) -> tuple[str, NumberedWindows]:
        """Settle `source.reading` from the first lists.

        Returns:
            The format that the list first had, and the wanted windows, which are read as they are asked for.
        """

    def totals(self, nbest: NBest, reading: ReadingSettings) -> np.ndarray:
        """The list's totals, where they depend on a key of the settled `reading`."""
        return nbest.totals

    def checked(self, window: NBest, source: ListSource) -> NBest:
        """The window, unless its ranking shows a fault that is particular to this format."""
        return window


class SentenceFormat(ListFormat):
    """A format that is read in plain Python, one sentence's list at a time."""

    @abstractmethod
    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        """Each sentence's list, in the order of the file. The caller checks the ids and the numbers."""

    def settled(self, sample: NBest, source: ListSource) -> ReadingSettings:
        """`source.reading`, with the keys that make the scores of the first lists agree with their order."""
        return order.settled(sample, source.reading, source.path, self.list_order)

    def open(self, source: ListSource) -> tuple[str, NumberedWindows]:
        sentences, first, hypotheses = self.sentences(source), [], 0
        for sentence in sentences:
            first.append(sentence)
            hypotheses += len(sentence.texts)
            if len(first) >= _SAMPLE_LISTS or hypotheses >= _SAMPLE_HYPOTHESES:
                break
        if not first:
            raise source.error(f"holds no {self.name} list; check the step that wrote it, and format=")
        if first[0].totals is None:
            announce(f"{source.path}: has no scores, so the order of each list stands in for them")
            source.reading = replace(source.reading, has_scores=False)
        source.reading = self.settled(packed(first), source)
        sentences = chain(iter(first), sentences)  # iter() lets go of the first lists once they are read
        return first[0].toolkit or self.name, packed_windows(sentences, source.window_bytes, source.wanted)


class ArrayFormat(ListFormat):
    """A format whose lines are parsed straight into arrays, which is several times faster."""

    @abstractmethod
    def first_totals(self, lines: bytes) -> list[tuple[bytes, bytes]]:
        """The sentence id and the total, as they are spelled, of up to SAMPLE_LINES hypotheses in `lines`."""

    @abstractmethod
    def windows(self, source: ListSource) -> NumberedWindows:
        """The wanted windows of the file, with their numbers."""

    def toolkit(self, source: ListSource) -> str:
        """The format that the list first had."""
        return self.name

    def open(self, source: ListSource) -> tuple[str, NumberedWindows]:
        rows = self.first_totals(source.head.rpartition(b"\n")[0])
        rows = [row for row in rows if len(row[1]) < 40 and re.fullmatch(NUMBER_PATTERN, row[1])]
        totals = np.nan_to_num([float(total) for _, total in rows], posinf=0, neginf=0)
        sizes = np.array([len(list(own)) for _, own in groupby(sentence for sentence, _ in rows)], np.int64)
        steps = order.ScoreSteps.of(totals, offsets_of(sizes))
        source.reading = order.settled_by_totals(totals, steps, source.reading, source.path, self.list_order)
        return self.toolkit(source), self.windows(source)


class WritableFormat(ListFormat):
    """A format that lists are also written in."""

    suffix_pattern: str  # matches the suffixes of the file names that choose it

    @abstractmethod
    def write(self, nbest: NBest, file: IO[bytes], tell_losses: bool) -> None:
        """Append a list or a window to `file`. With `tell_losses`, announce what has no place there."""

    def cannot_hold(self, nbest: NBest) -> str | None:
        """What would make the list read or rank otherwise once it is written, in words."""
        return None
