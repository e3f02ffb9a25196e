"""From a composed config to a command's typed settings, and from those to its figures."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from cslm.disk.guard import guarding
from cslm.disk.outputs import output_file
from cslm.errors import InputError
from cslm.runtime.figures import Figures
from rescoring.cli.checks import settle

CONFIG_ERRORS = (HydraException, OmegaConfBaseException, yaml.YAMLError)

_EXTRA_OF_LAUNCHER = {
    "hydra/launcher/joblib": "joblib",
    "hydra/launcher/submitit_local": "submitit",
    "hydra/launcher/submitit_slurm": "submitit",
}


def registered(name: str) -> ModuleType:
    """The command's module, whose schema Hydra then knows."""
    command = import_module(f"rescoring.cli.commands.{name}")
    ConfigStore.instance().store(name=f"{name}_schema", node=command.Config, package="_global_")
    return command


def typed(name: str, config: DictConfig) -> Any:
    if missing := sorted(OmegaConf.missing_keys(config)):
        needs = " and ".join(f"{key}=" for key in missing)
        raise InputError(f"{name} needs {needs}; see `cslm {name} --help`")
    return OmegaConf.to_object(config)


def perform(name: str, settings: Any) -> Figures | None:
    """Do one job. A shard that leaves the merging to another has no figures."""
    with guarding(settle(settings)):
        with _without_own_report(settings):
            figures: Figures | None = registered(name).execute(settings)
        if figures is not None and settings.report is not None:
            with output_file(settings.report) as file:
                file.write(json.dumps(figures, indent=2).encode() + b"\n")
    return figures


@contextmanager
def _without_own_report(settings: Any) -> Iterator[None]:
    """An earlier report inside `out` would pass for a user's file, and keep that from being replaced."""
    report, out = settings.report, getattr(settings, "out", None)
    if not (report and out and out.resolve() in report.resolve().parents):
        yield
        return
    clash = InputError(f"report={report}: would overwrite a part of out={out}; give the report another name")
    if out.is_file() or (report.is_file() and not _is_report(report)):
        raise clash
    earlier = report.read_bytes() if report.is_file() else None
    mode = report.stat().st_mode if report.is_file() else 0
    report.unlink(missing_ok=True)
    try:
        yield
        if report.exists():
            raise clash
    finally:
        if earlier is not None and not report.exists():
            report.parent.mkdir(parents=True, exist_ok=True)
            report.touch(mode)
            report.write_bytes(earlier)


def _is_report(path: Path) -> bool:
    """Figures are a JSON object. So are manifests and weights, but those name their format."""
    try:
        found = json.loads(path.read_bytes())
    except (ValueError, RecursionError):
        return False
    return isinstance(found, dict) and "format" not in found


def explained(name: str, error: Exception) -> str:
    """One line for any of CONFIG_ERRORS."""
    if isinstance(error, MissingConfigException) and error.missing_cfg_file in _EXTRA_OF_LAUNCHER:
        extra = _EXTRA_OF_LAUNCHER[error.missing_cfg_file]
        return f"this launcher is not installed; add it with `pip install 'hydra-{extra}-launcher<1.3'`"
    if isinstance(error, yaml.YAMLError):
        return f"a config file is not YAML: {' '.join(str(error).split())}"
    return f"{_cause(error)}; see `cslm {name} --help`"


def _cause(error: Exception) -> str:
    if isinstance(error, OverrideParseException):
        return f"{error.override}: cannot be parsed"
    if isinstance(error, MissingConfigException) and error.options:
        return f"no config '{error.missing_cfg_file}' (choose {', '.join(error.options)})"
    if unchosen := re.match(r"You must specify '(\w+)'.*Available options:(.*)", str(error), re.DOTALL):
        return f"{unchosen[1]}= is needed (choose {', '.join(unchosen[2].split())})"
    if ambiguous := re.match("Ambiguous value for argument '(.*)'", str(error)):
        return f"{ambiguous[1]}: add -m to sweep over the values or, if the key takes a list, write [A,B]"
    cause = error.__cause__ if isinstance(error.__cause__, OmegaConfBaseException) else error
    key = getattr(cause, "full_key", None)
    # A fault in a file comes as "In 'FILE': ... while composing config:", with the fault on the next line.
    message = re.sub(r"\w+ raised while composing config:\n", "", str(cause))
    return (f"{key}: " if key else "") + message.partition("\n")[0].rstrip(".")
