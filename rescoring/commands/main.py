"""The `cslm` program: picks the command, and turns a user's mistake into one line."""

import gc
import logging
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from cslm.errors import InputError
from rescoring.commands import COMMANDS
from rescoring.commands.usage import command_help, program_help, suggestion

_HELP = {"--help", "-h", "help"}


def main() -> int:
    gc.set_threshold(200_000)  # importing torch makes a million objects, and little garbage
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # so that drafts are removed
    status = dispatch(sys.argv[1:])
    gc.freeze()  # nor is there any to collect on the way out
    return status


def dispatch(arguments: Sequence[str]) -> int:
    handler = logging.StreamHandler(sys.stderr)
    for package in ("cslm", "rescoring"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.INFO)
    try:
        _run(arguments)
        sys.stdout.flush()
    except InputError as error:
        print("cslm:", " ".join(str(error).splitlines()), file=sys.stderr)
        return 1
    except BrokenPipeError:  # as under `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        print("cslm: interrupted", file=sys.stderr)
        return 130
    return 0


def _run(arguments: Sequence[str]) -> None:
    words = [word for word in arguments if word not in _HELP]
    if not words:
        print(program_help())
        return
    name, *settings = words
    if name not in COMMANDS:
        raise InputError(f"no command '{name}'{suggestion(name, COMMANDS)}; `cslm --help` lists them")
    if len(words) < len(arguments):
        print(command_help(name, import_module(f"rescoring.commands.{name}").__doc__ or ""))
        return
    from rescoring.commands.launch import launch

    launch(name, settings)
