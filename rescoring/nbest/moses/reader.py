"""From windows of bytes to n-best lists."""

import sys
from collections.abc import Callable, Iterator
from itertools import count
from operator import itemgetter

import numpy as np

from cslm.errors import InputError
from cslm.files import FilePath
from cslm.strings import Strings
from rescoring.nbest.lists import TUPLES_LABEL, NBest, SourceLines, SparseFeatures
from rescoring.nbest.moses.fields import (
    FEATURES,
    ID,
    LINE,
    TEXT,
    TOTAL,
    copy_without_markers,
    drop_factors,
    holds_bar,
    split_lines,
)
from rescoring.nbest.moses.layout import Layout
from rescoring.nbest.moses.numbers import Numbers, Spans, read_numbers, read_sparse
from rescoring.nbest.moses.windows import Window, cut_windows

_TRUNCATED = "the file ends in the middle of this line; it is truncated, so copy or write it again"
_ROWS_THAT_SHOW_AN_ORDER = 5


def read_nbest(path: FilePath) -> NBest:
    """The whole file."""
    (nbest,) = read_windows(path, sys.maxsize)
    return nbest


def read_windows(path: FilePath, window_bytes: int) -> Iterator[NBest]:
    """The file in runs of whole sentences, each of `window_bytes` at most unless one sentence is larger."""
    return map(itemgetter(1), read_numbered_windows(path, window_bytes, lambda number: True))


def read_numbered_windows(
    path: FilePath, window_bytes: int, wanted: Callable[[int], bool]
) -> Iterator[tuple[int, NBest]]:
    """Some of the windows, with their numbers. The others are not parsed."""
    parser, numbers = _Parser(), count()
    for window in cut_windows(path, window_bytes):
        if not wanted(number := next(numbers)):
            parser.skip(window)
        elif nbest := parser.parse(window):
            yield number, nbest
        del window  # or it would be held while the next one fills
        nbest = None
    if parser.layout is None:
        raise InputError(f"{path}: the file is empty; check the step that wrote it")


class _Parser:
    """Parses one file's windows in order, and holds what must agree between them."""

    def __init__(self) -> None:
        self.layout: Layout | None = None
        self.seen_ids: set[str] = set()

    def skip(self, window: Window) -> None:
        """The file's first line still says which features every other must have."""
        if self.layout is None:
            starts, ends, _ = split_lines(window.data, window.offsets)
            if lines := Strings(window.data, starts[LINE], ends[LINE]):
                self.layout = _first_layout(window, lines)

    def parse(self, window: Window) -> NBest | None:
        starts, ends, opens_sentence = split_lines(window.data, window.offsets)
        rows = len(opens_sentence)
        if not rows:
            return None
        fields = [Strings(window.data, *bounds) for bounds in zip(starts, ends, strict=True)]
        lines = fields[LINE]
        layout = self.layout = self.layout or _first_layout(window, lines)

        numbers = Numbers(np.empty((rows, layout.width)), np.empty(rows), np.zeros(rows, np.int32))
        good = read_numbers(_spans(fields[FEATURES]), _spans(fields[TOTAL]), layout.labels(), numbers)
        if good < rows:
            lacks_total = not _bytes(fields[TOTAL], good)[-1:].strip(b"+-eE")
            is_cut = lacks_total and _is_unfinished(window, lines, good)
            raise window.error(
                lines.starts[good], _TRUNCATED if is_cut else layout.complaint(_bytes(lines, good))
            )
        offsets = np.append(np.flatnonzero(opens_sentence), rows)
        if _is_unfinished(window, lines, rows - 1) and _looks_cut(fields, numbers.totals[offsets[-2] :]):
            raise window.error(lines.starts[-1], _TRUNCATED)

        return NBest(
            ids=self._new_ids(window, fields[ID].take(offsets[:-1])),
            offsets=offsets,
            texts=_plain_words(fields[TEXT]),
            totals=numbers.totals,
            features=numbers.features,
            names=layout.names(),
            sparse=_sparse_features(fields[FEATURES], numbers.sparse_counts),
            source=SourceLines(lines, fields[FEATURES], layout.width, layout.label_mark),
            tuples=_tuples(Strings(window.data, ends[TOTAL], ends[LINE])),
        )

    def _new_ids(self, window: Window, spans: Strings) -> list[str]:
        ids = list(spans)
        for sentence, position in zip(ids, spans.starts.tolist(), strict=True):
            if not sentence or " " in sentence or not sentence.isprintable():
                raise window.error(
                    position, f"{sentence[:40]!r} is no sentence id; start with one, as '0 |||'"
                )
            if sentence in self.seen_ids:
                remedy = "keep each sentence's lines together, as 'sort -s -n -k1,1' does"
                raise window.error(position, f"sentence {sentence} has lines further up as well; {remedy}")
            self.seen_ids.add(sentence)
        return ids


def _spans(strings: Strings) -> Spans:
    return Spans(strings.data, strings.starts, strings.ends)


def _bytes(strings: Strings, row: int) -> bytes:
    return strings.data[strings.starts[row] : strings.ends[row]].tobytes()


def _first_layout(window: Window, lines: Strings) -> Layout:
    try:
        return Layout.of(_bytes(lines, 0))
    except InputError as error:
        raise window.error(lines.starts[0], str(error)) from None


def _is_unfinished(window: Window, lines: Strings, row: int) -> bool:
    return window.lacks_last_newline and lines.ends[row] == len(window.data) - 1


def _looks_cut(fields: list[Strings], last_totals: np.ndarray) -> bool:
    """Whether a last line that parses has lost whole fields, or enough of its total to break the order."""
    if len(last_totals) < 2:
        return False
    if _bytes(fields[LINE], -1).count(b"|||") < _bytes(fields[LINE], -2).count(b"|||"):
        return True
    rises = np.diff(last_totals) > 0
    breaks_order = len(rises) >= _ROWS_THAT_SHOW_AN_ORDER and rises[-1] and not rises[:-1].any()
    return bool(breaks_order) and _bytes(fields[TOTAL], -2).startswith(_bytes(fields[TOTAL], -1))


def _plain_words(texts: Strings) -> Strings:
    if not holds_bar(*_spans(texts)):
        return texts
    data, offsets = np.empty((texts.ends - texts.starts).sum(), np.uint8), np.zeros(len(texts) + 1, np.int64)
    copy_without_markers(texts.data, texts.starts, texts.ends, data, offsets)
    plain = Strings(data[: offsets[-1]], offsets[:-1], offsets[1:].copy())
    drop_factors(*_spans(plain))
    return plain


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
    read_sparse(_spans(fields), _spans(labels), values)
    names, numbers = labels.distinct()
    return SparseFeatures(list(names), np.repeat(np.arange(len(counts)), counts), numbers, values)
