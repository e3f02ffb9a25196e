"""Runs a command as a Hydra app, so that sweeps and launchers work on all of them."""

import json
import os
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from types import ModuleType
from typing import Any

import hydra
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from cslm.errors import InputError
from cslm.files import output_file
from cslm.recipe import CONF
from rescoring.commands.config import key_types, settle
from rescoring.commands.overrides import for_hydra


def launch(name: str, command: ModuleType, arguments: Sequence[str]) -> None:
    ConfigStore.instance().store(name=f"{name}_schema", node=command.Config, package="_global_")
    arguments = for_hydra(name, arguments, key_types(command.Config))

    def task(config: DictConfig) -> None:  # Hydra wants a plain function
        _job(name, config)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and leaves the wording to us
    typed = sys.argv
    # A sweep always writes its settings somewhere; unless the user names a folder, it is not theirs.
    with tempfile.TemporaryDirectory() as scratch:
        sys.argv = ["cslm", f"hydra.sweep.dir='{scratch}'", *arguments]
        try:
            hydra.main(str(CONF), name, version_base="1.3")(task)()
        except (HydraException, OmegaConfBaseException) as error:
            raise InputError(f"{_explained(error)}; see `cslm {name} --help`") from None
        finally:
            sys.argv = typed


def _job(name: str, config: DictConfig) -> None:
    if missing := sorted(OmegaConf.missing_keys(config)):
        raise InputError(
            f"{name} needs {' and '.join(f'{key}=' for key in missing)}; see `cslm {name} --help`"
        )
    settings: Any = OmegaConf.to_object(config)
    settle(settings)
    figures = import_module(f"rescoring.commands.{name}").execute(settings)
    if settings.report is not None:
        with output_file(settings.report) as file:
            file.write(json.dumps(figures, indent=2).encode() + b"\n")


def _explained(error: Exception) -> str:
    if isinstance(error, OverrideParseException):
        return f"{error.override}: cannot be parsed"
    if isinstance(error, MissingConfigException) and error.options:
        return f"no config '{error.missing_cfg_file}' (choose {', '.join(error.options)})"
    cause = error.__cause__ if isinstance(error.__cause__, OmegaConfBaseException) else error
    key = getattr(cause, "full_key", None)
    return (f"{key}: " if key else "") + str(cause).splitlines()[0].rstrip(".")
