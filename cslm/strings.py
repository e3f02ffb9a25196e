"""Many strings in one buffer, with no Python object for each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from cslm.errors import InputError
from cslm.files import FilePath, read_utf8
from cslm.spans import distinct_spans, offsets_of


@dataclass(frozen=True, eq=False)
class Strings:
    """String i is the UTF-8 bytes `data[starts[i]:ends[i]]`."""

    data: np.ndarray  # uint8
    starts: np.ndarray  # int64
    ends: np.ndarray  # int64

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        encoded = [string.encode() for string in strings]
        offsets = offsets_of(np.array([len(string) for string in encoded], np.int64))
        return cls(np.frombuffer(bytearray().join(encoded), np.uint8), offsets[:-1], offsets[1:])

    @classmethod
    def read(cls, path: FilePath) -> Self:
        """The lines of a file. Only LF and CRLF end a line: real corpora have stray CRs inside theirs."""
        content = read_utf8(path)
        data = np.frombuffer(content, np.uint8)
        ends = np.flatnonzero(data == ord("\n"))
        # One LF proves nothing: a tool that took the file for one line may have added it.
        if len(ends) <= 1 and content.strip().count(b"\r") > 2 * len(ends):
            raise InputError(f"{path}: its lines end in CR alone; save it with LF or CRLF line ends")
        if data[-1] != ord("\n"):
            ends = np.append(ends, len(data))
        starts = np.concatenate([[0], ends[:-1] + 1])
        return cls(data, starts, ends - ((ends > starts) & (data[ends - 1] == ord("\r"))))

    def __len__(self) -> int:
        return len(self.starts)

    def __iter__(self) -> Iterator[str]:
        view = self.data.data
        for start, end in zip(self.starts.tolist(), self.ends.tolist(), strict=True):
            yield str(view[start:end], "utf-8")

    def take(self, rows: np.ndarray | slice) -> Self:
        return type(self)(self.data, self.starts[rows], self.ends[rows])

    def distinct(self) -> tuple[Self, np.ndarray]:
        """Each string once, in order of appearance, and where each original is among them."""
        firsts, numbers = distinct_spans(self.data, self.starts, self.ends)
        return self.take(firsts), numbers
