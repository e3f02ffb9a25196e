"""From windows of bytes to n-best lists."""

import logging
from collections.abc import Callable, Iterator
from itertools import count
from typing import Any

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.nbest.formats.moses.fields import FEATURES, ID, LINE, TEXT, TOTAL, plain_words, split_lines
from rescoring.nbest.formats.moses.layout import Layout
from rescoring.nbest.formats.moses.numbers import Numbers, byte_spans, read_numbers, read_sparse
from rescoring.nbest.formats.moses.truncation import TRUNCATED, looks_cut
from rescoring.nbest.formats.moses.windows import Window, cut_windows, last_sentence_start
from rescoring.nbest.lists import (
    LONGEST_LIST,
    TUPLES_LABEL,
    Annotations,
    NBest,
    SourceLines,
    SparseFeatures,
    is_id,
    too_long,
)

_log = logging.getLogger(__name__)


class Parser:
    """Parses one file's windows in order, and holds what must agree between them."""

    def __init__(self) -> None:
        self.has_lines = False
        self._layout: Layout | None = None
        self._seen_ids: set[str] = set()

    def skip(self, window: Window) -> None:
        """The file's first line still says which features every other must have."""
        if not self.has_lines:
            self._fields(window)

    def parse(self, window: Window) -> NBest | None:
        fields, offsets = self._fields(window)
        if not fields[LINE]:
            return None
        scores = self.scores(window, fields, offsets)
        lines = fields[LINE]
        if _is_unfinished(window, lines, -1) and looks_cut(fields, scores["totals"], scores["features"]):
            raise window.error(lines.starts[-1], TRUNCATED)
        ids = self._new_ids(window, fields[ID].take(offsets[:-1]))
        unread = Annotations(fields[TEXT], Strings(window.data, fields[TOTAL].ends, lines.ends))
        texts, tuples = plain_words(fields[TEXT]), _tuples(unread.tails)
        nbest = NBest(ids, offsets, texts, tuples=tuples, annotations=unread, **scores)
        if len(set(ids)) < len(ids):
            _log.info("%s: the lines of some sentences lie apart, and are brought together", window.path)
            nbest = _brought_together(nbest)
        for sentence in np.flatnonzero(np.diff(nbest.offsets) > LONGEST_LIST)[:1]:
            raise InputError(f"{window.path}: {too_long(nbest.ids[sentence])}")
        return nbest

    def look_at(self, window: Window, lines: Strings) -> None:
        """At the file's first."""
        try:
            self._layout = Layout.of(_bytes(lines, 0))
        except InputError as error:
            raise window.error(lines.starts[0], str(error)) from None

    def scores(self, window: Window, fields: list[Strings], offsets: np.ndarray) -> dict[str, Any]:
        """The fields of `NBest` that hold numbers."""
        lines, rows, layout = fields[LINE], len(fields[LINE]), self._layout
        assert layout
        numbers = Numbers(np.empty((rows, layout.width)), np.empty(rows), np.zeros(rows, np.int32))
        good = read_numbers(byte_spans(fields[FEATURES]), byte_spans(fields[TOTAL]), layout.labels(), numbers)
        if good < rows:
            lacks_total = not _bytes(fields[TOTAL], good)[-1:].strip(b"+-eE")
            is_cut = lacks_total and _is_unfinished(window, lines, good)
            raise window.error(
                lines.starts[good], TRUNCATED if is_cut else layout.complaint(_bytes(lines, good))
            )
        return {
            "totals": numbers.totals,
            "features": numbers.features,
            "names": layout.names(),
            "sparse": _sparse_features(fields[FEATURES], numbers.sparse_counts),
            "source": SourceLines(lines, fields[FEATURES], layout.width, layout.label_mark),
        }

    def _fields(self, window: Window) -> tuple[list[Strings], np.ndarray]:
        """And the rows at which the id changes."""
        starts, ends, opens_sentence = split_lines(window.data, window.offsets)
        fields = [Strings(window.data, *bounds) for bounds in zip(starts, ends, strict=True)]
        if fields[LINE] and not self.has_lines:
            self.has_lines = True
            self.look_at(window, fields[LINE])
        return fields, np.append(np.flatnonzero(opens_sentence), len(opens_sentence))

    def _new_ids(self, window: Window, spans: Strings) -> list[str]:
        ids = list(spans)
        for sentence, position in zip(ids, spans.starts.tolist(), strict=True):
            if not is_id(sentence):
                raise window.error(
                    position, f"{sentence[:40]!r} is no sentence id; start with one, as '0 |||'"
                )
            if sentence in self._seen_ids:
                remedy = "raise memory=, or keep each sentence's lines together, as 'sort -s -n -k1,1' does"
                raise window.error(position, f"sentence {sentence} has lines far up as well; {remedy}")
        self._seen_ids.update(ids)
        return ids


def numbered_windows(
    stream: Stream, parser: Parser, window_bytes: int, wanted: Callable[[int], bool]
) -> Iterator[tuple[int, NBest]]:
    """The windows that are not wanted are not parsed."""
    numbers = count()
    for window in cut_windows(stream, window_bytes, last_sentence_start):
        if not wanted(number := next(numbers)):
            parser.skip(window)
        elif nbest := parser.parse(window):
            yield number, nbest
        del window  # or it would be held while the next one fills
        nbest = None
    if not parser.has_lines:
        raise stream.error(None, "the file is empty; check the step that wrote it")


def _brought_together(nbest: NBest) -> NBest:
    numbers = {sentence: number for number, sentence in enumerate(dict.fromkeys(nbest.ids))}
    sentences = np.repeat([numbers[sentence] for sentence in nbest.ids], np.diff(nbest.offsets))
    return nbest.gathered(
        np.argsort(sentences, kind="stable"), list(numbers), offsets_of(np.bincount(sentences))
    )


def _bytes(strings: Strings, row: int) -> bytes:
    return strings.data[strings.starts[row] : strings.ends[row]].tobytes()


def _is_unfinished(window: Window, lines: Strings, row: int) -> bool:
    return window.lacks_last_newline and lines.ends[row] == len(window.data) - 1


def _tuples(rests: Strings) -> Strings | None:
    """From what follows the total, if every line has them."""
    label = f" ||| {TUPLES_LABEL}".encode()
    if (rests.ends - rests.starts).min() < len(label):
        return None
    is_labelled = all((rests.data[rests.starts + place] == byte).all() for place, byte in enumerate(label))
    return Strings(rests.data, rests.starts + len(label), rests.ends) if is_labelled else None


def _sparse_features(fields: Strings, counts: np.ndarray) -> SparseFeatures | None:
    entries = int(counts.sum())
    if not entries:
        return None
    labels = Strings(fields.data, np.empty(entries, np.int64), np.empty(entries, np.int64))
    values = np.empty(entries)
    read_sparse(byte_spans(fields), byte_spans(labels), values)
    names, numbers = labels.distinct()
    return SparseFeatures(list(names), np.repeat(np.arange(len(counts)), counts), numbers, values)
