"""What a config's types cannot say: ranges, devices, and whether its paths can be used."""

import os
from collections.abc import Iterator
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

from cslm.disk.guard import OUTPUT_KEYS, KeyedPath
from cslm.disk.pretrained_files import is_hub_name
from cslm.errors import InputError, check_choice
from rescoring.cli.config import Common, Paths

STDIN, STDOUT = Path("/dev/stdin"), Path("/dev/stdout")  # what "-" means

_PATH_TYPES = (Path, Path | None, Paths)
_STORED_FOLDER_KEYS = ("model", "init", "system", "extra_models", "lowercase_models", "case_model")


def is_path(key_type: Any) -> bool:
    return key_type in _PATH_TYPES


def settle(config: Common) -> list[KeyedPath]:
    """Check it, and give its paths and devices their final form. The paths are returned, with their keys."""
    for key, least in (("threads", 1), ("seed", 0), ("memory", 1), ("restarts", 0), ("shards", 1)):
        value = getattr(config, key, None)
        if value is not None and value < least:
            raise InputError(f"{key}={value}: must be {least} or more")
    check_choice("precision", getattr(config, "precision", "float32"), ("float32", "bf16"))
    check_choice("unknown_mass", getattr(config, "unknown_mass", "share"), ("share", "whole"))
    config.device = list(map(str, config.device if isinstance(config.device, list) else [config.device]))
    if not config.device:
        raise InputError("device=[]: give at least one device")
    for device in sorted(set(config.device) - {"auto", "cpu"}):
        from cslm.runtime.compute import Compute

        Compute.choose(device)
    paths = list(_settled_paths(config))
    for stream in STDIN, STDOUT:
        if len(keys := [f"{key}=-" for key, path in paths if path == stream]) > 1:
            raise InputError(f"{' and '.join(keys)} cannot share {stream}; name a file for one of them")
    for key, path in paths:  # before seconds go on imports and other files
        if (
            key not in OUTPUT_KEYS
            and not path.exists()
            and not (key in _STORED_FOLDER_KEYS and is_hub_name(path))
        ):
            raise InputError(f"{path}: no such file or folder; check {key}={_hint(key, path)}")
    if config.report is not None:
        check_writable("report", config.report)
    # A corpus's root is only a place to look, so its files are guarded as they are read.
    return [(key, path) for key, path in paths if key != "data.root"]


def _hint(key: str, path: Path) -> str:
    if "," in str(path):
        return ", and write several as [A,B]"
    return ", and write a hub's model as hf:NAME" if key == "model" and not path.suffix else ""


def check_writable(key: str, report: Path) -> None:
    """A report is written last, too late to refuse it without leaving the other outputs behind."""
    existing = next(path for path in (report, *report.absolute().parents) if path.exists())
    if existing.is_dir() == (existing == report) or not os.access(existing, os.W_OK):
        raise InputError(f"{key}={report}: cannot be written; name a file in a folder that you may write to")


def _settled_paths(config: Any, prefix: str = "") -> Iterator[KeyedPath]:
    for field in fields(config):
        key, value = prefix + field.name, getattr(config, field.name)
        if is_dataclass(value):
            yield from _settled_paths(value, f"{key}.")
        elif is_path(field.type) and value is not None:
            paths = [
                _settled_path(key, str(path)) for path in (value if isinstance(value, list) else [value])
            ]
            if not paths:
                raise InputError(f"{key}=[]: give at least one file")
            setattr(config, field.name, paths if field.type is Paths else paths[0])
            yield from ((key, path) for path in paths)


def _settled_path(key: str, name: str) -> Path:
    return (STDOUT if key in OUTPUT_KEYS else STDIN) if name == "-" else expanded(name)


def expanded(name: str | Path) -> Path:
    """With ~ as the home folder. As in a shell, a name such as ~nobody-here stays as it is."""
    return Path(os.path.expanduser(name))  # noqa: PTH111 - Path.expanduser raises for such a name
