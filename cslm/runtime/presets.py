"""The presets in conf/, read without Hydra."""

from pathlib import Path
from typing import Any

from cslm.errors import check_choice

# A wheel carries conf/ inside the package; a checkout has it alongside.
_PACKAGE = Path(__file__).parents[1]
CONF = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"


def preset_names(group: str) -> list[str]:
    """The presets in one folder of conf/, such as `ensemble`."""
    return sorted(path.stem for path in (CONF / group).glob("*.yaml"))


def preset_keywords(group: str, name: str) -> dict[str, Any]:
    """The keywords that `group=name` stands for on the command line, with `_` for each dot."""
    import yaml

    check_choice(group, name, preset_names(group))
    source = (CONF / group / f"{name}.yaml").read_bytes()
    values = yaml.safe_load(source) or {}
    if not source.startswith(b"# @package _global_"):  # Hydra's mark of a file whose keys are at the top
        values = {group: values}
    for choice in values.pop("defaults", ()):
        values |= {other.removeprefix("override /"): preset for other, preset in choice.items()}
    return as_keywords(values)


def as_keywords(config: dict[str, Any]) -> dict[str, Any]:
    """A config's keys as Python's keywords: {"dev": {"refs": x}} becomes {"dev_refs": x}."""
    keywords: dict[str, Any] = {}
    for key, value in config.items():
        is_group = isinstance(value, dict)
        keywords |= {f"{key}_{inner}": each for inner, each in value.items()} if is_group else {key: value}
    return keywords
