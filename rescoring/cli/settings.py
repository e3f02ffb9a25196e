"""From a composed config to a command's keywords, and from those to its figures."""

import re
from typing import Any

import yaml
from hydra.core.config_store import ConfigStore
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from cslm.errors import InputError
from cslm.runtime.figures import Figures
from cslm.runtime.options import Options, nested_group
from cslm.runtime.presets import as_keywords
from rescoring.cli.paths import with_paths
from rescoring.cli.schema import command_keys, command_module, default_of, options_type, schema

Keywords = dict[str, Any]

CONFIG_ERRORS = (HydraException, OmegaConfBaseException, yaml.YAMLError)

_EXTRA_OF_LAUNCHER = {
    "hydra/launcher/joblib": "joblib",
    "hydra/launcher/submitit_local": "submitit",
    "hydra/launcher/submitit_slurm": "submitit",
}


def register(name: str) -> None:
    """Give Hydra the command's schema, and a primary config that adds its presets to that."""
    keys = command_keys(name)
    presets = [{key: default_of(declared)} for key, declared in keys.items() if nested_group(declared.type)]
    # By default Hydra leaves an outputs/ folder behind, and logs to stdout. Unless another folder is named
    # for a sweep, its jobs' logs go to a hidden one that is then removed.
    silent = [{"override hydra/job_logging": "none"}, {"override hydra/hydra_logging": "none"}]
    folders = {"run": {"dir": "."}, "sweep": {"dir": "."}, "output_subdir": None}
    store = ConfigStore.instance()
    store.store(f"{name}_schema", schema(name), package="_global_")
    store.store(name, {"defaults": ["_self_", f"{name}_schema", *presets, *silent], "hydra": folders})


def keywords_of(name: str, config: DictConfig) -> Keywords:
    """A composed config as the keywords of the command's function, and `summary`. Bad values are refused."""
    if missing := sorted(OmegaConf.missing_keys(config)):
        needs = " and ".join(f"{key}=" for key in missing)
        raise InputError(f"{name} needs {needs}; see `cslm {name} --help`")
    values: Any = OmegaConf.to_container(config, resolve=True)
    keywords = as_keywords(values)
    _options_of(name, keywords)  # so that a sweep starts no job that must fail
    return keywords


def perform(name: str, keywords: Keywords) -> Figures | None:
    """Do one job. A shard that leaves the merging to another has no figures."""
    return command_module(name).execute(_options_of(name, with_paths(name, keywords)))


def _options_of(name: str, keywords: Keywords) -> Options:
    return options_type(name).from_keywords(**{key: keywords[key] for key in keywords if key != "summary"})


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
