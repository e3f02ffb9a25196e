"""The lists that are finished, in a file that only grows. A job that was stopped resumes from it."""

import json
import os
import zlib
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, Self

import orjson

from cslm.disk.reads import FileState
from rescoring.recognition.entries import FIRST_TEXT, Entry
from rescoring.recognition.inputs.recordings import Recording


class _Line(NamedTuple):
    position: int
    is_last: bool
    first_text: str


class Journal:
    """Each line has a checksum, a recording's key, whether the piece is its last, and the piece's entry.

    A key holds the size and the time of the file, so a recording that has changed is recognised anew.
    """

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, path.open("a+b")
        self._lines = defaultdict[str, list[_Line]](list)
        self._keys: dict[Recording, str] = {}
        self._file.seek(0)
        end = 0
        for line in self._file:
            if line != _sealed(line[9:-1]):  # a job was killed in the middle of it
                break
            key, is_last, entry = orjson.loads(line[9:])
            self._lines[key].append(_Line(end, is_last, entry[FIRST_TEXT]))
            end += len(line)
        self._file.truncate(end)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()
        if not any(self._lines.values()):
            self._path.unlink(missing_ok=True)

    def count(self, recording: Recording) -> int:
        """How many of its pieces are done."""
        return len(self._of(recording))

    def is_done(self, recording: Recording) -> bool:
        return bool(lines := self._of(recording)) and lines[-1].is_last

    def add(self, recording: Recording, is_last: bool, entry: Entry) -> None:
        """Note the recording's next piece."""
        lines, position = self._of(recording), self._file.seek(0, os.SEEK_END)
        self._file.write(_sealed(orjson.dumps([self._keys[recording], is_last, entry])))
        self._file.flush()
        lines.append(_Line(position, is_last, entry[FIRST_TEXT]))

    def first_texts(self, recording: Recording) -> list[str]:
        """The best text of each of its pieces."""
        return [line.first_text for line in self._of(recording)]

    def entries(self, recording: Recording) -> Iterator[Entry]:
        """Those of its pieces, each read as it is asked for."""
        for line in self._of(recording):
            self._file.seek(line.position)
            yield orjson.loads(self._file.readline()[9:])[2]

    def _of(self, recording: Recording) -> list[_Line]:
        if recording not in self._keys:
            path = recording.path and recording.path.absolute()
            state = path and FileState.of(path)
            stretch = recording.member, recording.offset, recording.duration
            self._keys[recording] = json.dumps([recording.id, str(path), state and state[1:3], *stretch])
        return self._lines[self._keys[recording]]


def _sealed(content: bytes) -> bytes:
    return b"%08x %b\n" % (zlib.crc32(content), content)
