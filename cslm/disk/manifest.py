"""Stored formats: the JSON that gives a name and a version, and for a folder each file's checksum."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import SafetensorError

from cslm.disk.checksums import checksum, member_checksum
from cslm.disk.files import FilePath
from cslm.errors import InputError

CURVES_FILE = "curves.csv"


@dataclass(frozen=True)
class StoredFormat:
    """The name and version at the top of a JSON file that cslm writes, and the errors of reading one."""

    noun: str  # such as "model"; its first word makes the format's name, "cslm-model"
    version: int  # the newest one, which is written
    command: str  # the one that writes this format

    @property
    def header(self) -> dict[str, Any]:
        """The keys with which the JSON starts."""
        return {"format": f"cslm-{self.noun.split()[0]}", "version": self.version}

    def decoded(
        self, text: str | bytes, place: FilePath, name: str = "it", **json_options: Any
    ) -> dict[str, Any]:
        """The JSON object in `text`, which is refused if it is damaged, of another format or too new.

        Args:
            text: The content of the file.
            place: The file or folder that errors name.
            name: What errors call the JSON, where `place` is its folder.
            json_options: Keywords for `json.loads`.
        """
        try:
            content = json.loads(text, **json_options)
        except json.JSONDecodeError as error:
            cause = f"{name} is truncated or not valid JSON at line {error.lineno}: {error.msg}"
            raise self.damaged(place, cause) from None
        except (ValueError, RecursionError) as error:
            raise self.damaged(place, f"{name} cannot be read: {error}") from None
        if not isinstance(content, dict) or content.get("format") != self.header["format"]:
            raise self.damaged(place, f"{name} is not of the format {self.header['format']}")
        if not isinstance(version := content.get("version"), int | float) or not math.isfinite(version):
            raise self.damaged(place, f"{name} has no version number")
        if version > self.version:
            raise InputError(
                f"{place}: the {self.noun} has format version {version:g}, "
                f"newer than this program's {self.version}; upgrade cslm"
            )
        return content

    def damaged(self, place: FilePath, cause: str) -> InputError:
        """The error to raise for a file or folder that is not as it was written."""
        return InputError(
            f"{place}: the {self.noun} is damaged ({cause}); copy it again, or repeat `cslm {self.command}`"
        )


@dataclass(frozen=True)
class Manifest(StoredFormat):
    """The format of a stored folder, whose manifest says what it holds and gives each file's checksum."""

    unchecked: tuple[str, ...] = ()  # files that may change or go, without harm to the rest
    editable: tuple[str, ...] = ()  # files that users are invited to change, whose edits must not be lost

    @property
    def name(self) -> str:
        """The manifest's file name."""
        return f"{self.noun}.json"

    def write(self, folder: Path, contents: dict[str, Any]) -> None:
        """Add the manifest, with these `contents`, to a folder whose other files are complete."""
        if self.editable:
            contents = contents | {"editable_sha256": self._editable_checksums(folder)}
        may_change = (*self.unchecked, *self.editable)
        paths = (path for path in sorted(folder.iterdir()) if path.name not in may_change)
        manifest = {**self.header, **contents, "sha256": {path.name: member_checksum(path) for path in paths}}
        (folder / self.name).write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")

    def parsed(self, folder: Path) -> dict[str, Any]:
        """The folder's manifest, with its format and version checked, but not its files."""
        try:
            return self.decoded((folder / self.name).read_bytes(), folder, self.name)
        except (FileNotFoundError, NotADirectoryError):
            inner = "".join(f", such as {path.parent}" for path in sorted(folder.glob(f"*/{self.name}"))[:1])
            raise InputError(
                f"{folder}: has no {self.name}; name a folder that `cslm {self.command}` wrote{inner}"
            ) from None
        except OSError as error:
            raise self.damaged(folder, f"{self.name}: {error}") from None

    def content(self, folder: Path) -> bytes | None:
        """The bytes of the folder's manifest, or None if it cannot be read."""
        with suppress(OSError):
            return (folder / self.name).read_bytes()
        return None

    @contextmanager
    def still_in_place(self, folder: Path, content: bytes | None) -> Iterator[None]:
        """Refuse what the block has read from `folder`, unless its manifest still has this `content`.

        Files are opened one by one. If a job renames a new folder into this place meanwhile, the block
        gets some of the old files and some of the new, such as a table with another model's vocabulary.
        """
        replaced = InputError(f"{folder}: was replaced while it was read; open it again")
        try:
            yield
        except InputError:
            if self.content(folder) != content:
                raise replaced from None
            raise
        if self.content(folder) != content:
            raise replaced

    @contextmanager
    def opened(self, folder: Path) -> Iterator[dict[str, Any]]:
        """Check the folder's files, and yield its manifest to a block that reads them.

        If the block finds that the manifest does not describe the files, the folder is refused as damaged.
        """
        with self.still_in_place(folder, self.content(folder)), self._checked(folder) as manifest:
            yield manifest

    @contextmanager
    def _checked(self, folder: Path) -> Iterator[dict[str, Any]]:
        manifest = self.parsed(folder)
        try:
            for name, expected in manifest["sha256"].items():
                if not (folder / name).is_file():
                    raise self.damaged(folder, f"{name} is missing")
                if member_checksum(folder / name, expected) != expected:
                    raise self.damaged(folder, f"{name} has changed")
            yield manifest
        except InputError:
            raise
        except OSError as error:
            raise InputError(f"{error.filename}: cannot be read ({error.strerror}); check the path") from None
        except (AttributeError, LookupError, TypeError, ValueError, SafetensorError) as error:
            raise self.damaged(folder, f"{self.name} does not describe its files") from error

    def lists_all_of(self, folder: Path) -> bool:
        """Whether the folder is of this format and holds nothing else, so that it may be replaced."""
        try:
            ours = {self.name, *self.unchecked, *self.editable, *self.parsed(folder).get("sha256", ())}
        except (InputError, TypeError):
            return False
        return all(path.name in ours for path in folder.iterdir())

    def check_unedited(self, folder: Path, remedy: str) -> None:
        """Refuse to replace a folder with a file that a user has edited. Older manifests cannot show that."""
        written = self.parsed(folder).get("editable_sha256")
        if isinstance(written, dict):
            for name, found in self._editable_checksums(folder).items():
                if found != written.get(name):
                    raise InputError(f"{folder / name}: has been edited; name another out=, or {remedy}")

    def _editable_checksums(self, folder: Path) -> dict[str, str]:
        return {name: checksum(folder / name) for name in self.editable if (folder / name).is_file()}


MODEL_MANIFEST = Manifest("model", version=2, command="train", unchecked=(CURVES_FILE,))
