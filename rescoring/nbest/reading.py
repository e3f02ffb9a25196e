"""Reading a list in any format: whole, or in windows of whole sentences."""

import logging
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain
from operator import itemgetter
from pathlib import Path

from cslm.disk.files import FilePath
from cslm.disk.stream import Stream
from cslm.errors import InputError
from rescoring.nbest import order, sentences
from rescoring.nbest.formats import documents, espnet, fairseq, joshua, jsonl, kaldi, marian, moses, nemo
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import BARRED_FORMATS, RECOGNISED, ZERO_OMITTING_FORMATS, Reading
from rescoring.nbest.recognising import barred_toolkit, file_format, first_totals, folder_format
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
    stream, name = _opened(path, reading)
    reading = reading.for_format(name)
    if stream and (name in BARRED_FORMATS or name.startswith("fairseq")):
        reading = order.settled_by_totals(*first_totals(stream, name), reading, path)
        toolkit = barred_toolkit(stream) if name == "moses" else name
        windows = _windows_of_lines(stream, name, window_bytes, wanted)
    else:
        found = _sentences(name, Path(path), stream, reading)
        first = _first_lists(found, path, name)
        reading, toolkit = order.settled(sentences.packed(first), reading, path), first[0].toolkit or name
        if name == "nemo":
            reading = replace(reading, beam_size=len(first[0].texts))
        windows = sentences.numbered_windows(chain(iter(first), found), window_bytes, wanted)
        del first  # or these lists would be held to the end
    checks_beams = name == "nemo" and reading.rank_by not in ("score", "order")
    omits_zeros = toolkit in ZERO_OMITTING_FORMATS
    for number, nbest in windows:
        nbest = order.ranked(nbest.with_length_term(), reading)
        if checks_beams:
            order.check_beams(nbest, path)
        yield number, replace(nbest, reading=reading, toolkit=toolkit, omits_zeros=omits_zeros)
        del nbest  # or it would be held while the next one is read


def list_format(path: FilePath, reading: Reading = RECOGNISED) -> str:
    """The format that the list will be read as. This uses up the start of a pipe."""
    return _opened(path, reading)[1]


def _opened(path: FilePath, reading: Reading) -> tuple[Stream | None, str]:
    """The file, unless it is a folder, and its format."""
    is_folder = Path(path).is_dir() and reading.format in (None, "espnet", "kaldi")
    stream = None if is_folder else Stream(path)
    earlier = reading.earlier.format if reading.earlier else None
    name = reading.format or (file_format(stream, earlier) if stream else folder_format(Path(path)))
    for key, owner in _FORMAT_OF_KEY.items():
        if getattr(reading, key) is not None and name != owner:
            raise InputError(f"{key}=: is for {owner} lists, but {path} is read as {name}; leave it out")
    return stream, name


def _windows_of_lines(
    stream: Stream, name: str, window_bytes: int, wanted: Callable[[int], bool]
) -> Iterator[tuple[int, NBest]]:
    if name not in BARRED_FORMATS:
        return fairseq.numbered_windows(stream, name == "fairseq-tokens", window_bytes, wanted)
    if name == "marian":
        marian.check_names(stream)
        stream.rewrite(marian.as_moses)
    parser = joshua.Parser(stream) if name in ZERO_OMITTING_FORMATS else moses.Parser()
    return moses.numbered_windows(stream, parser, window_bytes, wanted)


def _sentences(name: str, path: Path, stream: Stream | None, reading: Reading) -> Iterator[Sentence]:
    if name == "espnet":
        return espnet.read(path)
    if name == "kaldi" or not stream:
        if stream and not stream.is_file:
            raise stream.error(
                None, "Kaldi's lists are several files, so they cannot be a pipe; name their folder"
            )
        return kaldi.read(path)
    if name == "nemo":
        return nemo.read(stream, reading.manifest, reading.beam_size)
    return {"mlm-scoring": documents.read_mlm, "hyporadise": documents.read_hyporadise, "jsonl": jsonl.read}[
        name
    ](stream)


def _first_lists(found: Iterator[Sentence], path: FilePath, name: str) -> list[Sentence]:
    """Enough of them to tell what the scores are."""
    first, hypotheses = [], 0
    for sentence in found:
        first.append(sentence)
        hypotheses += len(sentence.texts)
        if len(first) >= order.SAMPLE_LISTS or hypotheses >= order.SAMPLE_HYPOTHESES:
            break
    if not first:
        raise InputError(f"{path}: holds no {name} list; check the step that wrote it, and format=")
    if first[0].totals is None:
        _log.info("%s: has no scores, so the order of each list stands in for them", path)
    return first
