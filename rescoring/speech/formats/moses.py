"""Moses's confusion networks: a line for each column, and a blank one after each network.

The format has no ids, so they go in a file beside it. In a pipe, each is a word of probability 0 instead.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from cslm.disk.files import COMPRESSIONS, FilePath
from cslm.disk.guard import check_companion
from cslm.disk.outputs import write_lines
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from rescoring.speech.formats.words import column_of
from rescoring.speech.lattices import EMPTY
from rescoring.speech.networks import ConfusionNetwork, only_count

_ID_SUFFIX, _ID_WORD = ".ids", "*ID*="


def read(stream: Stream) -> Iterator[ConfusionNetwork]:
    networks, path = _networks(stream), stored_ids(stream.path)
    if path is None:
        return networks
    held, ids = list(networks), [line.strip().decode() for _, line in Stream(path).lines()]
    if len(held) != len(ids):
        raise InputError(
            f"{path}: has {len(ids)} ids, for {len(held)} networks in {stream.path}; "
            "give one for each, or delete it"
        )
    return (network._replace(id=name) for network, name in zip(held, ids, strict=True))


def write(out: FilePath, networks: Sequence[ConfusionNetwork]) -> None:
    ids, beside = [network.id for network in networks], ids_beside(out)
    is_named = not only_count(ids)
    if beside:
        check_companion(beside, Path(out))
    write_lines(out, lines_of(networks, with_ids=is_named and not beside))
    if beside and is_named:
        write_lines(beside, ids)
        announce(f"{out}: Moses's format has no ids, so they are in {beside}; keep the two together")
    elif beside:
        beside.unlink(missing_ok=True)  # those of the networks that were just replaced


def ids_beside(path: FilePath) -> Path | None:
    """Where the ids of networks written to `path` go. A pipe or a device has no such place."""
    is_stream = str(path).startswith(("/dev/std", "/dev/fd/", "/proc/")) or (
        Path(path).exists() and not Path(path).is_file()
    )
    return None if is_stream else Path(f"{path}{_ID_SUFFIX}")


def stored_ids(path: FilePath) -> Path | None:
    """The file of ids for these networks, which may have been linked, compressed or unpacked since."""
    for place in Path(path), Path(path).resolve():
        bare = place.with_suffix("") if place.suffix in COMPRESSIONS else place
        names = (Path(f"{bare}{suffix}") for suffix in ("", *COMPRESSIONS))
        for name in [place, *(name for name in names if not name.exists())]:
            if (found := Path(f"{name}{_ID_SUFFIX}")).is_file():
                return found
    return None


def lines_of(networks: Iterable[ConfusionNetwork], with_ids: bool = False) -> Iterator[str]:
    """Moses cannot read a network without columns, so that gets one with the empty word."""
    for network in networks:
        name = f" {_ID_WORD}{network.id} 0.0" * with_ids
        for column in network.columns or [{EMPTY: 1.0}]:
            words = sorted(column, key=column.__getitem__, reverse=True)
            yield " ".join(f"{word or '*EPS*'} {float(f'{column[word]:.6g}')}" for word in words) + name
            name = ""
        yield ""


def _networks(stream: Stream) -> Iterator[ConfusionNetwork]:
    runs = (
        lines for is_filled, lines in groupby(stream.all_lines(), lambda pair: bool(pair[1])) if is_filled
    )
    for index, lines in enumerate(runs):
        columns = [
            column_of(line.split(), f"{stream.path}:{number}: utterance {index}") for number, line in lines
        ]
        name, last = str(index), next(reversed(columns[0]))
        if last.startswith(_ID_WORD) and len(columns[0]) > 1:
            name = last.removeprefix(_ID_WORD)
            del columns[0][last]
        yield ConfusionNetwork(name, columns)
