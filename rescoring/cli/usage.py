"""Help. A command's keys are explained once, in the comments of its YAML file."""

import difflib
import re
import textwrap
from collections.abc import Iterable

from cslm.training.recipe import CONF
from rescoring.cli import COMMANDS

_MANY_JOBS = """Many jobs:
  -m key=A,B         one job for each combination of values, and a table of their figures
  sweep=NAME         a sweep kept in a file
  launcher=NAME      where jobs run: joblib, local or slurm; by default, one after another
  --config-dir DIR   your own config files"""


def program_help() -> str:
    commands = "\n".join(f"  {name:<12}{purpose}" for name, purpose in COMMANDS.items())
    return f"usage: cslm COMMAND key=value ...\n\n{commands}\n\n`cslm COMMAND --help` lists a command's keys."


def command_help(name: str, description: str) -> str:
    keys = textwrap.indent(_keys(name), "  ")
    heading = "Keys (??? is required; a nested key is typed with a dot):"
    return f"{description.strip()}\n\n{heading}\n{keys}\n\n{_MANY_JOBS}"


def suggestion(word: str, choices: Iterable[str]) -> str:
    names = list(choices)
    matches = [name for name in names if name.endswith(f".{word}")] or difflib.get_close_matches(
        word, names, 1
    )
    return f" (did you mean {' or '.join(map(repr, matches))}?)" if matches else ""


def _keys(name: str) -> str:
    """The file's own keys, then those of the files that it includes."""
    source = (CONF / f"{name}.yaml").read_text("utf-8")
    included = re.findall(r"^  - /?(\S+)@_global_$", source, re.MULTILINE)
    own = source.rpartition("_self_")[2].strip()
    if "- ensemble: default" in source:
        included.append("ensemble/default")
    if name.startswith("ensemble/"):
        return "ensemble:\n" + textwrap.indent(own, "  ")
    given_again = tuple(re.findall(r"^\w+:", own, re.MULTILINE))
    lines = (
        line for name in included for line in _keys(name).splitlines() if not line.startswith(given_again)
    )
    return "\n".join([own, *lines])
