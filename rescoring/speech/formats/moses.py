"""Moses's confusion networks: a line for each column, and a blank line after each utterance.

The format has no ids, so they go in a file beside it. In a pipe, each is a word of probability 0 instead.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from cslm.disk.files import COMPRESSIONS, FilePath
from cslm.disk.guard import check_companion
from cslm.disk.outputs import write_lines
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.runtime.plurals import counted
from rescoring.speech.confusion_networks import ConfusionNetwork, are_line_numbers
from rescoring.speech.formats.fields import column_of
from rescoring.speech.formats.lookup import NUMBER_LIKE, LatticeFormat, head_lines
from rescoring.speech.lattices import EMPTY_WORD
from rescoring.speech.options import LatticeOptions

_ID_SUFFIX, _ID_WORD = ".ids", "*ID*="


def _recognises(stream: Stream) -> bool:
    """Whether every second field is a probability. Sentences may hold numbers too, so this is a guess."""
    columns = [line.split() for line in head_lines(stream)[0][:100]]
    numbers = [field for fields in columns for field in fields[1::2]]
    is_paired = all(len(fields) % 2 == 0 for fields in columns)
    if not (is_paired and all(re.fullmatch(NUMBER_LIKE, each) for each in numbers)):
        return b"*EPS* " in stream.head
    if set(numbers) == {b"1"}:
        return len(numbers) > 1 or ".cn" in Path(stream.path).suffixes
    return any(re.match(rb"-?[01]?\.\d", number) for number in numbers)


def _read(stream: Stream, _: LatticeOptions) -> Iterator[ConfusionNetwork]:
    networks, path = _parsed(stream), stored_ids(stream.path)
    if path is None:
        return networks
    held, ids = list(networks), [line.strip().decode() for _, line in Stream(path).lines()]
    if len(held) != len(ids):
        raise InputError(
            f"{path}: has {counted(len(ids), 'id')}, for {counted(len(held), 'utterance')} "
            f"in {stream.path}; give one for each, or delete it"
        )
    return (network._replace(id=name) for network, name in zip(held, ids, strict=True))


def write(out: FilePath, networks: Sequence[ConfusionNetwork]) -> None:
    """Write the confusion networks to `out`, and their ids beside it unless they only count from 0."""
    ids, beside = [network.id for network in networks], _ids_beside(out)
    is_named = not are_line_numbers(ids)
    if beside:
        check_companion(beside, Path(out))
    write_lines(out, lines_of(networks, with_ids=is_named and not beside))
    if beside and is_named:
        write_lines(beside, ids)
        announce(f"{out}: Moses's format has no ids, so they are in {beside}; keep the two together")
    elif beside:
        beside.unlink(missing_ok=True)  # those of the utterances that were just replaced


def _ids_beside(path: FilePath) -> Path | None:
    """The file for the ids of what is written to `path`. A pipe or a device has no such file."""
    is_special = Path(path).exists() and not Path(path).is_file()
    is_stream = is_special or str(path).startswith(("/dev/std", "/dev/fd/", "/proc/"))
    return None if is_stream else Path(f"{path}{_ID_SUFFIX}")


def stored_ids(path: FilePath) -> Path | None:
    """The file of ids for `path`, if it has one. It may have been linked, compressed or unpacked since."""
    for place in Path(path), Path(path).resolve():
        bare = place.with_suffix("") if place.suffix in COMPRESSIONS else place
        names = (Path(f"{bare}{suffix}") for suffix in ("", *COMPRESSIONS))
        for name in [place, *(name for name in names if not name.exists())]:
            if (found := Path(f"{name}{_ID_SUFFIX}")).is_file():
                return found
    return None


def lines_of(networks: Iterable[ConfusionNetwork], with_ids: bool = False) -> Iterator[str]:
    """The lines of the file. Moses cannot read an utterance without columns, so that gets an empty one."""
    for network in networks:
        name = f" {_ID_WORD}{network.id} 0.0" * with_ids
        for column in network.columns or [{EMPTY_WORD: 1.0}]:
            words = sorted(column, key=column.__getitem__, reverse=True)
            yield " ".join(f"{word or '*EPS*'} {float(f'{column[word]:.6g}')}" for word in words) + name
            name = ""
        yield ""


def _parsed(stream: Stream) -> Iterator[ConfusionNetwork]:
    runs = groupby(stream.all_lines(), lambda numbered: bool(numbered[1]))
    for index, lines in enumerate(lines for is_filled, lines in runs if is_filled):
        columns = [column_of(line.split(), f"{stream.path}:{at}: utterance {index}") for at, line in lines]
        name, last = str(index), next(reversed(columns[0]))
        if last.startswith(_ID_WORD) and len(columns[0]) > 1:
            name = last.removeprefix(_ID_WORD)
            del columns[0][last]
        yield ConfusionNetwork(name, columns)


# It claims no suffix, because .cn is often Chinese.
FORMAT = LatticeFormat(_read, _recognises, is_guessed=True)
