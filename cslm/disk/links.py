"""How a stored folder refers to a model that it does not copy: by two paths and a checksum."""

import json
import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from cslm.disk.checksums import checksum
from cslm.disk.files import FilePath
from cslm.disk.manifest import MODEL_MANIFEST
from cslm.disk.pretrained_files import is_hub_name, is_pretrained, local_base, scoring_files
from cslm.disk.reads import FileState
from cslm.errors import InputError

Checksum = str | dict[str, str]  # a folder without our manifest has one for each file

_MANIFESTS_WITH_LINKS = (MODEL_MANIFEST.name, "system.json", "run.json")
_INCIDENTAL = re.compile(r"(^|/)(\.|__pycache__/)")


class Origin:
    """Where a model comes from. Make it before the model is read, and `pin` it right after.

    With `all_files`, a folder is identified by all that it holds, as suits a layout that is unknown here.
    """

    def __init__(self, path: FilePath, all_files: bool = False) -> None:
        self.name, self.path = str(path), Path(path).absolute()
        self._all_files = all_files and self.path.is_dir()
        self.hub_name = str(path) if is_hub_name(path) else None  # loading adds the revision
        self.unknown_mass: str | None = None  # of the open model, for a run to open it alike
        self._states = self._current_states()

    def pin(self) -> None:
        """Take the checksum now, as the model may be rebuilt before a long job stores its link."""
        if not self.hub_name:
            _ = self._checksum

    def link_from(self, folder: Path) -> dict[str, Any]:
        """The entry for the manifest in `folder`. `follow` turns it back into a path."""
        if self.hub_name:
            return {"hub": self.hub_name}
        paths = [str(self.path), os.path.relpath(self.path.resolve(), folder)]
        options = {"unknown_mass": self.unknown_mass, "all_files": self._all_files}
        given = {key: value for key, value in options.items() if value}
        return {"paths": paths, "sha256": self._checksum, **given}

    @cached_property
    def _checksum(self) -> Checksum:
        check_linkable(self.name)
        found = _model_checksum(self.path, self._all_files)
        if self._current_states() != self._states:
            raise InputError(f"{self.name}: changed while it was read; run again once it is written")
        return found

    def _current_states(self) -> list[FileState | None]:
        return list(map(FileState.of, _identifying_files(self.path, self._all_files)))


def check_linkable(path: FilePath) -> None:
    """Refuse a pipe, which could not be read a second time."""
    if Path(path).exists() and not (Path(path).is_file() or Path(path).is_dir()):
        raise InputError(f"{path}: the output links to this model, so it cannot be a pipe; save it as a file")


def follow(link: dict[str, Any], manifest: Path) -> Path:
    """The path of a linked model: where it was, or else where it is if it has moved with the `manifest`."""
    if "hub" in link:
        return Path(link["hub"])
    places = [manifest.parent / place for place in link["paths"]]
    all_files = link.get("all_files", False)
    found = [path for path in places if all(map(Path.is_file, _identifying_files(path, all_files)))]
    for path in found:
        if _is_as_linked(path, link["sha256"], all_files):
            return path.resolve() if ".." in path.parts else path
    raise InputError(
        f"{manifest.parent}: its model {link['paths'][0]} {'has changed' if found else 'is missing'}; "
        f'put the original back, or give its new place under "paths" in {manifest.name}'
    )


def linked_paths(folder: Path) -> list[Path]:
    """Every place that a stored folder links to, also through its own models and those that it links to."""
    found: list[Path] = []
    waiting = [folder]
    while waiting:
        for place in _links_of(waiting.pop()):
            if place not in found:
                found.append(place)
                waiting.append(place)
    return found


def _links_of(folder: Path) -> list[Path]:
    places: list[Path] = []

    def collect(entry: dict[str, Any]) -> dict[str, Any]:
        is_link = "paths" in entry and "sha256" in entry and "format" not in entry
        places.extend((folder / place).resolve() for place in (entry["paths"] if is_link else ()))
        places.extend((folder / name).resolve() for name in entry.get("own_models", ()))
        return entry

    with suppress(OSError, InputError):
        places.extend(base.resolve() for base in [local_base(folder)] if base)
    for name in _MANIFESTS_WITH_LINKS:
        with suppress(OSError, TypeError, ValueError, RuntimeError):  # opening the folder explains these
            json.loads((folder / name).read_bytes(), object_hook=collect)
    return [place for place in places if place.exists()]


def _identifying_files(path: Path, all_files: bool) -> list[Path]:
    """The files whose change shows that a model has changed."""
    if not path.is_dir():
        return [path]
    if all_files:  # but for those that git, Python and file managers write of their own accord
        names = (file.relative_to(path) for file in path.rglob("*") if file.is_file())
        return sorted(path / name for name in names if not _INCIDENTAL.search(name.as_posix()))
    return scoring_files(path) if is_pretrained(path) else [path / MODEL_MANIFEST.name]


def _model_checksum(path: Path, all_files: bool, expected: Checksum | None = None) -> Checksum:
    files = _identifying_files(path, all_files)
    if not (all_files or is_pretrained(path)):
        return checksum(files[0], expected if isinstance(expected, str) else None)
    named = {_name_within(path, file, all_files): file for file in files}
    by_name = expected if isinstance(expected, dict) else {}
    return {name: checksum(file, by_name.get(name)) for name, file in named.items()}


def _name_within(folder: Path, file: Path, all_files: bool) -> str:
    """Only the files of an adapter's base lie outside the folder."""
    if all_files:
        return file.relative_to(folder).as_posix()
    return file.name if file.parent == folder else f"base/{file.name}"


def _is_as_linked(path: Path, expected: Checksum, all_files: bool) -> bool:
    if is_pretrained(path) and isinstance(expected, str):  # a run of version 1 knows only the largest file
        files = filter(Path.is_file, sorted(path.iterdir()))
        return checksum(max(files, key=lambda file: file.stat().st_size), expected) == expected
    return _model_checksum(path, all_files, expected) == expected
