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
from rescoring.commands.overrides import SWEEP_FLAGS, for_hydra


def launch(name: str, arguments: Sequence[str]) -> None:
    arguments = for_hydra(name, arguments, key_types(_registered(name).Config))
    is_sweep = any(flag in arguments for flag in SWEEP_FLAGS)
    mistakes: list[Exception] = []

    def task(config: DictConfig) -> None:
        try:
            _job(name, config)
        except (InputError, OmegaConfBaseException) as mistake:
            if is_sweep:  # Hydra goes on to the other jobs, and then names this one
                raise
            mistakes.append(mistake)

    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and leaves the wording to us
    typed = sys.argv
    # A sweep always writes its settings somewhere; unless the user names a folder, it is not theirs.
    with tempfile.TemporaryDirectory() as scratch:
        sys.argv = ["cslm", f"hydra.sweep.dir='{scratch}'", *arguments]
        try:
            hydra.main(str(CONF), name, version_base="1.3")(task)()
            if mistakes:
                raise mistakes[0]
        except (HydraException, OmegaConfBaseException) as error:
            raise InputError(f"{_explained(error)}; see `cslm {name} --help`") from None
        finally:
            sys.argv = typed


def configured(name: str, overrides: list[str]) -> Any:
    """Another command's typed config, from inside a running one."""
    _registered(name)
    return _settings(name, hydra.compose(name, overrides))


def _registered(name: str) -> ModuleType:
    command = import_module(f"rescoring.commands.{name}")
    ConfigStore.instance().store(name=f"{name}_schema", node=command.Config, package="_global_")
    return command


def _settings(name: str, config: DictConfig) -> Any:
    if missing := sorted(OmegaConf.missing_keys(config)):
        needs = " and ".join(f"{key}=" for key in missing)
        raise InputError(f"{name} needs {needs}; see `cslm {name} --help`")
    settings: Any = OmegaConf.to_object(config)
    settle(settings)
    return settings


def _job(name: str, config: DictConfig) -> None:
    settings = _settings(name, config)
    figures = _registered(name).execute(settings)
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
