"""The text of some files, a part at a time, so that its length costs no memory."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

import numpy as np

from cslm.arrays.scanning import blank, holding
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.text.files.streaming import StreamedSentences
from cslm.text.matching import sampling_step
from cslm.text.sentences import Text


class StreamedText:
    """The sentences of the files `paths`, end to end.

    Args:
        paths: The files.
        has_ids: The key `ids=`.
        cleanup: Closes the temporary copies of any pipes.
        keeps_blanks: Whether lines without words are sentences. If not, a file of only those is refused.
    """

    def __init__(
        self, paths: Sequence[FilePath], has_ids: bool | None, cleanup: ExitStack, *, keeps_blanks: bool
    ) -> None:
        self._files: list[StreamedSentences] = []
        self._keeps_blanks, self.sentences = keeps_blanks, 0
        for path in paths:
            self._files.append(file := StreamedSentences(path, has_ids, cleanup))
            count = sum(map(len, self._parts_of(file)))
            if not (count or keeps_blanks):
                Text.of([]).checked(path)  # which refuses it
            self.sentences += count

    def parts(self) -> Iterator[Strings]:
        """The sentences in their order, a few megabytes at a time."""
        return (part for file in self._files for part in self._parts_of(file) if len(part))

    def sample(self) -> Text:
        """The sentences that `sample_of` would take from the whole text."""
        step, done, sample = sampling_step(self.sentences), 0, list[str]()
        for part in self.parts():
            sample += part.take(slice(-done % step, None, step))
            done += len(part)
        return Text.of(sample)

    def _parts_of(self, file: StreamedSentences) -> Iterator[Strings]:
        return file.parts() if self._keeps_blanks else map(_with_words, file.parts())


def _with_words(lines: Strings) -> Strings:
    """Without the lines that have no words, or only the markers <s> and </s>."""
    doubtful = np.flatnonzero(blank(lines) | holding(lines, b"<"))
    has_words = np.ones(len(lines), bool)
    has_words[doubtful] = Text.of(lines.take(doubtful)).lengths > 0
    return lines.take(has_words)
