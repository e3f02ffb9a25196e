"""A long file of sentences, read a part at a time and as often as needed.

The form of plain lines, and of lines with ids, shows at the file's two ends. So those ends are parsed as one
short file, and the lines between them are taken in the same way. Any other file is held whole.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile, gettempdir
from typing import IO, NamedTuple

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.disk.reads import FileState
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announced_on_success
from cslm.text.files.cells import QUOTING_SAMPLE
from cslm.text.files.fields import Role
from cslm.text.files.named_lines import split_ids
from cslm.text.files.reading import check_head, file_of_content, is_told_by_its_ends
from cslm.text.files.rows import FORM_SAMPLE

_PART_BYTES = 1 << 21
_HEAD_LINES = QUOTING_SAMPLE + FORM_SAMPLE  # all that the guess of a form looks at, at the top


class _NamedLines(NamedTuple):
    """The lines from `first` to `last`, counted from 1, have ids. Any others are a header or remarks."""

    first: int
    last: int
    is_trn: bool


class StreamedSentences:
    """The sentences that `read_sentences` finds in a text, with the same guesses and refusals.

    Args:
        path: The file.
        has_ids: The key `ids=`.
        cleanup: Closes the temporary copy that a long pipe needs.
        folder: Where to make that copy, if not in TMPDIR.
    """

    def __init__(
        self, path: FilePath, has_ids: bool | None, cleanup: ExitStack, folder: Path | None = None
    ) -> None:
        self.path, self._folder = path, folder
        self._whole: Strings | None = None
        self._named: _NamedLines | None = None
        self._copy: IO[bytes] | None = None
        self._state = FileState.of(Path(path))
        stream = Stream(path)
        runs, content, head_lines = _runs_of(stream), bytearray(), 0
        for run in runs:
            content += run
            head_lines += run.count(b"\n")
            if head_lines >= _HEAD_LINES:
                if not stream.is_file:
                    self._copy = cleanup.enter_context(TemporaryFile(dir=folder))  # noqa: SIM115
                    self._add_to_copy(content)
                if self._learn_form(content, head_lines, runs, has_ids):
                    return
                content = bytearray().join(self._runs())
                break
        self._whole = file_of_content(content, path, Role.TEXT, has_ids).texts

    def parts(self) -> Iterator[Strings]:
        """The sentences in their order, a few megabytes at a time."""
        if self._whole is not None:
            yield from _in_parts(self._whole)
            return
        first_line = 1
        for block in _blocks(self._runs()):
            lines = Strings.lines_of(block, self.path)
            if named := self._named:
                own = lines.take(slice(max(named.first - first_line, 0), max(named.last + 1 - first_line, 0)))
                yield split_ids(own, self.path, named.is_trn)[1]
            else:
                yield lines
            first_line += len(lines)

    def _learn_form(self, head: bytearray, lines: int, runs: Iterator[bytes], has_ids: bool | None) -> bool:
        """Read on, after a `head` of so many `lines`. False means that only the whole file shows its form."""
        ending, head_lines = deque[bytes](maxlen=FORM_SAMPLE), lines
        for run in runs:
            self._add_to_copy(run)
            lines += run.count(b"\n") + (not run.endswith(b"\n"))
            ending.extend(run.removesuffix(b"\n").rsplit(b"\n", FORM_SAMPLE)[-FORM_SAMPLE:])
        excerpt = head + b"".join(line + b"\n" for line in ending)
        # A refusal is left to the whole file, which gives the right line's number.
        with suppress(InputError), announced_on_success():
            if not is_told_by_its_ends(Strings.lines_of(excerpt, self.path), self.path, has_ids):
                return False
            file = file_of_content(excerpt, self.path, Role.TEXT, has_ids)
            if file.ids is not None and file.line_numbers is not None:
                first, last = file.line_numbers[[0, -1]].tolist()
                left_out, is_trn = lines - head_lines - len(ending), file.ids.starts[0] > file.texts.starts[0]
                if left_out:  # those lines have ids too, even if the ending is blank
                    last = max(last, head_lines) + left_out
                self._named = _NamedLines(first, last, bool(is_trn))
                if is_trn:
                    deque(self.parts(), maxlen=0)  # which refuses a line without its id
            return True
        return False

    def _add_to_copy(self, content: bytes | bytearray) -> None:
        if self._copy is None:
            return
        try:
            self._copy.write(content)
            self._copy.flush()
        except OSError as error:
            with suppress(OSError):
                self._copy.close()  # or the clean-up would flush it, and fail again
            if self._folder:
                raise  # for the folder's maker to explain
            raise InputError(
                f"{self.path}: a long pipe is copied to {gettempdir()}, which failed ({error.strerror}); "
                "set TMPDIR to a folder with more room, or give a file"
            ) from None

    def _runs(self) -> Iterator[bytes]:
        """Whole lines, from the start again."""
        if self._copy:
            self._copy.seek(0)
            yield from map(b"".join, iter(partial(self._copy.readlines, _PART_BYTES), []))
            return
        self._check_is_unchanged()
        yield from _runs_of(Stream(self.path))
        self._check_is_unchanged()

    def _check_is_unchanged(self) -> None:
        """The form, the switches and every model's scores must all be those of one text."""
        now, then = FileState.of(Path(self.path)), self._state
        # Not the change time, which a new link or new permissions move too.
        if not (now and then and (now.size, now.modified) == (then.size, then.modified)):
            raise InputError(f"{self.path}: changed while it was read; run again once it is written")


def _runs_of(stream: Stream) -> Iterator[bytes]:
    check_head(stream)
    return (run for _, run in stream.runs())


def _blocks(runs: Iterable[bytes]) -> Iterator[bytearray]:
    """The runs in larger blocks. What is left at the end joins the last one, so that none is tiny."""
    full, filling = bytearray(), bytearray()
    for run in runs:
        filling += run
        if len(filling) >= _PART_BYTES:
            if full:
                yield full
            full, filling = filling, bytearray()
    yield full + filling


def _in_parts(sentences: Strings) -> Iterator[Strings]:
    count = int((sentences.ends - sentences.starts + 1).sum()) // _PART_BYTES or 1
    size = -(-len(sentences) // count) or 1
    return (sentences.take(slice(start, start + size)) for start in range(0, len(sentences) or 1, size))
