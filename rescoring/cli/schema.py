"""A command's schema for Hydra, made from the declarations of its options."""

from collections.abc import Sequence
from copy import copy
from dataclasses import Field, field, make_dataclass
from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any, get_args, get_origin

from cslm.disk.files import FilePath
from cslm.runtime.options import REQUIRED, Options, declared_keys, nested_group, option, plain_type_of
from rescoring.cli import COMMANDS

MISSING = "???"  # Hydra's mark of a required key
_SCHEMA = "_schema"


class SweepOptions(Options):
    """The keys that only the command line has."""

    summary: FilePath | None = option("under -m, an SVG file for a plot of the sweep", default=None)


def command_module(name: str) -> ModuleType:
    return import_module(f"rescoring.cli.commands.{name}")


def options_type(name: str) -> type[Options]:
    return command_module(name).OPTIONS


def command_keys(name: str) -> dict[str, Field[Any]]:
    """Every key of the command as it is typed, and its declaration."""
    return declared_keys(options_type(name)) | declared_keys(SweepOptions)


def is_own_key(name: str, key: str) -> bool:
    """Whether the key, up to its first dot, is the command's. A user's helper key is not."""
    return key.partition(".")[0] in {own.partition(".")[0] for own in command_keys(name)}


def mapping_keys(name: str) -> list[str]:
    """The command's keys that may hold a mapping with keys of its own: `logger`, and a search's `weights`."""
    return [
        key
        for key, declared in command_keys(name).items()
        if declared.type is Any or (key == "weights" and Any in get_args(declared.type))
    ]


def default_of(declared: Field[Any]) -> Any:
    default = declared.metadata["default"]
    return MISSING if default is REQUIRED else default


@cache
def schema(name: str) -> type:
    """A dataclass with the command's keys, nested at their dots."""
    groups: dict[str, list[Any]] = {"": []}
    for key, declared in command_keys(name).items():
        group, _, own = key.rpartition(".")
        if not nested_group(declared.type):
            default = field(default_factory=partial(copy, default_of(declared)))
            groups.setdefault(group, []).append((own, _hydra_type(declared.type), default))
    top = groups.pop("")
    for group, keys in groups.items():
        nested = _importable_dataclass(f"{name}_{group}", keys)
        top.append((group, nested, field(default_factory=nested)))
    return _importable_dataclass(name, top)


def _importable_dataclass(name: str, keys: list[Any]) -> type:
    """Launchers pickle the schema for their workers, and a dataclass survives that only by its name."""
    made = globals()[f"{name}{_SCHEMA}"] = make_dataclass(f"{name}{_SCHEMA}", keys)
    made.__module__ = __name__
    return made


def __getattr__(name: str) -> type:
    """A worker that unpickles a schema makes it anew."""
    for command in COMMANDS:
        if name.startswith(command) and name.endswith(_SCHEMA) and schema(command):
            return globals()[name]
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _hydra_type(annotation: Any) -> Any:
    """OmegaConf has no type for one value or several, so the options' own checks see to those."""
    if annotation == Sequence[float] | None:
        return list[float] | None
    return annotation if plain_type_of(annotation) or get_origin(annotation) in (list, dict) else Any
