"""Work that is done in parts, by one job or several, and outlives them until it is merged into an output."""

import hashlib
import json
import logging
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from glob import escape
from pathlib import Path
from typing import Any, Self

from cslm.disk.files import FilePath
from cslm.disk.locks import locked
from cslm.disk.outputs import hidden_folder, hidden_stem
from cslm.errors import InputError

UNMERGED = "the shards did not merge: an input changed while they ran, or they share no folder; run again"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Shard:
    """One of `count` jobs that deal out numbered parts between them."""

    index: int = 0
    count: int = 1

    def __post_init__(self) -> None:
        if not 0 <= self.index < self.count:
            raise InputError(f"shard={self.index}: must be from 0 to one less than shards={self.count}")

    def takes(self, number: int) -> bool:
        """Whether the part with this number is this shard's to do."""
        return number % self.count == self.index

    def share_of(self, devices: Sequence[str]) -> list[str]:
        """The devices for this shard: some of them, or one that it shares with others."""
        return list(devices[self.index % len(devices) :: self.count])


WHOLE = Shard()


class WorkDir(ExitStack):
    """A hidden folder beside `out`, named after the work's `inputs`, so that other work never mixes with it.

    It is left behind only if it holds something. Each part must appear in it whole, by `output_file`.
    """

    def __init__(self, out: FilePath, inputs: Any) -> None:
        super().__init__()
        target = Path(out).resolve()
        digest = hashlib.sha256(json.dumps(inputs, sort_keys=True).encode()).hexdigest()
        self._out, self._stem = out, f"{hidden_stem(target)}work-"
        self.folder = target.parent / (self._stem + digest[:12])

    def __enter__(self) -> Self:
        self.enter_context(hidden_folder(self.folder, self._out))
        return self

    def claim(self, parts: Iterable[str]) -> None:
        """Keep other jobs from these parts until this one leaves."""
        if not all(map(self._lock, parts)):
            raise InputError(
                f"{self._out}: another job is making it now; wait for that, or name another output"
            )

    def claim_merge(self, parts: Iterable[str]) -> bool:
        """Whether all the parts are there, and this is the one job that will merge them."""
        paths = [self.folder / part for part in parts]
        with suppress(FileNotFoundError):  # another job has merged them just now
            if all(map(Path.exists, paths)) and self._lock("merge"):
                return all(map(Path.exists, paths))
        return False

    def discard(self) -> None:
        """Remove the folder once its parts are merged, and tell of any that other settings have left."""
        gone = self.folder.with_name(f"{self.folder.name}.{os.getpid()}")
        with suppress(FileNotFoundError):
            shutil.rmtree(self.folder.rename(gone), ignore_errors=True)  # so that no job sees half of it
        for other in self.folder.parent.glob(f"{escape(self._stem)}{'?' * 12}"):
            _log.info(
                "%s holds unfinished work from other settings; delete it unless you will resume that", other
            )

    def _lock(self, part: str) -> bool:
        return self.enter_context(locked(self.folder / f"{part}.lock", wait=False)) is not False
