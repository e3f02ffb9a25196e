"""NeMo's beams: `text<TAB>score`, with no ids. Only their number tells where one utterance ends."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import count, filterfalse, islice
from typing import Any

from cslm.disk.files import FilePath
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.plurals import counted
from rescoring.nbest.formats.base import EMPTY_FILE, NUMBER_PATTERN, ListSource, SentenceFormat
from rescoring.nbest.formats.documents import other_keys, parsed
from rescoring.nbest.formats.rows import leading_id
from rescoring.nbest.lists import LONGEST_LIST, NBest
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.order import ListOrder, ScoreSteps
from rescoring.nbest.sentences import SentenceList, finite

_ROWS = "NeMo's rows are 'text<TAB>score'"
_SAMPLE = 2000  # rows
_QUOTED = re.compile(rb'"([^"]|"")*"')


class Nemo(SentenceFormat):
    is_speech = True
    list_order = ListOrder.UNDELIMITED
    own_keys = ("manifest", "beam_size")

    def recognises(self, source: ListSource) -> bool:
        if starts_like_beams(source):
            return True
        if source.head:
            _check_table(source.stream)
        return False

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        _check_table(source.stream)
        _check_has_no_ids(source.stream)
        return _read_beams(source.stream, source.reading.manifest, source.reading.beam_size)

    def settled(self, sample: NBest, source: ListSource) -> ReadingSettings:
        return replace(super().settled(sample, source), beam_size=int(sample.offsets[1]))

    def checked(self, window: NBest, source: ListSource) -> NBest:
        if source.reading.rank_by not in ("score", "order"):
            _check_beams(window, source.path)
        return window


def starts_like_beams(source: ListSource) -> bool:
    """Whether the file has tabs, and a number as the last column of its first row."""
    end_of_row = b"\t" + source.head.partition(b"\n")[0][-100:]
    return bool(re.search(rb"\t" + NUMBER_PATTERN + rb"\s*$", end_of_row)) and b"\t" in source.stream.head


def _check_table(stream: Stream) -> None:
    """Refuse a table of texts and scores that a spreadsheet or pandas has given another shape."""
    lines = enumerate(map(bytes.rstrip, stream.head.split(b"\n", 20)[:20]), 1)
    rows = [(number, row) for number, row in lines if row]
    if not rows:
        return
    (number, first), later = rows[0], [row for _, row in rows[1:-1] or rows[-1:]]  # the last may be cut off

    def all_end_in(pattern: bytes) -> bool:
        return all(re.search(pattern + rb"$", row[-100:]) for row in later)

    if all_end_in(rb'[\t;]"?[+-]?\d+(,\d+)?"?') and any(re.search(rb'\d,\d+"?$', row) for row in later):
        fault = "its scores have decimal commas; write them with a point"
    elif b"\t" not in b"".join(later) and all_end_in(rb'[,;]\s*"?' + NUMBER_PATTERN + b'"?'):
        fault = (
            f"seems to be CSV with unknown columns; give it a header such as id,hypothesis,score ({_ROWS})"
        )
    elif all_end_in(rb'\t"' + NUMBER_PATTERN + b'"'):
        fault = "its scores are in quotes; save it without quoting"
    elif all_end_in(rb"\t\s*" + NUMBER_PATTERN) and _is_header(first, later):
        fault = f"its first row, {first.decode(errors='replace')[:40]!r}, is a header, but {_ROWS}; remove it"
        raise stream.error(number, fault)
    elif all(row.count(b"\t") > 1 and re.search(rb"\t" + NUMBER_PATTERN + rb"(\t|$)", row) for row in later):
        raise _extra_column(stream, number, first)
    elif all(
        row.count(b"\t") == 1 and re.fullmatch(rb"[^A-Za-z]*\d[^A-Za-z]*", row.partition(b"\t")[2])
        for row in later
    ):
        for number, row in rows[: len(later) + 1]:
            _score(stream, number, row)
        return
    else:
        return
    raise stream.error(None, fault)


def _read_beams(stream: Stream, manifest: FilePath | None, beam_size: int | None) -> Iterator[SentenceList]:
    entries, is_quoted = _manifest_entries(manifest) if manifest else [], _quotes_every_text(stream)
    lines: Iterable[tuple[int, bytes]] = stream.lines()
    if not beam_size:
        if not entries:
            raise stream.error(
                None, "NeMo's beams have no ids; give manifest= or beam_size= to tell them apart"
            )
        # A pipe cannot be read twice.
        lines = lines if stream.is_file else list(lines)
        total = sum(1 for _ in (Stream(stream.path).lines() if stream.is_file else lines))
        beam_size, surplus = divmod(total, len(entries))
        if surplus or not beam_size:
            raise _unfilled(stream, total, f"the {counted(len(entries), 'utterance')} of {manifest} equally")
    rows, total, size = iter(lines), 0, min(beam_size, LONGEST_LIST + 1)
    for utterance in count():
        if not (beam := list(islice(rows, size))):
            break
        total += len(beam)
        if len(beam) < size:
            raise _unfilled(stream, total, f"beams of {beam_size}")
        entry = entries[utterance] if utterance < len(entries) else {}
        yield _sentence(stream, utterance, beam, entry, is_quoted)
    if entries and total != beam_size * len(entries):
        expected = f"a beam of {beam_size} for the {counted(len(entries), 'utterance')} of {manifest}"
        raise _unfilled(stream, total, expected)


def _check_beams(nbest: NBest, path: FilePath) -> None:
    """NeMo's rows have no ids, so one short beam moves the rows after it to the wrong utterances."""
    size = int(nbest.offsets[1])

    def is_padding(row: int) -> bool:
        rows = slice(row - row % size, row + 1)
        *before, own = zip(nbest.texts.take(rows), nbest.totals[rows].tolist(), strict=True)
        return own in before

    rises = ScoreSteps.of(nbest.totals, nbest.offsets).up.tolist()
    if (row := next(filterfalse(is_padding, rises), None)) is not None:
        beam = int(nbest.ids[row // size])
        raise InputError(
            f"{path}: row {beam * size + row % size + 1} is ranked below the row before it, in beam "
            f"{beam + 1}, but has a better score, so the beams seem not to have {size} rows each; check "
            "beam_size=, and pad each short beam with its last row; if they are even, give rank_by=order or "
            "rank_by=score"
        )


def _check_has_no_ids(stream: Stream) -> None:
    rows = stream.head.split(b"\n", _SAMPLE)[:-1]
    if found := leading_id(row.rpartition(b"\t")[0] for row in rows):
        raise stream.error(
            None,
            f"its first column starts with an id, such as {found[:60]!r}, but {_ROWS}; "
            "remove the ids, as manifest= or beam_size= tells the utterances apart",
        )


def _manifest_entries(manifest: FilePath) -> list[dict[str, Any]]:
    stream, entries = Stream(manifest), []
    for number, line in stream.lines():
        entry = parsed(stream, line, number)
        if not isinstance(entry, dict) or not isinstance(entry.get("text", ""), str):
            raise stream.error(
                number, 'is no line of a NeMo manifest; write {"audio_filepath": ..., "text": ...}'
            )
        entries.append(entry)
    if not entries:
        raise stream.error(None, EMPTY_FILE)
    return entries


def _references(entry: dict[str, Any]) -> list[str]:
    return [entry["text"].encode(errors="replace").strip().decode()] if "text" in entry else []


def _is_header(first: bytes, later: list[bytes]) -> bool:
    """Whether the first row holds names, or the numbers that pandas gives to columns without any."""
    if first.split() == [b"0", b"1"]:
        return not later[0].rpartition(b"\t")[2].isdigit()
    return bool(re.fullmatch(rb"(?i)(?!-?inf|nan)[\w\"' -]*[a-z][\w\"' ]*", first.rpartition(b"\t")[2][:100]))


def _quotes_every_text(stream: Stream) -> bool:
    texts = [line.rpartition(b"\t")[0] for line in stream.head.split(b"\n")[:-1] if line.strip()]
    return len(texts) > 1 and all(map(_QUOTED.fullmatch, texts))


def _sentence(
    stream: Stream, utterance: int, beam: list[tuple[int, bytes]], entry: dict[str, Any], is_quoted: bool
) -> SentenceList:
    texts, scores = [], []
    for number, line in beam:
        text = line.rpartition(b"\t")[0]
        if b"\t" in text:
            raise _extra_column(stream, number, line)
        scores.append(_score(stream, number, line))
        # NeMo reads its rows with pandas, and pandas quotes a text that holds a quote.
        if (is_quoted or b'""' in text) and _QUOTED.fullmatch(text):
            text = text[1:-1].replace(b'""', b'"')
        texts.append(text.strip())
    place, others = f"{stream.path}:{beam[0][0]}", other_keys(entry, ("text",))
    return SentenceList(
        place, str(utterance), texts, finite(scores), None, _references(entry), other_keys=others
    )


def _score(stream: Stream, number: int, line: bytes) -> float:
    cell = line.rpartition(b"\t")[2]
    try:
        return float(cell)
    except ValueError:
        shown = cell.decode(errors="replace")[-20:]
        raise stream.error(number, f"ends in {shown!r}, not in a score such as -3.25; {_ROWS}") from None


def _extra_column(stream: Stream, number: int, line: bytes) -> InputError:
    columns = [column[:20] for column in line.decode(errors="replace").split("\t")]
    return stream.error(
        number,
        f"has {counted(len(columns), 'column')} ({', '.join(map(repr, columns[:4]))}), but {_ROWS}; "
        "remove each extra column, or add a header that calls them id, hypothesis and score",
    )


def _unfilled(stream: Stream, rows: int, what: str) -> InputError:
    return stream.error(
        None,
        f"its {counted(rows, 'row')} cannot fill {what}; "
        "NeMo does not pad a short beam, so repeat its last row",
    )
