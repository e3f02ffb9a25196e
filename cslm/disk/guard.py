"""Keeps a job's outputs off its inputs, for the command line and for Python alike.

The paths that a job is given are checked before it starts. It may find others as it reads, such as the tables
of a moses.ini, so each output is checked against all that was read just before it takes its place.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import permutations
from pathlib import Path
from typing import NamedTuple

from cslm.disk.files import read_blocks
from cslm.disk.links import linked_paths
from cslm.disk.reads import FileState, tracked_reads
from cslm.errors import InputError, one_line_if_out_of_memory
from cslm.runtime.decisions import recorded_decisions

OUTPUT_KEYS = ("out", "report", "summary", "consensus", "corpus", "edits")

KeyedPath = tuple[str, Path]


class _Job(NamedTuple):
    outputs: dict[Path, str]  # each one's real path, and its key and value as the user gave them
    read: dict[Path, FileState]
    named: set[Path]  # by any key


_job: ContextVar[_Job | None] = ContextVar("guarded job", default=None)


@contextmanager
def guarding(paths: Iterable[KeyedPath]) -> Iterator[None]:
    """Guard the job that runs in this block, given each of its keys that names a path, with that path.

    The paths of `OUTPUT_KEYS` are taken to be written, and the others to be read.
    """
    paths = list(paths)
    outputs = [(key, path) for key, path in paths if key in OUTPUT_KEYS and not _is_stream(path)]
    inputs = [(key, path) for key, path in paths if key not in OUTPUT_KEYS]
    for output in outputs:
        _check_output(output, inputs)
    for (key, path), (other_key, other) in permutations(outputs, 2):
        if _is_same(path, other):
            raise InputError(f"{key}={path}: would overwrite {other_key}={other}; name another place")
    watched = {
        _real(path): f"{key}={path}"
        for key, path in outputs
        if path.exists() and not any(_is_updated_in_place(each, (key, path)) for each in inputs)
    }
    with one_line_if_out_of_memory(), recorded_decisions(), tracked_reads() as read:
        token = _job.set(_Job(watched, read, {_real(path) for _, path in paths}))
        try:
            yield
        finally:
            _job.reset(token)


def check_not_read(target: Path) -> None:
    """Refuse to replace an output of the job if it is, or holds, a file that the job has read."""
    job = _job.get()
    if job is None or target not in job.outputs:
        return
    output = job.outputs[target]
    if read := [path for path in job.read if path.is_relative_to(target)]:
        raise InputError(f"{output}: would overwrite {read[0]}, which is an input; name another place")


def check_companion(path: Path, output: Path) -> None:
    """Refuse to overwrite `path`, a file that has no key but is written or removed along with `output`."""
    job = _job.get()
    is_taken = job is not None and (_real(path) in job.read or _real(path) in job.named)
    if is_taken or (path.exists() and not output.exists()):
        raise InputError(
            f"{output}: needs {path} beside it, which would overwrite that file; name another output"
        )


def _check_output(output: KeyedPath, inputs: list[KeyedPath]) -> None:
    output_key, place = output
    for key, path in inputs:
        if _is_updated_in_place((key, path), output):
            continue
        for each in (path, *linked_paths(path)):
            name = f"{key}={path}" if each is path else f"{each}, which {key}={path} links to"
            if _is_same(place, each) or _is_inside(each, place):
                raise InputError(f"{output_key}={place}: would overwrite {name}; name another place")
            if place.is_file() and _is_inside(place, each):
                raise InputError(f"{output_key}={place}: would overwrite a part of {name}; name a new file")


def _is_updated_in_place(given: KeyedPath, output: KeyedPath) -> bool:
    """Our own weights or model may be improved in place. A moses.ini would be lost, not improved."""
    (key, path), (output_key, place) = given, output
    if (key, output_key) != ("init", "out") or not _is_same(path, place):
        return False
    return path.is_dir() or (path.is_file() and b'"cslm-weights"' in next(read_blocks(path, 1 << 10), b""))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike Path.resolve, this raises nothing for a loop of links


def _is_same(one: Path, other: Path) -> bool:
    """Two names may be one file by a link, or on a file system that ignores case."""
    return one.samefile(other) if one.exists() and other.exists() else _real(one) == _real(other)


def _is_inside(path: Path, folder: Path) -> bool:
    """A link counts both where it lies and where it leads."""
    places = (_real(path), _real(path.parent) / path.name) if path.is_symlink() else (_real(path),)
    return any(_real(folder) in place.parents for place in places)


def _is_stream(path: Path) -> bool:
    return path.is_socket() or path.is_char_device() or path.is_fifo()
