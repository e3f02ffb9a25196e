"""Write the manual's list of keys from the options' declarations: python -m scripts.list_keys"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import Field
from pathlib import Path
from typing import Any

from rescoring.cli import COMMANDS
from rescoring.cli.schema import MISSING, command_keys, default_of
from rescoring.cli.usage import as_typed

PAGE = Path(__file__).parents[1] / "docs/reference/keys.md"

_OPENING = """\
# Keys

This page lists every key of every [command](commands.md); `cslm COMMAND --help` prints one command's keys.
A default of `null` leaves the key unset, or lets cslm decide as described. `[A,B]` stands for a list.
`python -m scripts.list_keys` writes the page from the options' declarations, so make any change there.

| Key | Default | What it does (and the commands that take it) |
|---|---|---|
"""


def page() -> str:
    """The page's text, with a row for each key in alphabetical order."""
    declarations: dict[str, dict[str, Field[Any]]] = defaultdict(dict)
    for command in COMMANDS:
        for key, declared in command_keys(command).items():
            declarations[key][command] = declared
    return _OPENING + "".join(_row(key, declarations[key]) for key in sorted(declarations))


def _row(key: str, by_command: Mapping[str, Field[Any]]) -> str:
    defaults = _commands_by_text({command: _default(each) for command, each in by_command.items()})
    helps = _commands_by_text({command: each.metadata["help"] for command, each in by_command.items()})
    usual = max(defaults, key=lambda default: len(defaults[default]))
    exceptions = [f"{default} in {_named(own)}" for default, own in defaults.items() if default != usual]
    meanings = [f"{_as_markdown(text)} (*{_named(own)}*)" for text, own in helps.items()]
    return f"| `{key}` | {'; '.join([usual, *exceptions])} | {'<br>'.join(meanings)} |\n"


def _commands_by_text(texts: Mapping[str, str]) -> dict[str, list[str]]:
    commands = defaultdict(list)
    for command, text in texts.items():
        commands[text].append(command)
    return commands


def _default(declared: Field[Any]) -> str:
    default = default_of(declared)
    return "required" if default == MISSING else f"`{as_typed(default)}`"


def _named(commands: Sequence[str]) -> str:
    return "all commands" if len(commands) == len(COMMANDS) else ", ".join(commands)


def _as_markdown(text: str) -> str:
    """A help line that shows as it is written, even with `<unk>` or `&apos;` in it."""
    return re.sub(r"[\\<&*|]", r"\\\g<0>", text)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
