"""Kaldi's data folders: wav.scp, with the files `segments` and `text` if they lie beside it."""

import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from cslm.disk.files import file_in
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.recognition.inputs.fields import duration_between, named_file, seconds
from rescoring.recognition.inputs.recordings import Recording

# No command is run. These only decode one file, as in LibriSpeech's recipe, so the file is read instead.
_DECODING = re.compile(r"(?:\S*/)?(?:flac(?:\s+(?:-[cds]+|--(?:stdout|decode|silent)))+|cat)\s+(\S+)\s*\|")


def read_kaldi(scp: Path) -> list[Recording]:
    """The recordings of wav.scp, or their segments. A recipe's paths start from a folder above the file."""
    folders = [Path(), scp.parent, *scp.absolute().parents]
    found = [replace(_entry(rest, folders, place), id=name) for place, name, rest in _keyed_lines(scp)]
    if not found:
        raise InputError(f"{scp}: names no recording; check the step that wrote it")
    if not scp.name.startswith("wav.scp"):  # such as a part of one, which the other files do not describe
        return found
    if segments := file_in(scp.parent, "segments"):
        announce(f"{scp}: the utterances are those of {segments}")
        found = list(_segments(segments, {each.id: each for each in found}))
    if text := file_in(scp.parent, "text"):
        announce(f"{scp}: the references are taken from {text}")
        texts = texts_by_id(text)
        found = [replace(each, references=(texts[each.id],)) if each.id in texts else each for each in found]
    return found


def texts_by_id(path: Path) -> dict[str, str]:
    """The sentences of a file in which each line starts with an id."""
    return {name: text for _, name, text in _keyed_lines(path)}


def _keyed_lines(path: Path) -> Iterator[tuple[str, str, str]]:
    """Each line's place, its first word, and the rest."""
    seen: set[str] = set()
    for number, line in Stream(path).lines():
        name, *rest = (part.decode() for part in line.split(maxsplit=1))
        if name in seen:
            raise InputError(f"{path}:{number}: {name} occurs twice; give each line its own id")
        seen.add(name)
        yield f"{path}:{number}", name, "".join(rest)


def _entry(text: str, folders: list[Path], place: str) -> Recording:
    if decoding := _DECODING.fullmatch(text):
        text = decoding[1]
    if text.endswith("|"):
        remedy = "name the audio file itself, which may have any common format and rate"
        return Recording(None, fault=f"{place}: is a command, and none is ever run; {remedy}")
    return named_file(text.strip("\"'"), folders, place)


def _segments(path: Path, recordings: dict[str, Recording]) -> Iterator[Recording]:
    for place, name, rest in _keyed_lines(path):
        fields = rest.split()
        if len(fields) != 3:
            raise InputError(f"{place}: must read 'UTTERANCE RECORDING START END'; correct the line")
        whole, start = fields[0], seconds(fields[1], "start", place) or 0.0
        end = None if re.fullmatch(r"-1(\.0*)?", fields[2]) else seconds(fields[2], "end", place)
        missing = Recording(None, fault=f"{place}: wav.scp has no recording {whole}; add it there")
        duration = None if end is None else duration_between(start, end, place)
        yield replace(recordings.get(whole, missing), id=name, whole=whole, offset=start, duration=duration)
