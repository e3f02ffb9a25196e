"""Parsing windows of lines with bars into n-best lists."""

import logging
from abc import ABC, abstractmethod
from itertools import count
from typing import Any

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.arrays.strings import Strings
from cslm.errors import InputError
from rescoring.nbest import lists
from rescoring.nbest.formats.base import EMPTY_FILE, ListSource
from rescoring.nbest.formats.moses.extras import TUPLES_LABEL
from rescoring.nbest.formats.moses.fields import LineFields, plain_words, split_lines
from rescoring.nbest.formats.moses.layout import FeatureLayout
from rescoring.nbest.formats.moses.numbers import LineNumbers, byte_spans, read_numbers, read_sparse
from rescoring.nbest.formats.moses.truncation import TRUNCATED, looks_cut
from rescoring.nbest.formats.windows import LineWindow, ScatteredLinesError, cut_windows, last_sentence_start
from rescoring.nbest.lists import Annotations, NBest, NumberedWindows, SourceLines, SparseFeatures

_log = logging.getLogger(__name__)


class BarredParser(ABC):
    """Parses one file's windows in order, and holds what must agree between them."""

    def __init__(self, source: ListSource) -> None:
        self._source = source
        self._seen_ids: set[str] = set()
        self._has_lines = False

    @abstractmethod
    def scores(self, window: LineWindow, fields: LineFields) -> dict[str, Any]:
        """The arguments of `NBest` that hold numbers, from the `fields` of the window's lines."""

    def windows(self) -> NumberedWindows:
        """The wanted windows of the file, with their numbers. The others are not parsed."""
        numbers = count()  # enumerate would hold a window while the next one fills
        for window in cut_windows(self._source.stream, self._source.window_bytes, last_sentence_start):
            if self._source.wanted(number := next(numbers)):
                if nbest := self._parse(window):
                    yield number, nbest
            elif not self._has_lines:
                self._fields(window)  # the file's first line says which features every other must have
            del window  # or it would be held while the next one fills
            nbest = None
        if not self._has_lines:
            raise self._source.error(EMPTY_FILE)

    def see_first_line(self, window: LineWindow, lines: Strings) -> None:
        """Called once, with the file's first window that has any lines."""
        self._has_lines = True

    def _parse(self, window: LineWindow) -> NBest | None:
        fields, firsts = self._fields(window)
        if not (lines := fields.line):
            return None
        scores = self.scores(window, fields)
        if _is_unfinished(window, lines, -1) and looks_cut(fields, scores["totals"], scores["features"]):
            raise window.error(lines.starts[-1], TRUNCATED)
        distinct_ids, run_sentences = fields.id.take(firsts).distinct()
        sentences = np.repeat(run_sentences, np.diff(firsts, append=len(lines)))
        ids, offsets = self._new_ids(window, distinct_ids), offsets_of(np.bincount(sentences))
        unread = Annotations(fields.text, Strings(window.data, fields.total.ends, lines.ends))
        texts, tuples = plain_words(fields.text), _tuples(unread.tails)
        nbest = NBest(ids, offsets, texts, tuples=tuples, annotations=unread, **scores)
        if len(ids) < len(firsts):
            _log.info("%s: the lines of some sentences lie apart, and are brought together", window.path)
            nbest = nbest.gathered(np.argsort(sentences, kind="stable"), ids, offsets)
        if len(too_long := np.flatnonzero(np.diff(nbest.offsets) > lists.LONGEST_LIST)):
            raise InputError(f"{window.path}: {lists.too_long(nbest.ids[too_long[0]])}")
        return nbest

    def _fields(self, window: LineWindow) -> tuple[LineFields, np.ndarray]:
        fields, firsts = split_lines(window.data, window.offsets)
        if fields.line and not self._has_lines:
            self.see_first_line(window, fields.line)
        return fields, firsts

    def _new_ids(self, window: LineWindow, spans: Strings) -> list[str]:
        ids = list(spans)
        for sentence, position in zip(ids, spans.starts.tolist(), strict=True):
            if not lists.is_id(sentence):
                fault = f"{sentence[:40]!r} is no sentence id; start with one, as '0 |||'"
                raise window.error(position, fault)
            if sentence in self._seen_ids:
                remedy = "raise memory=, or keep each sentence's lines together, as 'sort -s -n -k1,1' does"
                fault = f"sentence {sentence} has lines far up as well; {remedy}"
                raise ScatteredLinesError(window.error(position, fault))
        self._seen_ids.update(ids)
        return ids


class MosesParser(BarredParser):
    """Every line has the dense features of the first, in the same order."""

    _layout: FeatureLayout

    def see_first_line(self, window: LineWindow, lines: Strings) -> None:
        super().see_first_line(window, lines)
        try:
            self._layout = FeatureLayout.of(_bytes(lines, 0))
        except InputError as error:
            raise window.error(lines.starts[0], str(error)) from None

    def scores(self, window: LineWindow, fields: LineFields) -> dict[str, Any]:
        lines, rows, layout = fields.line, len(fields.line), self._layout
        numbers = LineNumbers(np.empty((rows, layout.width)), np.empty(rows), np.zeros(rows, np.int32))
        good = read_numbers(byte_spans(fields.features), byte_spans(fields.total), layout.labels(), numbers)
        if good < rows:
            lacks_total = not _bytes(fields.total, good)[-1:].strip(b"+-eE")
            is_cut = lacks_total and _is_unfinished(window, lines, good)
            fault = TRUNCATED if is_cut else layout.complaint(_bytes(lines, good))
            raise window.error(lines.starts[good], fault)
        return {
            "totals": numbers.totals,
            "features": numbers.features,
            "names": layout.names(),
            "sparse": _sparse_features(fields.features, numbers.sparse_counts),
            "source": SourceLines(lines, fields.features, layout.width, layout.label_mark),
        }


def _bytes(strings: Strings, row: int) -> bytes:
    return strings.data[strings.starts[row] : strings.ends[row]].tobytes()


def _is_unfinished(window: LineWindow, lines: Strings, row: int) -> bool:
    return window.lacks_last_newline and lines.ends[row] == len(window.data) - 1


def _tuples(rests: Strings) -> Strings | None:
    """A tuple system's derivations, if they follow the total in every line."""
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
