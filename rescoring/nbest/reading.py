"""Reading a list in any format: whole, or in windows of whole sentences."""

import logging
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from operator import itemgetter
from pathlib import Path

from cslm.disk.files import FilePath
from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.nbest import moses, sentences
from rescoring.nbest.formats import documents, espnet, fairseq, joshua, jsonl, kaldi, marian, nemo
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import KALDI_ACOUSTIC_SCALE, RECOGNISED, Reading
from rescoring.nbest.recognising import file_format, folder_format
from rescoring.nbest.sentences import Sentence

_FORMAT_OF_KEY = {"manifest": "nemo", "beam_size": "nemo", "acoustic_scale": "kaldi"}

_log = logging.getLogger(__name__)


def read_nbest(path: FilePath, reading: Reading = RECOGNISED) -> NBest:
    (nbest,) = read_windows(path, sys.maxsize, reading)
    return nbest


def read_windows(path: FilePath, window_bytes: int, reading: Reading = RECOGNISED) -> Iterator[NBest]:
    """Each of `window_bytes` at most, unless one sentence is larger."""
    return map(itemgetter(1), read_numbered_windows(path, window_bytes, lambda number: True, reading))


def read_numbered_windows(
    path: FilePath, window_bytes: int, wanted: Callable[[int], bool], reading: Reading = RECOGNISED
) -> Iterator[tuple[int, NBest]]:
    """Some of the windows, with their numbers."""
    is_folder = Path(path).is_dir() and reading.format in (None, "espnet", "kaldi")
    stream = None if is_folder else Stream(path)
    name = reading.format or (file_format(stream) if stream else folder_format(Path(path)))
    for key, owner in _FORMAT_OF_KEY.items():
        if getattr(reading, key) is not None and name != owner:
            raise InputError(f"{key}=: is for {owner} lists, but {path} is read as {name}; leave it out")
    scale = (reading.acoustic_scale or KALDI_ACOUSTIC_SCALE) if name == "kaldi" else None
    settled = replace(reading, format=name, acoustic_scale=scale)
    for number, nbest in _windows(name, path, stream, window_bytes, wanted, reading):
        yield number, replace(nbest, reading=settled, toolkit=name)
        del nbest


def _windows(
    name: str,
    path: FilePath,
    stream: Stream | None,
    window_bytes: int,
    wanted: Callable[[int], bool],
    reading: Reading,
) -> Iterator[tuple[int, NBest]]:
    if stream and name in ("moses", "marian", "joshua", "cdec"):
        if name == "marian":
            stream.rewrite(marian.as_moses)
        parser = joshua.Parser(stream.head) if name in ("joshua", "cdec") else moses.Parser()
        yield from moses.numbered_windows(stream, parser, window_bytes, wanted)
    elif stream and name.startswith("fairseq"):
        yield from fairseq.numbered_windows(stream, name == "fairseq-tokens", window_bytes, wanted)
    else:
        found = _at_least_one(_sentences(name, Path(path), stream, reading), path, name)
        yield from sentences.numbered_windows(found, window_bytes, wanted)


def _sentences(name: str, path: Path, stream: Stream | None, reading: Reading) -> Iterator[Sentence]:
    if name == "espnet":
        return espnet.read(path)
    if name == "kaldi" or not stream:
        if stream and not stream.is_file:
            raise stream.error(
                None, "Kaldi's lists are several files, so they cannot be a pipe; name their folder"
            )
        return kaldi.read(path, reading.acoustic_scale)
    if name == "nemo":
        return nemo.read(stream, reading.manifest, reading.beam_size)
    return {"mlm-scoring": documents.read_mlm, "hyporadise": documents.read_hyporadise, "jsonl": jsonl.read}[
        name
    ](stream)


def _at_least_one(found: Iterator[Sentence], path: FilePath, name: str) -> Iterator[Sentence]:
    if (first := next(found, None)) is None:
        raise InputError(f"{path}: holds no {name} list; check the step that wrote it, and format=")
    if first.totals is None:
        _log.info("%s: has no scores, so the order of each list stands in for them", path)
    yield first
    yield from found
