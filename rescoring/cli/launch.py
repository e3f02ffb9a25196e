"""Runs a command as a Hydra app, so that configs, sweepers and launchers work on all of them."""

import re
from argparse import Namespace
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import hydra
from hydra._internal.hydra import Hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf

from cslm.errors import InputError
from cslm.runtime.presets import CONF
from rescoring.cli.configs import Configs
from rescoring.cli.flags import split_flags
from rescoring.cli.objectives import dev_objective
from rescoring.cli.overrides import for_hydra
from rescoring.cli.settings import CONFIG_ERRORS, PARAMS_FORM, explained, keywords_of, perform
from rescoring.cli.sweeps.launchers import plugin_name
from rescoring.cli.sweeps.plan import Planner, asks_for_shards
from rescoring.cli.sweeps.search import run_search
from rescoring.cli.sweeps.sweep import run_grid
from rescoring.cli.usage import as_typed

_HYDRA_VERSION = "1.3"
# Only these keys, or a user's own config, can make several jobs of a command without -m.
_MAY_SWEEP = re.compile(r"[+~]*(hydra|launcher|shards|summary|sweep)")


def launch(name: str, words: Sequence[str]) -> bool:
    """Whether the command succeeded. A single job's mistake is raised instead."""
    flags, settings = split_flags(name, words)
    try:
        with hydra.initialize_config_dir(str(CONF.absolute()), name, _HYDRA_VERSION):
            app = GlobalHydra.instance().hydra
            assert app is not None
            configs = Configs(name, flags, settings, app.config_loader.get_search_path())
            vars(app.config_loader)["repository"] = configs
            return _run(app, configs, flags, settings)
    except CONFIG_ERRORS as error:
        raise InputError(explained(name, error)) from None


def _run(app: Hydra, configs: Configs, flags: Namespace, settings: list[str]) -> bool:
    name, primary, loader = configs.command, configs.primary, app.config_loader
    listed: Collection[str] = configs.presets
    if configs.own is not None:
        listed = loader.compute_defaults_list(primary, [], RunMode.MULTIRUN).overrides.known_choices
    as_overrides = partial(for_hydra, configs=configs, listed=listed)
    # Whether a comma in a path separates values depends on the mode, which a config may set.
    overrides = as_overrides(settings, is_sweep=flags.multirun)
    if flags.cfg:
        app.show_cfg(primary, overrides, flags.cfg, flags.package, flags.resolve)
        return True
    if flags.info:
        app.show_info(flags.info, primary, overrides)
        return True
    has_own_config = configs.own is not None or configs.folders
    if not (flags.multirun or has_own_config or any(map(_MAY_SWEEP.match, settings))):
        _run_one_job(app, configs, overrides)  # so that the config is composed only once
        return True
    config = app.compose_config(primary, overrides, RunMode.MULTIRUN)
    if flags.multirun or config.hydra.mode == RunMode.MULTIRUN or config.hydra.runtime.choices.get("sweep"):
        if not flags.multirun:
            config = app.compose_config(primary, as_overrides(settings, is_sweep=True), RunMode.MULTIRUN)
        params = _sweeper_params(config.hydra.sweeper)
        run = run_grid if plugin_name(config.hydra.sweeper) == "BasicSweeper" else run_search
        return run(Planner(name, config, loader, as_overrides(params, is_sweep=True)))

    if config.summary is not None:
        raise InputError("summary= plots a sweep; add -m and the values to try, as in -m seed=0,1,2")
    if any(setting.startswith("hydra/sweeper=") for setting in settings):
        raise InputError("hydra/sweeper= chooses how a sweep goes; add -m")
    if asks_for_shards(config) or plugin_name(config.hydra.launcher) != "BasicLauncher":
        config = app.compose_config(primary, overrides, RunMode.RUN)  # which refuses several values
        return run_grid(Planner(name, config, loader, []))
    _run_one_job(app, configs, overrides)
    return True


def _sweeper_params(sweeper: DictConfig) -> list[str]:
    """The sweeper's `params`, as they would be typed."""
    stated: Any = OmegaConf.to_container(sweeper, resolve=False)
    params = stated.get("params") or {}
    for key, values in params.items():
        if isinstance(values, dict):
            raise InputError(f"hydra.sweeper.params.{key}: {PARAMS_FORM}")
    return [f"{key}={as_typed(values)}" for key, values in params.items()]


def _run_one_job(app: Hydra, configs: Configs, overrides: list[str]) -> None:
    name, errors = configs.command, list[Exception]()

    def task(config: DictConfig) -> float | None:
        try:
            return dev_objective(name, perform(name, keywords_of(name, config)))
        except Exception as error:  # Hydra would add a line of its own
            errors.append(error)
            return None

    app.run(configs.primary, task, overrides)
    if errors:
        raise errors[0]
