"""Runs a command as a Hydra app, so that sweeps and launchers work on all of them."""

import os
import sys
from collections.abc import Sequence

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig

from cslm.errors import InputError
from cslm.runtime.presets import CONF
from rescoring.cli.overrides import Arguments, for_hydra
from rescoring.cli.schema import command_keys
from rescoring.cli.settings import CONFIG_ERRORS, explained, keywords_of, perform, register
from rescoring.cli.sweeps.launchers import launcher_name
from rescoring.cli.sweeps.plan import asks_for_shards
from rescoring.cli.sweeps.sweep import run_jobs

_HYDRA_VERSION = "1.3"


def launch(name: str, words: Sequence[str]) -> bool:
    """Whether every job succeeded. A single job's mistake is raised instead."""
    register(name)
    arguments = for_hydra(name, words, command_keys(name))
    try:
        if arguments.flags:
            _show(name, arguments)
            return True
        with hydra.initialize_config_dir(str(CONF.absolute()), name, _HYDRA_VERSION):
            return _run(name, arguments)
    except CONFIG_ERRORS as error:
        raise InputError(explained(name, error)) from None


def _run(name: str, arguments: Arguments) -> bool:
    app = GlobalHydra.instance().hydra
    assert app is not None
    mode = RunMode.MULTIRUN if arguments.is_sweep else RunMode.RUN
    config = app.compose_config(name, arguments.overrides, mode)
    is_sweep = RunMode.MULTIRUN in (mode, config.hydra.mode)
    if not is_sweep and config.summary is not None:
        raise InputError("summary= plots a sweep; add -m and the values to try, as in -m seed=0,1,2")
    if is_sweep or asks_for_shards(config) or launcher_name(config.hydra) != "BasicLauncher":
        return run_jobs(name, config, app.config_loader)

    errors: list[Exception] = []

    def task(config: DictConfig) -> None:
        try:
            perform(name, keywords_of(name, config))
        except Exception as error:  # Hydra would add a line of its own
            errors.append(error)

    app.run(name, task, arguments.overrides)
    if errors:
        raise errors[0]
    return True


def _show(name: str, arguments: Arguments) -> None:
    """Hydra's own --cfg and --info."""
    if not any(flag.partition("=")[0] in ("--cfg", "-c", "--info", "-i") for flag in arguments.flags):
        raise InputError(f"{arguments.flags[0]} only changes what --cfg shows; add --cfg job")
    os.environ["HYDRA_FULL_ERROR"] = "1"  # Hydra then raises, and leaves the wording to us
    before = sys.argv
    sys.argv = ["cslm", *arguments.overrides, *arguments.flags]  # it refuses a flag between two overrides
    try:
        hydra.main(str(CONF), name, version_base=_HYDRA_VERSION)(lambda _: None)()
    finally:
        sys.argv = before
