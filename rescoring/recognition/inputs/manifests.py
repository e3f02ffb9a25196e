"""Manifests: JSON records such as NeMo's and WeNet's, tables with a header, and plain lists of files."""

import csv
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.text.files.records import JSON_START
from rescoring.nbest.formats.documents import records_in
from rescoring.nbest.formats.table.header import Table
from rescoring.recognition.inputs.fields import duration_between, located, named_file, seconds
from rescoring.recognition.inputs.recordings import AUDIO_SUFFIXES, SCORE_SUFFIXES, Recording

# The names of the fields, in lower case and without spaces or underscores. The first that is filled counts.
_PATHS = (
    *("audiofilepath", "audiopath", "audiofile", "wavpath", "wavfile", "wavfilename", "filepath"),
    *("path", "audio", "wav", "file", "filename"),
)
_IDS = ("uttid", "utteranceid", "segmentid", "id", "key", "uid", "utt")
_TEXTS = ("reference", "ref", "text", "txt", "sentence", "transcript", "transcription", "wrd")
_STARTS = ("offset", "start", "starttime", "begin", "begintime")
_DURATIONS, _ENDS = ("duration",), ("end", "endtime", "stop", "stoptime")
_DELIMITERS = "\t|;,"
_NUMBER = re.compile(r"[\d.,]+")


def read_manifest(path: Path) -> list[Recording]:
    """The recordings that it names. A missing file is the fault of one; a malformed line refuses them all."""
    stream = Stream(path)
    folders = [path.parent, Path(), path.parent / "clips"]  # the last is Common Voice's
    if JSON_START.match(stream.head):
        records = list(_json_records(stream))
    elif table := Table.found(stream, lambda names: any(_plain(name) in _PATHS for name in names)):
        records = [(f"{path}:{line}", record) for line, record in table.records()]
    else:
        return list(_listed_files(stream, folders))
    recordings = [_of_record(record, folders, place) for place, record in records]
    if len({str(record["channel"]) for _, record in records if "channel" in record}) > 1:
        raise InputError(f"{path}: names several channels; write a manifest for each, and give channel=")
    if all(each.references == ("",) for each in recordings):  # placeholders, which NeMo asks for
        return [replace(each, references=()) for each in recordings]
    return recordings


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name.lower())


def _json_records(stream: Stream) -> Iterator[tuple[str, Any]]:
    for count, (line, record) in enumerate(records_in(stream), 1):
        place = f"{stream.path}:{line}" if line else f"{stream.path}: record {count}"
        values = list(record.values()) if isinstance(record, dict) else []
        if len(values) == 1 and isinstance(values[0], list):  # as in {"data": [...]}
            yield from ((place, each) for each in values[0])
        elif values and all(isinstance(each, dict) for each in values) and "audio" not in record:
            yield from ((f"{stream.path}: {name}", each | {"id": name}) for name, each in record.items())
        else:
            yield place, {"path": record} if isinstance(record, str) else record


def _of_record(record: Any, folders: list[Path], place: str) -> Recording:
    fields = {_plain(key): value for key, value in record.items()} if isinstance(record, Mapping) else {}

    def first(keys: tuple[str, ...]) -> Any:
        return next((fields[key] for key in keys if fields.get(key) not in (None, "")), None)

    name = first(_PATHS)
    if not isinstance(name := name.get("path") if isinstance(name, dict) else name, str):
        raise InputError(f"{place}: names no audio file; give its path in a field 'audio_filepath' or 'path'")
    start, end = seconds(first(_STARTS), "start", place) or 0.0, seconds(first(_ENDS), "end", place)
    duration = seconds(first(_DURATIONS), "duration", place) or None  # to NeMo, 0 means the whole
    text = first(_TEXTS)
    if text is None:  # an empty one says that nothing is spoken
        text = "" if any(fields.get(key) == "" for key in _TEXTS) else []
    return replace(
        named_file(name.strip(), folders, place),
        id="" if first(_IDS) is None else str(first(_IDS)),
        offset=start,
        duration=duration if end is None else duration_between(start, end, place),
        references=tuple(
            " ".join(str(each).split()) for each in (text if isinstance(text, list) else [text])
        ),
    )


def _listed_files(stream: Stream, folders: list[Path]) -> Iterator[Recording]:
    """A line has a path, perhaps after an id. After a tab or its like, a reference may follow."""
    lines = [(f"{stream.path}:{number}", line.decode().strip()) for number, line in stream.lines()]
    if any(line.startswith('{"') for _, line in lines):
        raise InputError(f"{lines[0][0]}: is not JSON, as the lines below it are; remove it")
    lines = [(place, line) for place, line in lines if not line.startswith("#") or located(line, folders)]
    if lines and _plain(lines[0][1].strip('"')) in _PATHS:  # the header of a table with one column
        del lines[0]
    elif lines and (tops := [top for each in folders if os.path.isdir(top := each / lines[0][1])]):  # noqa: PTH112
        folders, lines = [tops[0], *folders], lines[1:]  # fairseq's first line is the folder of the audio
    found = [_of_line(line, folders, place) for place, line in lines]
    if found and all(each.fault and not _is_named_as_recording(str(each.path)) for each in found):
        raise stream.error(None, "is neither audio nor a manifest that names any; check input=")
    yield from found


def _of_line(line: str, folders: list[Path], place: str) -> Recording:
    if path := located(line.strip('"'), folders):
        return Recording(path)
    rows = [_cells(line, delimiter) for delimiter in _DELIMITERS if delimiter in line]
    spaced = line.split(maxsplit=1)
    for is_path in (lambda cell: located(cell, folders), _is_named_as_recording):
        for cells in rows:
            for column in (column for column, cell in enumerate(cells[:2]) if is_path(cell)):
                return replace(
                    named_file(cells[column], folders, place),
                    id=cells[0] if column else "",
                    references=_reference_in(cells[column + 1 :], place),
                )
        if path := located(spaced[-1].strip('"'), folders):
            return Recording(path, spaced[0])
    return named_file(line, folders, place)


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter)) if delimiter in ",;" else line.split(delimiter)
    return [cell.strip() for cell in cells]


def _is_named_as_recording(name: str) -> bool:
    return Path(name).suffix.lower() in AUDIO_SUFFIXES | SCORE_SUFFIXES


def _reference_in(cells: list[str], place: str) -> tuple[str, ...]:
    """Among the cells after a path. One number is a length, which is not needed; two could be times."""
    texts = [cell for cell in cells if cell and not _NUMBER.fullmatch(cell)]
    if len(texts) > 1 or sum(map(bool, cells)) - len(texts) > 1:
        raise InputError(
            f"{place}: has several fields after the path; add a header that names them, such as path, "
            "offset, duration and text"
        )
    return tuple(texts)
