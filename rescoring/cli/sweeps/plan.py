"""Expands a command line into trials, one for each combination of swept values, and those into jobs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf, open_dict

from cslm.errors import InputError
from rescoring.cli.schema import command_module
from rescoring.cli.settings import CONFIG_ERRORS, Keywords, explained, keywords_of
from rescoring.cli.sweeps.names import SweptValues, distinct_paths, label
from rescoring.cli.usage import as_typed


@dataclass
class SweepJob:
    """One call of the command."""

    overrides: list[str]  # for the launcher
    keywords: Keywords  # for the command
    label: str


@dataclass
class Trial:
    """What gives one output: a single job, or one for each shard."""

    values: SweptValues
    jobs: list[SweepJob] = field(default_factory=list)
    mistake: str | None = None  # in its settings, so that it has no jobs

    def output(self, key: str) -> Path | None:
        """The path that this key, such as `out`, has in the trial."""
        name = self.jobs[0].keywords.get(key) if self.jobs else None
        return None if name is None else Path(str(name))


def asks_for_shards(config: DictConfig | Keywords) -> bool:
    """Whether the work is to be split into shards, and is not one shard already."""
    return config.get("shards", 1) > 1 and config["shard"] is None


def plan(name: str, master: DictConfig, loader: ConfigLoader) -> list[Trial]:
    """The trials of a command line. A trial with a mistake in its settings holds that in place of jobs.

    Args:
        name: The command.
        master: The config that Hydra has composed for the whole sweep.
        loader: Composes each trial's own config.
    """
    trials: dict[tuple[str, ...], Trial] = {}
    for values, overrides in _combinations(master, loader):
        values.pop("shard", None)  # shards that are swept by hand still make one output
        trial = trials.setdefault(tuple(values.values()), Trial(values))
        try:
            keywords = _keywords(name, loader.load_sweep_config(master, overrides), len(trials) - 1)
            trial.jobs += _jobs(values, overrides, keywords)
        except InputError as mistake:
            trial.mistake = str(mistake)
        except CONFIG_ERRORS as error:
            trial.mistake = explained(name, error)
    for trial in trials.values():
        if trial.mistake:
            trial.jobs.clear()
    _separate_outputs(list(trials.values()), master, getattr(command_module(name), "KEYS_SHARING_OUT", ()))
    return list(trials.values())


def _combinations(master: DictConfig, loader: ConfigLoader) -> Iterator[tuple[SweptValues, list[str]]]:
    if not master.hydra.sweeper._target_.endswith(".BasicSweeper"):
        raise InputError("only Hydra's basic sweeper is supported; list the values to try, as in seed=0,1,2")
    lines = [f"{key}={values}" for key, values in (_raw(master.hydra.sweeper)["params"] or {}).items()]
    parser = OverridesParser.create(loader)
    parsed = parser.parse_overrides(lines + _raw(master.hydra.overrides.task))
    last = {override.key_or_group: override for override in parsed}
    swept = [key for key, override in last.items() if override.is_sweep_override()]
    seen = set()
    for overrides in BasicSweeper.split_arguments(list(last.values()), None)[0]:
        if tuple(overrides) not in seen:  # a repeated value would only do the same work again
            seen.add(tuple(overrides))
            chosen = {
                override.key_or_group: override.value() for override in parser.parse_overrides(overrides)
            }
            yield {key: as_typed(chosen[key]) for key in swept}, overrides
    if not seen:
        raise InputError(f"the sweep over {' and '.join(swept)} has no values; check its range or pattern")


def _raw(node: Any) -> Any:
    return OmegaConf.to_container(node, resolve=False)


def _keywords(name: str, config: DictConfig, number: int) -> Keywords:
    """Interpolations are resolved here, once, so that the shards of a trial cannot disagree on them."""
    before = HydraConfig.instance().cfg
    config.hydra.job.id = config.hydra.job.num = number
    try:
        HydraConfig.instance().set_config(config)
        folder = Path(config.hydra.sweep.dir, str(config.hydra.sweep.subdir)).absolute()
        OmegaConf.set_readonly(config.hydra, False)
        config.hydra.runtime.output_dir = str(folder)
        HydraConfig.instance().set_config(config)
        with open_dict(config):
            del config["hydra"]
        return keywords_of(name, config)
    finally:
        HydraConfig.instance().cfg = before


def _jobs(values: SweptValues, overrides: list[str], keywords: Keywords) -> list[SweepJob]:
    if not asks_for_shards(keywords):
        shard = keywords.get("shard")
        return [
            SweepJob(overrides, keywords, label(values if shard is None else values | {"shard": str(shard)}))
        ]
    return [
        job
        for shard in range(keywords["shards"])
        for job in _jobs(values, [*overrides, f"shard={shard}"], keywords | {"shard": shard})
    ]


def _asked(key: str, trials: list[Trial], master: DictConfig) -> list[Path | None]:
    """A trial with a mistake still counts as sharing a fixed path, so that mending it renames no other's."""
    is_fixed = key in master and not OmegaConf.is_interpolation(master, key) and master[key] is not None
    fixed = Path(str(master[key])) if is_fixed else None
    return [trial.output(key) if trial.jobs else fixed for trial in trials]


def _separate_outputs(trials: list[Trial], master: DictConfig, sharing: Sequence[str]) -> None:
    """Trials that differ only in the `sharing` keys keep one `out`."""
    asked, reports = _asked("out", trials, master), _asked("report", trials, master)
    values = [trial.values for trial in trials]
    outs = distinct_paths(
        asked, [{key: trial[key] for key in trial if key not in sharing} for trial in values]
    )
    for number, (report, old, new) in enumerate(zip(reports, asked, outs, strict=True)):
        if report and old and new and old in report.parents:  # it belongs in the trial's own folder
            reports[number] = new / report.relative_to(old)
    for trial, out, report in zip(trials, outs, distinct_paths(reports, values), strict=True):
        for job in trial.jobs:
            job.keywords["report"] = report
            if out is not None:
                job.keywords["out"] = out
