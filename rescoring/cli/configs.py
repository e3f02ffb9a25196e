"""The configs that Hydra composes: the command's schema and presets, and the user's own files.

With --config-path alone, the primary config is COMMAND.yaml in that folder, or else config.yaml.
"""

import codecs
import re
from argparse import Namespace
from collections.abc import Sequence
from copy import copy, deepcopy
from pathlib import Path
from typing import Any, Self

from hydra._internal.config_repository import ConfigRepository
from hydra.core.config_search_path import ConfigSearchPath, SearchPathQuery
from hydra.core.config_store import ConfigStore
from hydra.core.default_element import ConfigDefault, GroupDefault, InputDefault
from hydra.plugins.config_source import ConfigResult, ConfigSource
from omegaconf import OmegaConf

from cslm.errors import InputError
from cslm.runtime.options import nested_group
from rescoring.cli.paths import expanded
from rescoring.cli.schema import MISSING, command_keys, default_of, is_own_key, schema

OPTIONAL_GROUPS = ("launcher", "setup", "sweep")  # folders of conf/ that no command includes by default

_OPTUNA = "hydra/sweeper/optuna.yaml"
_HELPERS = "helper_keys"
_USERS = "command-line"  # the provider of the user's folders
_REFERENCE = re.compile(r"\$\{\s*(?:oc\.select:\s*)?\.*([\w-]+)(?![\w.-]*:)")  # not a resolver, as ${now:%H}


class Configs(ConfigRepository):
    """Hydra's repository for one command. A user's primary config is laid over the command's own.

    Args:
        command: The command's name.
        flags: They name the user's folders and primary config.
        settings: The typed ones, whose interpolations may name helper keys.
        search_path: Hydra's, to which those folders are added.
    """

    def __init__(
        self, command: str, flags: Namespace, settings: Sequence[str], search_path: ConfigSearchPath
    ) -> None:
        self.command, self._base = command, f"{command}_defaults"
        first, self.own = _primary_config(command, flags)
        for folder, anchor in [(first, "main"), *((folder, "schema") for folder in flags.config_dir)]:
            if folder is not None:
                search_path.prepend(_USERS, f"file://{folder}", SearchPathQuery(provider=anchor))
        super().__init__(search_path)
        keys = command_keys(command)
        presets = {key: default_of(declared) for key, declared in keys.items() if nested_group(declared.type)}
        # Hydra takes `out=` for a config group if a config folder happens to hold a folder of that name.
        self.plain_keys = keys.keys() - presets.keys()
        self.presets = tuple(presets)  # the groups from which the command always chooses
        self.folders = [source.path for source in self.sources if source.provider == _USERS]
        self._helpers = OmegaConf.create()
        self._declare_helpers(" ".join(settings))
        if self.own is not None and self.load_config(self.own) is None:
            raise InputError(
                f"--config-name {self.own}: there is no {self.own}.yaml in {' or '.join(self.folders)}; "
                "check the name, or give its folder with --config-dir"
            )
        self._store_base(presets)
        _store_optuna_defaults()

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Hydra copies us for each composition. Its store of configs is large, and only read."""
        copied = copy(self)
        copied._helpers = deepcopy(self._helpers, memo)
        return copied

    @property
    def primary(self) -> str:
        """The name of the config that Hydra starts from."""
        return self.own or self._base

    def is_helper(self, key: str) -> bool:
        """Whether an interpolation that is typed, or is in the primary config, starts as this key does."""
        return key.partition(".")[0] in list(self._helpers)

    def group_exists(self, config_path: str) -> bool:
        return config_path not in self.plain_keys and super().group_exists(config_path)

    def load_config(self, config_path: str) -> ConfigResult | None:
        try:
            loaded = super().load_config(config_path)
        except UnicodeDecodeError:
            raise InputError(f"the config '{config_path}' is not in UTF-8; save it so") from None
        except (ValueError, OSError) as error:
            raise InputError(f"the config '{config_path}' cannot be read: {error}") from None
        if loaded is None:
            return None
        file = Path(loaded.path.removeprefix("file://"), f"{config_path.removesuffix('.yaml')}.yaml")
        if file.is_file() and file.read_bytes().startswith(codecs.BOM_UTF8):  # it hides the @package line
            loaded.header = ConfigSource._get_header_dict(file.read_text("utf-8-sig"))
        if config_path == _HELPERS:  # Hydra loads every config before it merges any, so none is missed
            loaded.config = self._helpers
        if config_path == self.own:
            own = [*self._take_choices(loaded.config), *(loaded.defaults_list or ())]
            if not self.config_exists(self.command):  # the list may name the base, which it gets anyway
                own = [default for default in own if getattr(default, "path", None) != self.command]
            last = [] if any(default.is_self() for default in own) else [ConfigDefault(path="_self_")]
            loaded.defaults_list = [ConfigDefault(path=f"/{self._base}"), *own, *last]
            loaded.header["package"] = "_global_"
        if loaded.provider == _USERS:
            self._declare_helpers(str(OmegaConf.to_container(loaded.config)))
            self._override_presets(loaded.defaults_list or [], config_path)
        return loaded

    def _declare_helpers(self, text: str) -> None:
        """A key that an interpolation names is known, as `root` is. Any other stays a misspelling."""
        for name in _REFERENCE.findall(text):
            if name != "hydra" and not is_own_key(self.command, name):
                self._helpers[name] = MISSING

    def _override_presets(self, defaults: list[InputDefault], config_path: str) -> None:
        """The command has chosen its presets already, so a user's choice must be an override, and last."""
        is_top = config_path == self.own or "/" not in config_path
        for default in defaults:
            if isinstance(default, GroupDefault) and default.group and default.package is None:
                group = default.group.removeprefix("/")
                default.override |= group in self.presets and (is_top or group != default.group)
        defaults.sort(key=lambda default: default.is_override())

    def _take_choices(self, config: Any) -> list[GroupDefault]:
        """Remove each line such as `ensemble: fast`, which means what `ensemble=fast` does."""
        stated: Any = OmegaConf.to_container(config)
        groups = [
            group
            for group in (*self.presets, *OPTIONAL_GROUPS)
            if group in stated and isinstance(stated[group], str)
        ]
        return [GroupDefault(group=f"/{group}", value=config.pop(group)) for group in groups]

    def _store_base(self, presets: dict[str, str]) -> None:
        # By default Hydra leaves an outputs/ folder behind, and logs to stdout. Unless another folder is
        # named for a sweep, its jobs' logs go to a hidden one that is then removed.
        silent = [{"override hydra/job_logging": "none"}, {"override hydra/hydra_logging": "none"}]
        folders = {"run": {"dir": "."}, "sweep": {"dir": "."}, "output_subdir": None}
        choices = [{group: preset} for group, preset in presets.items()]
        store = ConfigStore.instance()
        store.store(f"{self.command}_schema", schema(self.command), package="_global_")
        store.store(_HELPERS, {})
        defaults = ["_self_", _HELPERS, f"{self.command}_schema", *choices, *silent]
        store.store(self._base, {"defaults": defaults, "hydra": folders | {"sweeper": {"params": {}}}})


def _primary_config(command: str, flags: Namespace) -> tuple[Path | None, str | None]:
    """The folder that is searched before conf/, and the name of the user's primary config."""
    folder, name = flags.config_path, flags.config_name
    if name is None:
        names = (name for name in (command, "config") if folder and (folder / f"{name}.yaml").is_file())
        return folder, next(names, None)
    if name.endswith(".yml") or not name:
        raise InputError(f"--config-name {name}: Hydra reads only files that are named NAME.yaml")
    path = expanded(name.removesuffix(".yaml"))
    if path.is_absolute() or not (folder or flags.config_dir):
        return path.absolute().parent, path.name
    return folder, path.as_posix()


def _store_optuna_defaults() -> None:
    """The plugin's own would minimise BLEU, and end a search at its first failure."""
    store = ConfigStore.instance()
    if "optuna.yaml" in store.list("hydra/sweeper"):
        stored = store.load(_OPTUNA)
        stored.node.direction, stored.node.max_failure_rate = None, 1.0
        store.store("optuna", stored.node, group="hydra/sweeper", provider=stored.provider)
