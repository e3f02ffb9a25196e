"""Work that is done again only if its settings, or the contents of its input, have changed."""

import json
import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from cslm.disk.locks import locked
from cslm.disk.manifest import checksum
from cslm.disk.outputs import write_lines
from cslm.runtime.figures import Figures

_RECORDS = "stages"
_SECONDS_BETWEEN_TRIES = 0.2

_log = logging.getLogger(__name__)


class Stages:
    """Those of one corpus. Each writes the file or folder of its name, whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seconds: dict[str, float] = {}  # of those that were done now
        self._met: set[str] = set()

    def run(
        self, name: str, inputs: Sequence[Path], settings: Any, make: Callable[[Path], Figures]
    ) -> Figures:
        """The stage's figures, old or new. `settings` is JSON."""
        out, path = self.folder / name, self.folder / _RECORDS / f"{name}.json"
        wanted = json.loads(json.dumps({"inputs": list(map(contents, inputs)), "settings": settings}))
        with in_turn(path.with_suffix(".lock")):
            record = read_record(path)
            if record.get("from") == wanted and out.exists():
                if name not in self._met:
                    _log.info("%s: is up to date", out)
                self._met.add(name)
                return record["figures"]
            _log.info("%s: making it", out)
            self._met.add(name)
            path.unlink(missing_ok=True)
            start = time.perf_counter()
            figures = make(out)
            self.seconds[name] = time.perf_counter() - start
            record = {"from": wanted, "figures": figures}
            write_lines(path, [json.dumps(record, indent=2)])
            return read_record(path)["figures"]


@contextmanager
def in_turn(lock: Path) -> Iterator[None]:
    """Jobs that share a stage wait for the one that makes it."""
    lock.parent.mkdir(parents=True, exist_ok=True)
    while True:
        with locked(lock) as is_ours:
            if is_ours is not False:
                yield
                return
        time.sleep(_SECONDS_BETWEEN_TRIES)


def read_record(path: Path) -> Figures:
    """Empty if it is missing or damaged."""
    with suppress(OSError, ValueError):
        if isinstance(record := json.loads(path.read_bytes()), dict):
            return record
    return {}


def contents(path: Path) -> Any:
    """The checksums of a file, or of all those in a folder."""
    if path.is_dir():
        return {child.name: contents(child) for child in sorted(path.iterdir()) if child.name[0] != "."}
    return checksum(path) if path.exists() else None
