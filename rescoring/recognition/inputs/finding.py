"""The recordings that `input=` stands for."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from cslm.disk.files import can_be_read_again, file_in, in_natural_order, read_blocks
from cslm.errors import InputError
from cslm.runtime.decisions import announce, announced_on_success
from cslm.runtime.options import listed
from rescoring.recognition.inputs.kaldi import read_kaldi, texts_by_id
from rescoring.recognition.inputs.manifests import read_manifest
from rescoring.recognition.inputs.recordings import AUDIO_SUFFIXES, SCORE_SUFFIXES, Recording, with_ids
from rescoring.recognition.inputs.score_files import arrays_of, given_arrays

_TRANSCRIPTS = ".trans.txt"  # how the names of LibriSpeech's end
_NO_RECORDINGS = frozenset((".txt", ".json", ".jsonl", ".md", ".csv", ".tsv", ".lab", ".srt", ".vtt"))
_NEEDS_MODEL = "give an acoustic model for it, as in acoustic=hf:facebook/wav2vec2-base-960h"
_NEEDS_NO_MODEL = "leave acoustic= out, and give the scores' labels="


@announced_on_success()
def find_recordings(given: Any, is_audio: bool) -> list[Recording]:
    """The recordings, with distinct ids, in the order of the input. Files in a folder are sorted by name.

    Args:
        given: One path or several; or one array of scores, a sequence of them, or a mapping from ids to them.
        is_audio: Whether there is an acoustic model, so that audio is wanted and not scores.
    """
    paths = listed(given)
    if paths and all(isinstance(each, str | os.PathLike) for each in paths):
        found = [each for path in paths for each in _of_path(Path(path), is_audio)]
        return with_ids(found if is_audio else arrays_of(found))
    if is_audio or isinstance(given, bytes) or _has_paths(given):
        wanted = "audio files, a folder or a manifest" if is_audio else "files, or arrays of scores"
        raise InputError(f"input: cannot be this {type(given).__name__}; give a path, or a list of {wanted}")
    if not (found := given_arrays(given)):
        raise InputError("input: is empty; give at least one file or array")
    return with_ids(found)


def _has_paths(given: Any) -> bool:
    items = given.values() if isinstance(given, Mapping) else listed(given)
    return any(isinstance(each, str | os.PathLike) for each in items)


def _of_path(path: Path, is_audio: bool) -> Sequence[Recording]:
    if path.is_dir():
        scp = file_in(path, "wav.scp") if is_audio else None
        return read_kaldi(scp) if scp else _of_folder(path, is_audio)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder; check input=")
    if path.suffix.lower() in AUDIO_SUFFIXES | SCORE_SUFFIXES or _is_binary(path):
        found = [Recording(path)]
    else:
        found = read_kaldi(path) if ".scp" in path.suffixes else read_manifest(path)
    if not found:
        raise InputError(f"{path}: names no recording; check the step that wrote it")
    return [replace(each, fault=each.fault or _fault_of_kind(each, is_audio)) for each in found]


def _is_binary(path: Path) -> bool:
    """Audio may have any name, but a manifest is text. So is one in UTF-16, which its reader refuses."""
    if path.suffix.lower() in _NO_RECORDINGS:
        return False
    head = next(read_blocks(path, 1 << 12), b"") if can_be_read_again(path) else b""
    return b"\0" in head and not head.startswith((b"\xff\xfe", b"\xfe\xff"))


def _fault_of_kind(recording: Recording, is_audio: bool) -> str | None:
    suffix = recording.path.suffix.lower() if recording.path else ""
    if is_audio:
        return f"{recording.place}: holds scores; {_NEEDS_NO_MODEL}" if suffix in SCORE_SUFFIXES else None
    if suffix in AUDIO_SUFFIXES:
        return f"{recording.place}: is audio; {_NEEDS_MODEL}"
    if suffix not in SCORE_SUFFIXES:
        kinds = ", ".join(sorted(SCORE_SUFFIXES))
        return f"{recording.place}: is no file of scores ({kinds}); if it is audio, {_NEEDS_MODEL}"
    return None


def _of_folder(folder: Path, is_audio: bool) -> list[Recording]:
    files = in_natural_order(_files_under(folder))
    wanted, other = (AUDIO_SUFFIXES, SCORE_SUFFIXES) if is_audio else (SCORE_SUFFIXES, AUDIO_SUFFIXES)
    if not (paths := [path for path in files if path.suffix.lower() in wanted]):
        if any(path.suffix.lower() in other for path in files):
            fault = f"holds scores; {_NEEDS_NO_MODEL}" if is_audio else f"holds audio; {_NEEDS_MODEL}"
        else:
            fault = f"holds no file such as {'a.wav or a.flac' if is_audio else 'a.npy'}; check input="
        raise InputError(f"{folder}: {fault}")
    if unknown := [path for path in files if path.suffix.lower() not in wanted | other | _NO_RECORDINGS]:
        announce(
            f"{folder}: {len(unknown)} file(s), such as {unknown[0].name}, are left out, as their suffixes "
            f"are not those of {'audio; a manifest may name any file' if is_audio else 'scores'}"
        )
    references = {
        path.parent / name: (text,)
        for path in files
        if path.name.endswith(_TRANSCRIPTS)
        for name, text in texts_by_id(path).items()
    }
    if references:
        announce(f"{folder}: the references are taken from its *{_TRANSCRIPTS} files")
    return [Recording(path, references=references.get(path.with_suffix(""), ())) for path in paths]


def _files_under(folder: Path, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """Hidden files, such as macOS's ._a.wav, are left out. Links are followed, but not in a loop."""
    if (real := folder.resolve()) in above:
        return
    try:
        paths = [path for path in folder.iterdir() if not path.name.startswith(".")]
    except OSError as error:
        raise InputError(f"{folder}: cannot be read ({error.strerror}); check its permissions") from None
    for path in paths:
        yield from _files_under(path, above | {real}) if path.is_dir() else [path]
