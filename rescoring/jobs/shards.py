"""Splits work that goes sentence by sentence between jobs, and joins their output in order."""

import json
import logging
import shutil
from collections.abc import Callable, Iterable
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

from cslm.disk.checksums import checksum
from cslm.disk.files import FilePath, files_in
from cslm.disk.guard import OUTPUT_KEYS
from cslm.disk.outputs import output_file
from cslm.disk.reads import FileState, tracked_reads
from cslm.disk.work_dir import Shard, WorkDir
from cslm.errors import InputError
from cslm.runtime.figures import Figures
from cslm.runtime.options import Options, declared_keys, listed, may_be_path
from cslm.scorers.table import needs_no_file

_log = logging.getLogger(__name__)


class Piece(NamedTuple):
    number: int  # its place in the output
    write: Callable[[IO[bytes]], Figures]


def run_shard(
    shard: Shard,
    options: Options,
    other_inputs: Iterable[FilePath | None],
    pieces: Callable[[], Iterable[Piece]],
    summary: Callable[[list[Figures]], Figures],
) -> Figures | None:
    """Write the shard's pieces, if not yet done. The last to finish writes `out`, and returns the summary.

    Shards merge only if their `options` agree, and so do the files that those and `other_inputs` name.
    `summary` may refuse the pieces.
    """
    out, inputs = options.value_of("out"), [_stamps(options), [stamp(path) for path in other_inputs if path]]
    lists = [f"shard{index}.json" for index in range(shard.count)]
    with WorkDir(out, [inputs, shard.count]) as work:
        work.claim([lists[shard.index]])
        if not (work.folder / lists[shard.index]).exists():
            _write_pieces(pieces, work.folder, lists[shard.index])
        if not work.claim_merge(lists):
            _log.info(
                "%s: shard %d is done; the last of the %d with this input and these settings will write it",
                out,
                shard.index,
                shard.count,
            )
            return None
        records = [json.loads((work.folder / name).read_bytes()) for name in lists]
        stale = [index for index, each in enumerate(records) if each["read"] != records[shard.index]["read"]]
        for index in stale:
            (work.folder / lists[index]).unlink()
        if stale:
            raise InputError(
                f"{out}: an input changed between the shards; run shard={','.join(map(str, stale))} again"
            )
        found = (pair for record in records for pair in record["notes"])
        notes = dict(sorted(found, key=lambda pair: pair[0]))
        try:
            figures = summary(list(notes.values()))
        except InputError:
            work.discard()  # mended input is other work
            raise
        with output_file(out) as file:
            for number in notes:
                with (work.folder / f"{number}.piece").open("rb") as piece:
                    shutil.copyfileobj(piece, file)
        work.discard()
    return figures


def _stamps(options: Options) -> dict[str, Any]:
    """JSON that differs whenever the output would: the inputs' checksums, and the other keys' values."""
    stamps: dict[str, Any] = {}
    for key, declared in declared_keys(type(options)).items():
        if key in (*OUTPUT_KEYS, "shard", "device", "threads"):
            continue
        values = listed(options.value_of(key))
        if may_be_path(declared.type):
            check_named(key, values)
        stamps[key] = list(map(stamp if may_be_path(declared.type) else str, values))
    return stamps


def check_named(key: str, models: Iterable[Any]) -> None:
    """Refuse open models and functions, which other jobs can neither load nor compare with their own."""
    if not all(isinstance(model, str | PathLike) for model in models):
        raise InputError(f"{key}: each shard or device opens its own model; give its path or name")


def stamp(path: FilePath) -> list[Any]:
    """Tells an input from its other versions, by its content."""
    if needs_no_file(path):
        return [str(path)]
    if Path(path).is_dir():
        return [stamp(file) for file in files_in(path)]
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path}: every shard reads this, so it cannot be a pipe; save it as a file")
    return [checksum(Path(path))]


def _write_pieces(pieces: Callable[[], Iterable[Piece]], folder: Path, list_name: str) -> None:
    """The list also has the checksums of all that was read, which may be more than the keys name."""
    notes = []
    try:
        with tracked_reads() as read:
            for number, write in pieces():
                with output_file(folder / f"{number}.piece") as file:
                    notes.append((number, write(file)))
                del write  # or its data would stay in memory beside the next
        checksums = sorted(map(checksum, read))
        for path, state in read.items():
            if FileState.of(path) != state:
                raise InputError(f"{path}: changed while it was read; run this shard again")
        with output_file(folder / list_name) as file:
            file.write(json.dumps({"notes": notes, "read": checksums}).encode())
    except BaseException:
        for number, _ in notes:
            (folder / f"{number}.piece").unlink(missing_ok=True)
        raise
