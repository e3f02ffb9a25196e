"""The manifest of a stored folder: what the folder holds, with a checksum for each file."""

import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from cslm.disk.reads import FileState
from cslm.errors import InputError

CURVES = "curves.csv"
_LARGE_FILE = 1 << 24  # bytes; a smaller one can be written twice within one tick of the clock


def checksum(path: Path) -> str:
    """SHA-256. A large file is read only once while it stays as it is."""
    state = FileState.of(path)
    is_large = state is not None and state.size >= _LARGE_FILE
    return _remembered_checksum(path.absolute(), state) if is_large else _checksum(path)


@lru_cache(maxsize=256)
def _remembered_checksum(path: Path, state: FileState) -> str:
    return _checksum(path)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@dataclass(frozen=True)
class Manifest:
    """The name and version in a folder's manifest."""

    noun: str
    version: int
    command: str  # that writes such a folder
    unchecked: tuple[str, ...] = ()  # files that users may change

    @property
    def name(self) -> str:
        return f"{self.noun}.json"

    def write(self, folder: Path, contents: dict[str, Any]) -> None:
        paths = (path for path in sorted(folder.iterdir()) if path.name not in self.unchecked)
        files = {path.name: checksum(path) for path in paths}
        manifest = {"format": f"cslm-{self.noun}", "version": self.version, **contents, "sha256": files}
        (folder / self.name).write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")

    @contextmanager
    def opened(self, folder: Path) -> Iterator[dict[str, Any]]:
        """The manifest, once its version and files are known to be good. Failing to use it is damage."""
        try:
            yield self._checked(folder)
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be read ({error.strerror}); check the path") from None
        except (AttributeError, LookupError, TypeError, ValueError, SafetensorError) as error:
            raise self.damaged(folder, f"{self.name} does not describe its files") from error

    def lists_all_of(self, folder: Path) -> bool:
        try:
            ours = {self.name, *self.unchecked, *self.parsed(folder).get("sha256", ())}
        except (InputError, TypeError):
            return False
        return all(path.name in ours for path in folder.iterdir())

    def damaged(self, folder: Path, cause: str) -> InputError:
        return InputError(
            f"{folder}: the {self.noun} is damaged ({cause}); copy it again, or repeat `cslm {self.command}`"
        )

    def _checked(self, folder: Path) -> dict[str, Any]:
        manifest = self.parsed(folder)
        if manifest["version"] > self.version:
            raise InputError(
                f"{folder}: the {self.noun} has format version {manifest['version']}, "
                f"newer than this program's {self.version}; upgrade cslm"
            )
        for name, expected in manifest["sha256"].items():
            if not (folder / name).is_file():
                raise self.damaged(folder, f"{name} is missing")
            if checksum(folder / name) != expected:
                raise self.damaged(folder, f"{name} has changed")
        return manifest

    def parsed(self, folder: Path) -> dict[str, Any]:
        try:
            manifest = json.loads((folder / self.name).read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            inner = "".join(f", such as {path.parent}" for path in sorted(folder.glob(f"*/{self.name}"))[:1])
            raise InputError(
                f"{folder}: has no {self.name}; name a folder that `cslm {self.command}` wrote{inner}"
            ) from None
        except (OSError, ValueError) as error:
            raise self.damaged(folder, f"{self.name}: {error}") from None
        if not isinstance(manifest, dict) or manifest.get("format") != f"cslm-{self.noun}":
            raise self.damaged(folder, f"{self.name} is not a cslm manifest")
        return manifest


MODEL_MANIFEST = Manifest("model", version=1, command="train", unchecked=(CURVES,))
