"""Work that is done again only if its settings, or the contents of its input, have changed."""

import json
import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from cslm.disk.checksums import checksum
from cslm.disk.locks import locked
from cslm.disk.outputs import write_lines
from cslm.runtime.figures import Figures

_RECORDS = "stages"

_log = logging.getLogger(__name__)


class Stages:
    """The stages of one corpus. Each writes the file or folder of its name, whole or not at all."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.seconds: dict[str, float] = {}  # of the stages that were not up to date
        self._logged: set[str] = set()

    def run(self, name: str, inputs: Sequence[Path], settings: Any, make: Callable[[Path], Any]) -> Figures:
        """Make a stage, unless it is up to date. Jobs that share a stage wait for the one that makes it.

        Args:
            name: Of the stage's file or folder.
            inputs: The files and folders that it is made from.
            settings: All else that it depends on, as JSON.
            make: Writes the path that it is given, and returns figures or None.

        Returns:
            The figures that `make` returned, now or earlier.
        """
        out, path = self.folder / name, self.folder / _RECORDS / f"{name}.json"
        wanted = {"inputs": list(map(checksums, inputs)), "settings": settings}
        with locked(path.with_suffix(".lock")):
            if _comparable(read_record(path).get("from")) != _comparable(wanted) or not out.exists():
                _log.info("%s: making it", out)
                path.unlink(missing_ok=True)
                start = time.perf_counter()
                figures = make(out) or {}
                self.seconds[name] = time.perf_counter() - start
                write_lines(path, [json.dumps({"from": wanted, "figures": figures}, indent=2)])
            elif name not in self._logged:
                _log.info("%s: is up to date", out)
            self._logged.add(name)
            return read_record(path)["figures"]


def _comparable(origin: Any) -> Any:
    """As JSON reads it back, without null keys, so that a new key that is not given redoes nothing."""
    return json.loads(
        json.dumps(origin), object_hook=lambda keys: {k: v for k, v in keys.items() if v is not None}
    )


def read_record(path: Path) -> Figures:
    """The JSON object in the file, or an empty one if the file is missing or damaged."""
    with suppress(OSError, ValueError):
        if isinstance(record := json.loads(path.read_bytes()), dict):
            return record
    return {}


def checksums(path: Path) -> Any:
    """A file's checksum, or by name those of all that a folder holds."""
    if path.is_dir():
        return {child.name: checksums(child) for child in sorted(path.iterdir()) if child.name[0] != "."}
    return checksum(path) if path.exists() else None
