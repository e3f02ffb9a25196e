"""From a composed config to a command's keywords, and from those to its figures."""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from cslm.errors import InputError
from cslm.jobs.copies import once_for_all_copies
from cslm.runtime.figures import Figures
from cslm.runtime.options import Options, nested_group
from cslm.runtime.presets import as_keywords
from cslm.runtime.signatures import suggestion
from rescoring.cli.paths import with_paths
from rescoring.cli.schema import MISSING, command_keys, command_module, is_own_key, mapping_keys, options_type
from rescoring.cli.usage import as_typed

Keywords = dict[str, Any]

CONFIG_ERRORS = (HydraException, OmegaConfBaseException, yaml.YAMLError)
PARAMS_FORM = "give a whole key and its values on one line, as in `ensemble.dropout: choice(0, 0.1)`"

_PLUGINS = {
    "hydra/launcher/joblib": "hydra-joblib-launcher<1.3",
    "hydra/launcher/submitit_local": "hydra-submitit-launcher<1.3",
    "hydra/launcher/submitit_slurm": "hydra-submitit-launcher<1.3",
    "hydra/sweeper/optuna": "hydra-optuna-sweeper>=1.3,<1.4",
}


def keywords_of(name: str, config: DictConfig) -> Keywords:
    """A composed config as the keywords of the command's function, and `summary`. Bad values are refused."""
    own = [str(key) for key in config if is_own_key(name, str(key))]  # not Hydra's, nor the helper keys
    if missing := sorted(_missing_keys(OmegaConf.to_container(OmegaConf.masked_copy(config, own)))):
        needs = " and ".join(f"{key}=" for key in missing)
        raise InputError(f"{name} needs {needs}; see `cslm {name} --help`")
    values: Any = {key: _resolved(config[key]) for key in own}
    mappings = {key: values.pop(key) for key in mapping_keys(name)}
    keys = command_keys(name)
    for key, value in values.items():
        if isinstance(value, dict) and key in keys and not nested_group(keys[key].type):
            raise InputError(f"{key}={as_typed(value)}: this key takes no mapping; see `cslm {name} --help`")
    keywords = as_keywords(values) | mappings
    _options_of(name, keywords)  # so that a sweep starts no job that must fail
    return keywords


def _missing_keys(values: Any, prefix: str = "") -> Iterator[str]:
    """Unlike OmegaConf's, this resolves nothing, so it needs no helper key."""
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _missing_keys(value, f"{prefix}{key}.")
        elif value == MISSING:
            yield f"{prefix}{key}"


def _resolved(value: Any) -> Any:
    return OmegaConf.to_container(value, resolve=True) if OmegaConf.is_config(value) else value


def perform(name: str, keywords: Keywords) -> Figures | None:
    """Do one job. A shard that leaves the merging to another has no figures."""
    _, figures = once_for_all_copies(
        keywords | {"command": name}, lambda: command_module(name).execute(checked_options(name, keywords))
    )
    return figures


def checked_options(name: str, keywords: Keywords) -> Options:
    """The command's options. An input that does not exist is refused."""
    return _options_of(name, with_paths(name, keywords))


def _options_of(name: str, keywords: Keywords) -> Options:
    return options_type(name).from_keywords(**{key: keywords[key] for key in keywords if key != "summary"})


def explained(name: str, error: Exception) -> str:
    """One line for any of CONFIG_ERRORS."""
    if isinstance(error, MissingConfigException) and error.missing_cfg_file in _PLUGINS:
        kind, plugin = error.missing_cfg_file.split("/")[1], _PLUGINS[error.missing_cfg_file]
        return f"this {kind} is not installed; add it with `pip install '{plugin}'`"
    if isinstance(error, yaml.YAMLError):
        return f"a config file is not YAML: {' '.join(str(error).split())}"
    return f"{_cause(name, error)}; see `cslm {name} --help`"


def _cause(name: str, error: Exception) -> str:
    if isinstance(error, OverrideParseException):
        if function := re.search(r"Unknown function '(\w+)'", str(error)):
            return f"{error.override}: Hydra has no {function[1]}(); it has choice(), range() and interval()"
        return f"{error.override}: cannot be parsed"
    if "INTERVAL_SWEEP" in str(error):
        return "a grid does not support interval(); add hydra/sweeper=optuna, or list the values"
    if unset := re.search(r"while resolving interpolation: Missing mandatory value: (\S+)", str(error)):
        return f"${{{unset[1]}}} has no value; check its spelling, or give {unset[1]}="
    if isinstance(error, MissingConfigException) and error.options:
        return f"no config '{error.missing_cfg_file}' (choose {', '.join(error.options)})"
    if unchosen := re.match(r"You must specify '(\w+)'.*Available options:(.*)", str(error), re.DOTALL):
        return f"{unchosen[1]}= is needed (choose {', '.join(unchosen[2].split())})"
    if ambiguous := re.match("Ambiguous value for argument '(.*)'", str(error)):
        return f"{ambiguous[1]}: add -m to sweep over the values or, if the key takes a list, write [A,B]"
    if twice := re.match(r"(\S+) appears more than once", str(error)):
        return f"{twice[1]} is chosen twice; in a defaults list, write `override /{twice[1]}: NAME`"
    cause = error.__cause__ if isinstance(error.__cause__, OmegaConfBaseException) else error
    # A fault in a file comes as "In 'FILE': ... while composing config:", with the fault on the next line.
    message = re.sub(r"\w+ raised while composing config:\n", "", str(cause)).partition("\n")[0]
    file = named[0] if (named := re.match("In '.*?': ", message)) else ""
    message = message.removeprefix(file)
    key = found[1] if (found := re.search(r"full_key: (.+)", str(cause))) else ""
    if key.startswith("hydra.sweeper.params."):
        return f"{file}{key}: {PARAMS_FORM}"
    if re.match("Key .* (is )?not in", message):
        return f"{file}Key '{key}' is unknown{_hint(name, key, file)}"
    return file + (f"{key}: " if key else "") + message.rstrip(".")


def _hint(name: str, key: str, file: str) -> str:
    keys = command_keys(name)
    if key.startswith("hydra.sweeper.sampler."):
        return " to this sampler (--cfg hydra lists its keys)"
    if key.startswith("hydra.sweeper."):
        return " to this sweeper (Optuna's needs hydra/sweeper=optuna, and --cfg hydra lists its keys)"
    if file.startswith(f"In '{key}/"):
        return ", as the file does not start with the line `# @package _global_`"
    if key in keys:
        return " (in a file, nest a key at its dot, as in `dev: {text: FILE}`)"
    return suggestion(key, keys) or ("" if "." in key else f", and no interpolation uses it as ${{{key}}}")
