"""Hydra's flags. Its own parser refuses one between two settings, and exits on a mistake."""

from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from cslm.errors import InputError
from rescoring.cli.paths import expanded


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def split_flags(command: str, words: Sequence[str]) -> tuple[Namespace, list[str]]:
    """The flags among the words after `command`, by their long names, and the other words."""
    parser = _Parser(f"cslm {command}", add_help=False, allow_abbrev=False)
    parser.add_argument("--multirun", "-m", action="store_true")
    parser.add_argument("--config-name", "-cn")
    parser.add_argument("--config-path", "-cp", type=_folder)
    parser.add_argument("--config-dir", "-cd", type=_folder, action="append", default=[])
    parser.add_argument("--cfg", "-c", choices=("job", "hydra", "all"))
    parser.add_argument("--package", "-p")
    parser.add_argument("--resolve", action="store_true")
    parser.add_argument("--info", "-i", nargs="?", const="all")
    flags, settings = parser.parse_known_args(words)
    if "=" in (flags.info or ""):  # it had no value of its own, and took the next setting
        flags.info, settings = "all", [flags.info, *settings]
    if (flags.package or flags.resolve) and not flags.cfg:
        raise InputError("--package and --resolve only change what --cfg shows; add --cfg job")
    return flags, settings


def _folder(name: str) -> Path:
    if not (name and expanded(name).is_dir()):
        raise ArgumentTypeError(f"{name}: no such folder; name the one that holds your config files")
    return expanded(name).absolute()
