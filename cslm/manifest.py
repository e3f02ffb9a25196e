"""The manifest of a model folder: what the folder holds, with a checksum for each file."""

import hashlib
import json
from pathlib import Path
from typing import Any

from cslm.errors import InputError

NAME = "model.json"
FORMAT, VERSION = "cslm-model", 1
CURVES = "curves.csv"


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def damaged(folder: Path, cause: str) -> InputError:
    return InputError(f"{folder}: the model is damaged ({cause}); copy or train it again")


def write_manifest(folder: Path, contents: dict[str, Any]) -> None:
    files = {path.name: checksum(path) for path in sorted(folder.iterdir()) if path.name != CURVES}
    manifest = {"format": FORMAT, "version": VERSION, **contents, "sha256": files}
    (folder / NAME).write_text(json.dumps(manifest, indent=2) + "\n", "utf-8")


def read_manifest(folder: Path) -> dict[str, Any]:
    """The manifest, once its version and its files are known to be good."""
    manifest = _parsed(folder)
    if manifest["version"] > VERSION:
        raise InputError(
            f"{folder}: the model has format version {manifest['version']}, "
            f"newer than this program's {VERSION}; upgrade cslm"
        )
    for name, expected in manifest["sha256"].items():
        if not (folder / name).is_file():
            raise damaged(folder, f"{name} is missing")
        if checksum(folder / name) != expected:
            raise damaged(folder, f"{name} has changed")
    return manifest


def holds_only_a_model(folder: Path) -> bool:
    try:
        ours = {NAME, CURVES, *_parsed(folder).get("sha256", ())}
    except (InputError, TypeError):
        return False
    return all(path.name in ours for path in folder.iterdir())


def _parsed(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / NAME).read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise InputError(f"{folder}: has no {NAME}; name a folder that `cslm train` wrote") from None
    except (OSError, ValueError) as error:
        raise damaged(folder, f"{NAME}: {error}") from None
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise damaged(folder, f"{NAME} is not a cslm manifest")
    return manifest
