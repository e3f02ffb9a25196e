"""How a stored folder refers to a file that it does not copy: by two paths and a checksum."""

import os
from pathlib import Path
from typing import Any

from cslm.causal.names import is_causal, is_hub_name
from cslm.disk.manifest import MODEL_MANIFEST, checksum
from cslm.errors import InputError


def link_to(path: Path, folder: Path, sha256: str | None = None) -> dict[str, Any]:
    """`path` is a file or a model folder. Give its checksum if it was read long ago."""
    if is_hub_name(path):
        return {"hub": str(path)}
    paths = [str(path.absolute()), os.path.relpath(path.resolve(), folder)]
    return {"paths": paths, "sha256": sha256 or checksum(identifying_file(path))}


def follow(link: dict[str, Any], manifest: Path) -> Path:
    """The file where it was, or else where it would be had it moved with the manifest that links to it."""
    if "hub" in link:
        return Path(link["hub"])
    places = [manifest.parent / place for place in link["paths"]]
    found = [path for path in places if identifying_file(path).is_file()]
    for path in found:
        if checksum(identifying_file(path)) == link["sha256"]:
            return path.resolve() if ".." in path.parts else path
    raise InputError(
        f"{manifest.parent}: its model {link['paths'][0]} {'has changed' if found else 'is missing'}; "
        f'put the original back, or give its new place under "paths" in {manifest.name}'
    )


def identifying_file(path: Path) -> Path:
    """The one whose change shows that a model has changed."""
    if not path.is_dir():
        return path
    if is_causal(path):
        return max(filter(Path.is_file, sorted(path.iterdir())), key=lambda file: file.stat().st_size)
    return path / MODEL_MANIFEST.name
