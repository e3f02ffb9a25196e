"""Makes typed arguments safe for Hydra, whose grammar refuses or splits many ordinary paths."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from cslm.errors import InputError
from rescoring.commands.config import Paths, is_path
from rescoring.commands.usage import suggestion

SWEEP_FLAGS = ("-m", "--multirun")
_FLAGS_WITH_VALUES = ("--cfg", "-c", "--config-dir", "-cd", "--package", "-p", "--info", "-i")
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
# Up to the next comma that is not inside leading quotes, a leading list or an interpolation.
_ITEM = re.compile(rf"\s*((?:{_QUOTED}|\[(?:{_QUOTED}|[^\]])*\])?(?:\$\{{[^}}]*\}}|[^,])*)(?:,|\Z)")


def for_hydra(command: str, arguments: Sequence[str], types: Mapping[str, Any]) -> list[str]:
    """The overrides, checked and quoted, and then the flags: Hydra refuses a flag between two overrides."""
    overrides, flags = [], []
    sweep = any(flag in arguments for flag in SWEEP_FLAGS)
    for before, argument in zip(["", *arguments], arguments, strict=False):
        key, equals, value = argument.partition("=")
        is_flag_value = before in _FLAGS_WITH_VALUES and not (equals and before in ("--info", "-i"))
        if is_flag_value or key in (*SWEEP_FLAGS, *_FLAGS_WITH_VALUES, "--resolve"):
            flags.append(argument)
        elif not equals or argument.startswith("-"):
            raise InputError(f"'{argument}' is not key=value; `cslm {command} --help` lists the keys")
        elif key.lstrip("+~").startswith(("hydra.", "hydra/")):
            overrides.append(argument)
        elif (key := key.lstrip("+")) not in types:
            raise InputError(
                f"no key '{key}'{suggestion(key, types)}; `cslm {command} --help` lists the keys"
            )
        elif not value:
            raise InputError(f"{key}= has no value; give one, or leave the key out")
        elif is_path(types[key]):
            values = _items(value) if sweep else [value]
            overrides.append(f"{key}={','.join(_paths(item, types[key] is Paths) for item in values)}")
        else:
            overrides.append(f"{key}={value}")
    return overrides + flags


def _paths(value: str, may_be_list: bool) -> str:
    if may_be_list and value.startswith("[") and value.endswith("]") and not Path(value).exists():
        return f"[{','.join(map(_quoted, _items(value[1:-1])))}]"
    return value if value == "null" else _quoted(value)


def _items(values: str) -> Iterator[str]:
    return (match[1].strip() for match in _ITEM.finditer(values) if match[1].strip())


def _quoted(path: str) -> str:
    if re.fullmatch(_QUOTED, path):
        return path
    # Backslashes escape only before a quote, and the closing quote counts.
    return "'" + re.sub(r"(\\*)('|\Z)", lambda match: 2 * match[1] + match[2].replace("'", r"\'"), path) + "'"
