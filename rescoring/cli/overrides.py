"""Makes typed settings safe for Hydra, whose grammar refuses or splits many ordinary paths."""

import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from cslm.errors import InputError
from cslm.jobs.job import takes_several_paths
from cslm.runtime.options import may_be_path
from cslm.runtime.signatures import suggestion
from rescoring.cli.configs import OPTIONAL_GROUPS, Configs
from rescoring.cli.schema import command_keys, is_own_key, mapping_keys

_MARK_KEYS = ("strong", "weak")  # punctuation, which means something else to Hydra
_TEXT_KEYS = ("prompt",)  # free text, which is quoted as a path is
_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_QUOTED_NAME = re.compile(r"""["'](\w+)["'](?=\s*:)""")  # as in JSON; Hydra's mappings take no quotes there
# Up to the next comma that is not inside leading quotes, a leading list or an interpolation.
_ITEM = re.compile(rf"\s*((?:{_QUOTED}|\[(?:{_QUOTED}|[^\]])*\])?(?:\$\{{[^}}]*\}}|[^,])*)(?:,|\Z)")


def for_hydra(
    settings: Sequence[str], configs: Configs, listed: Collection[str], is_sweep: bool
) -> list[str]:
    """The settings as Hydra's overrides. An unknown key is refused.

    Args:
        settings: Each is `key=value`.
        configs: Those of the command.
        listed: The config groups that are in the defaults list already.
        is_sweep: Whether commas separate the values to try.
    """
    keys, overrides = command_keys(configs.command), []
    for setting in settings:
        typed, equals, value = setting.partition("=")
        key = typed.lstrip("+")
        if key in ("hydra.sweeper", "hydra.sweeper.sampler", "hydra.launcher") and value.isidentifier():
            raise InputError(
                f"{setting}: a plugin is chosen with slashes, as in {key.replace('.', '/')}={value}"
            )
        if key.lstrip("~").startswith(("hydra.", "hydra/")) or (key[:1] == "~" and key[1:] in listed):
            overrides.append(f"{key}={quoted(value)}" if key == "hydra.sweep.dir" else setting)
        elif key[:1] == "~" and key[1:] in keys:
            raise InputError(
                f"{setting}: a command's key cannot be deleted; for no value, write {key[1:]}=null"
            )
        elif not equals or setting.startswith("-"):
            name = key.lstrip("-").replace("-", "_")
            remedy = f"write {name}={value or 'VALUE'}; " if key != name and name in keys else ""
            raise InputError(
                f"'{setting}' is not key=value; {remedy}`cslm {configs.command} --help` lists the keys"
            )
        elif "." in key and key.partition(".")[0] in mapping_keys(configs.command):
            overrides.append(f"++{key}={value}")
        elif configs.is_helper(key) and key not in listed and not _names_configs(key, value, configs):
            configs.plain_keys.add(key)  # even if a folder has its name
            overrides.append(f"{'++' if typed != key else ''}{key}={value}")
        elif key not in keys and not _is_group(key.partition("@")[0], configs):
            if is_own_key(configs.command, key) or not configs.folders:
                hint = suggestion(key, [*keys, *OPTIONAL_GROUPS, *listed])
                raise InputError(f"no key '{key}'{hint}; `cslm {configs.command} --help` lists the keys")
            overrides.append(f"{key}={value}")  # Hydra refuses it, unless another file makes it a helper key
        elif not value:
            raise InputError(f"{key}= has no value; give one, or leave the key out")
        elif key in OPTIONAL_GROUPS and "," in value:
            raise InputError(f"{key}={value}: cannot be swept; choose one")
        elif key not in configs.plain_keys or _names_configs(key, value, configs):
            configs.plain_keys.discard(key)
            overrides.append(f"{'' if key in listed else '+'}{key}={value}")
        elif key in mapping_keys(configs.command) and value[0] == "{" and not os.path.lexists(value):
            overrides.append(f"{key}=" + _QUOTED_NAME.sub(r"\1", value))
        else:
            overrides.append(f"{key}={_value(key, keys[key].type, value, is_sweep)}")
    return overrides


def _is_group(key: str, configs: Configs) -> bool:
    """Of the folders in conf/, a command has only its own presets and the optional groups."""
    own = (source for source in configs.sources if source.provider not in ("hydra", "main", "schema"))
    return key in OPTIONAL_GROUPS or (bool(key) and any(source.is_group(key) for source in own))


def _names_configs(key: str, value: str, configs: Configs) -> bool:
    """Whether the user has a config group with the key's name, and the value chooses from that."""
    return set(_items(value.strip("[]"))) <= set(configs.get_group_options(key)) != set()


def _value(key: str, annotation: Any, value: str, is_sweep: bool) -> str:
    if key in _MARK_KEYS:
        return quoted(value)
    if not (may_be_path(annotation) or key in _TEXT_KEYS):
        return value
    if is_sweep and (choice := re.fullmatch(r"choice\((.+)\)", value)):
        value = choice[1]
    paths = _items(value) if is_sweep else [value]
    return ",".join(_paths(path, takes_several_paths(annotation)) for path in paths)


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
