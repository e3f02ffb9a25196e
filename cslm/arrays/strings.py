"""Many strings in one buffer, with no Python object for each."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from cslm.arrays.decimals import parse_decimals
from cslm.arrays.spans import distinct_spans, offsets_of
from cslm.disk.files import FilePath, read_utf8
from cslm.errors import InputError

_SEARCHED_AT_ONCE = 1 << 20  # bytes, so that no mask is as large as the file
_MODEL = re.compile(rb"\Ammap lm http|^\\data\\\s+ngram +1 *=", re.MULTILINE)
_LIST = re.compile(
    rb"""\s*(
        \S+[ ]*\|\|\|.*\|\|\|.*\|\|\|                        # Moses and its kin
      | (.*\n){0,100}H-\d+\t                               # fairseq
      | [\[{]\s*(["{][\s\S]{0,4000})?"((hypotheses|hyp_\d+)"\s*:|input"\s*:\s*\[|input1"\s*:)
    )""",
    re.VERBOSE,
)


@dataclass(frozen=True, eq=False)
class Strings:
    """String i is the UTF-8 bytes `data[starts[i]:ends[i]]`."""

    data: np.ndarray  # uint8
    starts: np.ndarray  # int64
    ends: np.ndarray  # int64

    @classmethod
    def of(cls, strings: Iterable[str]) -> Self:
        """A copy of `strings` in one buffer. Anything but a string among them is refused."""
        strings = list(strings)
        try:
            joined = "".join(strings)
            data = bytearray(joined, "utf-8")
        except TypeError:
            kind = next(type(string).__name__ for string in strings if not isinstance(string, str))
            message = f"a sentence must be one string, not a {kind}; join its words with spaces"
            raise InputError(message) from None
        except UnicodeEncodeError as error:
            raise _surrogate_error(error) from None
        # Where every character is one byte, no string need be encoded by itself.
        lengths = map(len, strings) if joined.isascii() else map(len, map(str.encode, strings))
        offsets = offsets_of(np.fromiter(lengths, np.int64, len(strings)))
        return cls(np.frombuffer(data, np.uint8), offsets[:-1], offsets[1:])

    @classmethod
    def of_bytes(cls, encoded: list[bytes]) -> Self:
        """A copy of the UTF-8 strings `encoded` in one buffer."""
        offsets = offsets_of(np.fromiter(map(len, encoded), np.int64, len(encoded)))
        return cls(np.frombuffer(bytearray().join(encoded), np.uint8), offsets[:-1], offsets[1:])

    @classmethod
    def read(cls, path: FilePath) -> Self:
        """The lines of a file. Only LF and CRLF end a line: real corpora have stray CRs inside theirs."""
        return cls.lines_of(read_utf8(path), path)

    @classmethod
    def lines_of(cls, content: bytearray, path: FilePath) -> Self:
        """The lines of `content`, which must not be empty. `path` names it in messages."""
        data = np.frombuffer(content, np.uint8)
        pieces = range(0, len(data), _SEARCHED_AT_ONCE)
        ends = np.concatenate(
            [at + np.flatnonzero(data[at : at + pieces.step] == ord("\n")) for at in pieces]
        )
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
        """The strings that `rows` choose. They share this buffer."""
        return type(self)(self.data, self.starts[rows], self.ends[rows])

    def numbers(self) -> np.ndarray:
        """Each string's value as a float, or NaN if it is not just one decimal number."""
        return parse_decimals(self.data, self.starts, self.ends)

    def distinct(self) -> tuple[Self, np.ndarray]:
        """Each string once, in order of appearance, and where each original is among them."""
        firsts, numbers = distinct_spans(self.data, self.starts, self.ends)
        return self.take(firsts), numbers


def check_is_text(head: bytes, path: FilePath, if_list: str = "give a file with one sentence a line") -> None:
    """Refuse a language model or an n-best list that was given in the place of sentences.

    Args:
        head: The first bytes of the file.
        path: Its name, for the message.
        if_list: The remedy to give if it is an n-best list.
    """
    if _MODEL.search(head):
        raise InputError(f"{path}: is a language model, not text; give it as model=, and sentences here")
    if _LIST.match(head):
        raise InputError(f"{path}: is an n-best list, not text; {if_list}")


def utf8_of_each(sentences: Iterable[str]) -> list[bytes]:
    """Each sentence in UTF-8. A lone surrogate, which JSON can spell but UTF-8 cannot, is refused."""
    try:
        return [sentence.encode() for sentence in sentences]
    except UnicodeEncodeError as error:
        raise _surrogate_error(error) from None


def _surrogate_error(error: UnicodeEncodeError) -> InputError:
    surrogate = error.object[error.start]
    return InputError(f"a sentence has the lone surrogate {surrogate!a}; decode its text as UTF-8")
