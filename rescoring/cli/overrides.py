"""Makes typed arguments safe for Hydra, whose grammar refuses or splits many ordinary paths."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import Field
from pathlib import Path
from typing import Any, NamedTuple

from cslm.errors import InputError
from cslm.jobs.job import takes_several_paths
from cslm.runtime.options import may_be_path
from cslm.runtime.signatures import suggestion
from rescoring.cli.paths import expanded

_SWEEP_FLAGS = ("-m", "--multirun")
_FOLDER_FLAGS = ("--config-dir", "-cd")
_FLAGS_WITH_VALUES = ("--cfg", "-c", "--package", "-p", "--info", "-i")
_OPTIONAL_GROUPS = ("launcher", "setup", "sweep")  # folders of conf/ that no command includes by default
_MARK_KEYS = ("strong", "weak")  # punctuation, which means something else to Hydra
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
# Up to the next comma that is not inside leading quotes, a leading list or an interpolation.
_ITEM = re.compile(rf"\s*((?:{_QUOTED}|\[(?:{_QUOTED}|[^\]])*\])?(?:\$\{{[^}}]*\}}|[^,])*)(?:,|\Z)")


class Arguments(NamedTuple):
    overrides: list[str]  # checked and quoted
    flags: list[str]  # those that make Hydra show something instead of running
    is_sweep: bool


def for_hydra(command: str, arguments: Sequence[str], keys: Mapping[str, Field[Any]]) -> Arguments:
    is_sweep = any(word in _SWEEP_FLAGS or word.lstrip("+").startswith("sweep=") for word in arguments)
    folders, arguments = _config_folders([word for word in arguments if word not in _SWEEP_FLAGS])
    groups = {
        *_OPTIONAL_GROUPS,
        *(path.name for folder in folders for path in folder.iterdir() if path.is_dir()),
    }
    overrides, flags = [], []
    if folders:
        overrides.append(f"hydra.searchpath=[{','.join(quoted(f'file://{folder}') for folder in folders)}]")
    for before, argument in zip(["", *arguments], arguments, strict=False):
        key, equals, value = argument.partition("=")
        is_flag_value = before in _FLAGS_WITH_VALUES and not (equals and before in ("--info", "-i"))
        if is_flag_value or key in (*_FLAGS_WITH_VALUES, "--resolve"):
            flags.append(argument)
        elif not equals or argument.startswith("-"):
            raise InputError(f"'{argument}' is not key=value; `cslm {command} --help` lists the keys")
        elif key.lstrip("+~").startswith(("hydra.", "hydra/")):
            overrides.append(f"{key}={quoted(value)}" if key == "hydra.sweep.dir" else argument)
        elif (key := key.lstrip("+")) not in keys and key not in groups:
            raise InputError(
                f"no key '{key}'{suggestion(key, [*keys, *groups])}; `cslm {command} --help` lists the keys"
            )
        elif not value:
            raise InputError(f"{key}= has no value; give one, or leave the key out")
        elif key in _OPTIONAL_GROUPS and "," in value:
            raise InputError(f"{key}={value}: cannot be swept; choose one")
        elif key not in keys:
            overrides.append(f"+{key}={value}")
        elif key in _MARK_KEYS:
            overrides.append(f"{key}={quoted(value)}")
        elif may_be_path(keys[key].type):
            values = _items(value) if is_sweep else [value]
            paths = (_paths(item, takes_several_paths(keys[key].type)) for item in values)
            overrides.append(f"{key}={','.join(paths)}")
        else:
            overrides.append(f"{key}={value}")
    return Arguments(overrides, flags, is_sweep)


def _config_folders(arguments: Sequence[str]) -> tuple[list[Path], list[str]]:
    """The folders of the user's own config files, and the other arguments."""
    folders, others = [], []
    words = iter(arguments)
    for word in words:
        flag, _, value = word.partition("=")
        if flag not in _FOLDER_FLAGS:
            others.append(word)
        elif (value := value or next(words, "")) and expanded(value).is_dir():
            folders.append(expanded(value).absolute())
        else:
            raise InputError(f"{flag} {value}: no such folder; name the one that holds your config files")
    return folders, others


def _paths(value: str, may_be_list: bool) -> str:
    if may_be_list and value.startswith("[") and value.endswith("]") and not Path(value).exists():
        return f"[{','.join(map(quoted, _items(value[1:-1])))}]"
    return value if value == "null" else quoted(value)


def _items(values: str) -> Iterator[str]:
    return (match[1].strip() for match in _ITEM.finditer(values) if match[1].strip())


def quoted(path: str) -> str:
    if re.fullmatch(_QUOTED, path):
        return path
    # Backslashes escape only before a quote, and the closing quote counts.
    return "'" + re.sub(r"(\\*)('|\Z)", lambda match: 2 * match[1] + match[2].replace("'", r"\'"), path) + "'"
