"""Help, made from the declarations of each command's options."""

import json
import textwrap
from typing import Any

from rescoring.cli import COMMANDS

_HELP_COLUMN, _WIDTH = 30, 110
_MANY_JOBS = """Many jobs, and config files:
  -m key=A,B             one job for each combination of values, and a table of their figures
  hydra/sweeper=optuna   under -m, search for the best values on dev, as in 'key=interval(0,1)'
  sweep=NAME             a sweep kept in a file
  launcher=NAME          where jobs run: joblib, local or slurm; by default, one after another
  --config-name NAME     take the keys from your own NAME.yaml
  --config-dir DIR       a folder of your own config files
  --cfg job              show the settings, and run nothing"""


def program_help() -> str:
    commands = "\n".join(f"  {name:<12}{purpose}" for name, purpose in COMMANDS.items())
    return (
        f"usage: cslm COMMAND key=value ...\n\n{commands}\n\n`cslm COMMAND --help` lists a command's keys.\n"
        "With -m, any command sweeps over values, as in `cslm tune -m method=mert,gradient ...`."
    )


def command_help(name: str) -> str:
    from rescoring.cli.schema import command_keys, command_module, default_of

    lines = []
    for key, declared in command_keys(name).items():
        start = f"  {key}={as_typed(default_of(declared))} ".ljust(_HELP_COLUMN)
        lines.append(
            textwrap.fill(
                declared.metadata["help"], _WIDTH, initial_indent=start, subsequent_indent=" " * _HELP_COLUMN
            )
        )
    description = (command_module(name).__doc__ or "").strip()
    return "\n".join(
        [description, "", "Keys, with their defaults (??? is required):", *lines, "", _MANY_JOBS]
    )


def as_typed(value: Any) -> str:
    """A value as one would type it after a key."""
    if isinstance(value, list):
        return f"[{','.join(map(as_typed, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{as_typed(each)}" for key, each in value.items()) + "}"
    return json.dumps(value) if value is None or isinstance(value, bool) else str(value)
