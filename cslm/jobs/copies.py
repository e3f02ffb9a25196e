"""A job that torchrun or srun has started in several processes is done once, and they share its training.

Processes of one launch may as well be doing different jobs. So those that are copies find each other through
a file beside the output, which is named after the launch and the settings. The one that makes it leads.
"""

import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from glob import escape
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar

from cslm.disk.outputs import hidden_stem, is_written_in_place
from cslm.errors import InputError
from cslm.runtime.launch import Launch
from cslm.runtime.options import listed
from cslm.runtime.processes import exit_on_sigterm
from cslm.runtime.ranks import Address, Leader, RankResources, connect, current_leader, follow

_Result = TypeVar("_Result")

_OWN_KEYWORDS = ("device", "threads")  # which may differ between copies
_SECONDS_OF_HEAD_START = 2  # for rank 0, whose output a user may be watching alone
_SECONDS_TO_WRITE = 1
_SECONDS_UNTIL_STALE = 600


def once_for_all_copies(
    keywords: Mapping[str, Any],
    work: Callable[[], _Result],
    shared: Callable[[_Result], Any] = lambda all: all,
) -> tuple[bool, Any]:
    """Do `work`, unless another process of this launch is doing the same job; then help that one.

    Args:
        keywords: What tells this job from others, with its `out`, `device` and `threads`.
        work: Does the job.
        shared: Gives the part of its result that the other processes get.

    Returns:
        Whether this process did the work; and the result, or else the shared part.
    """
    launch, out = Launch.detect(), keywords.get("out")
    if not launch or current_leader() or not _is_place(out):
        return True, work()
    resources = RankResources(
        launch, list(map(str, listed(keywords.get("device", "auto")))), keywords.get("threads")
    )
    target = Path(os.path.realpath(os.path.expanduser(str(out))))  # noqa: PTH111 - as the commands expand it
    settings = sorted((key, repr(value)) for key, value in keywords.items() if key not in _OWN_KEYWORDS)
    digest = hashlib.sha256(repr([launch.name, settings]).encode()).hexdigest()[:12]
    stem, files = f"{hidden_stem(target)}ranks-", list[Path]()
    time.sleep(_SECONDS_OF_HEAD_START if launch.rank else 0)
    # Shards are most often tasks of their own, so they take only the help that is there.
    leader = Leader(resources, keywords.get("shard") is None, partial(_remove, files))
    with exit_on_sigterm():
        try:
            connection = _meet(leader, (target.with_name(f"{stem}{digest}.{n}") for n in count()), files)
        except BaseException:
            leader.close()
            raise
        if connection:
            leader.close()
            return False, follow(connection, resources)[0]
        try:
            with leader.leading() as results:
                results.append(shared(result := work()))
        finally:
            _remove(files + list(filter(_is_stale, target.parent.glob(f"{escape(stem)}{'?' * 12}.*"))))
    return True, result


def _is_place(out: Any) -> bool:
    """Whether `out` is a file or a folder that processes can share. A stream belongs to one of them."""
    if not isinstance(out, str | os.PathLike) or str(out) == "-":
        return False
    return bool(Path(out).resolve().name) and (Path(out).is_dir() or not is_written_in_place(out))


def _meet(leader: Leader, paths: Iterator[Path], files: list[Path]) -> Connection | None:
    """Connect to the first of `paths` that names a living leader, or else write `leader` into a free one.

    Files of leaders that were killed are passed over, since two processes could not safely replace one.
    If this process leads, `files` gets the paths that it is to remove.
    """
    passed = []
    for path in paths:
        passed.append(path)
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "x", opener=partial(os.open, mode=0o600)) as file:
                files += passed
                json.dump(leader.address, file)
        except OSError:  # unless the file is there, the job itself says what is wrong with this place
            if not files and os.path.lexists(path):
                if connection := _connection(path, leader.resources.launch):
                    return connection
                continue
        break
    return None


def _connection(path: Path, launch: Launch) -> Connection | None:
    try:
        if not path.stat().st_size:
            time.sleep(_SECONDS_TO_WRITE)
        with path.open() as file:
            if os.fstat(file.fileno()).st_uid != os.geteuid():  # a leader can run code in its followers
                return None
            address = Address(*json.load(file))
    except (OSError, ValueError, TypeError):
        return None
    try:
        return connect(address, launch)
    except OSError as error:
        raise InputError(
            f"{path}: rank {launch.rank} cannot reach {address.host}:{address.port} ({error}); "
            "the nodes must reach each other by name, on any port; if that job has ended, delete this file"
        ) from None


def _is_stale(path: Path) -> bool:
    with suppress(OSError):
        return time.time() > path.stat().st_mtime + _SECONDS_UNTIL_STALE
    return False


def _remove(paths: list[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()
