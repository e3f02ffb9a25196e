"""The `cslm` program: picks the command, and turns a user's mistake into one line."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

from cslm.errors import FailedElsewhere, InputError
from cslm.runtime.processes import exit_once
from cslm.runtime.signatures import suggestion
from rescoring.cli import COMMANDS
from rescoring.cli.display import log_to_stderr, print_failure
from rescoring.cli.usage import command_help, program_help

_HELP = {"--help", "-h", "help"}


def main() -> int:
    gc.set_threshold(200_000)  # importing torch makes a million objects, and little garbage
    signal.signal(signal.SIGTERM, exit_once)  # so that drafts are removed
    status = dispatch(sys.argv[1:])
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # torchrun sends it to ranks that are already leaving
    if "triton" not in sys.modules:  # which would report its objects as leaked
        gc.freeze()  # nor is there any to collect on the way out
    return status


def dispatch(arguments: Sequence[str]) -> int:
    log_to_stderr()
    try:
        succeeded = _run(arguments)
        sys.stdout.flush()
    except FailedElsewhere:
        return 1
    except InputError as error:
        print_failure(str(error))
        return 1
    except BrokenPipeError:  # as under `| head`
        _drop_stdout()
        return 141
    except OSError as error:  # as from a full disk behind stdout, or under a sweep's logs
        print_failure(
            f"{error.filename or 'output'}: {error.strerror or error}; check the path and its free space"
        )
        _drop_stdout()
        return 1
    except KeyboardInterrupt:
        print_failure("interrupted")
        return 130
    return 0 if succeeded else 1


def _drop_stdout() -> None:
    """If it cannot be written, or Python would fail again on its way out."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _run(arguments: Sequence[str]) -> bool:
    if list(arguments) == ["--version"]:
        print("cslm", import_module("importlib.metadata").version("cslm"))
        return True
    words = [word for word in arguments if word not in _HELP]
    if not words:
        print(program_help())
        return True
    name, *settings = words
    if name.startswith("-") or "=" in name:
        raise InputError(f"the command comes first, as in `cslm train {name} ...`; `cslm --help` lists them")
    if name not in COMMANDS:
        raise InputError(f"no command '{name}'{suggestion(name, COMMANDS)}; `cslm --help` lists them")
    if len(words) < len(arguments):
        print(command_help(name))
        return True
    from rescoring.cli.launch import launch

    return launch(name, settings)
