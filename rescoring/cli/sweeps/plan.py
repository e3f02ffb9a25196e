"""Turns a sweeper's overrides into trials, one for each combination of swept values, and those into jobs.

Interpolations are resolved on the machine where the command is typed, and ${now:...} is one time for all
trials. Paths start from the working directory, whatever hydra.job.chdir says. For Hydra's numbered folders,
give hydra.sweep.dir=DIR 'out=${hydra:runtime.output_dir}/model'.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra._internal.core_plugins.basic_sweeper import BasicSweeper
from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from omegaconf import DictConfig, OmegaConf

from cslm.errors import InputError
from rescoring.cli.schema import command_module
from rescoring.cli.settings import CONFIG_ERRORS, Keywords, explained, keywords_of
from rescoring.cli.sweeps.names import SweptValues, distinct_paths, label, sampled_path
from rescoring.cli.sweeps.scratch import JobOutcome
from rescoring.cli.usage import as_typed


@dataclass
class SweepJob:
    """One call of the command."""

    overrides: list[str]  # for the launcher
    keywords: Keywords  # for the command
    label: str
    number: int = 0  # among the sweep's jobs, once it is launched


@dataclass
class Trial:
    """What gives one output: a single job, or one for each shard."""

    values: SweptValues
    jobs: list[SweepJob] = field(default_factory=list)  # none, if its settings have a mistake
    outcome: JobOutcome = field(default_factory=JobOutcome)

    def output(self, key: str) -> Path | None:
        """The path that this key, such as `out`, has in the trial."""
        name = self.jobs[0].keywords.get(key) if self.jobs else None
        return None if name is None else Path(str(name))


def asks_for_shards(config: DictConfig | Keywords) -> bool:
    """Whether the work is to be split into shards, and is not one shard already."""
    return config.get("shards", 1) > 1 and config["shard"] is None


class Planner:
    """Makes the trials of one command line.

    Args:
        command: The command's name.
        master: The config that Hydra has composed for the whole sweep.
        loader: Composes each trial's own config.
        params: The overrides that a config file gives the sweeper. Those that were typed replace them.
    """

    def __init__(self, command: str, master: DictConfig, loader: ConfigLoader, params: list[str]) -> None:
        self.command, self.master, self.loader = command, master, loader
        self._parser = OverridesParser.create(loader)
        typed: Any = OmegaConf.to_container(master.hydra.overrides.task, resolve=False)
        self.overrides = {each.key_or_group: each for each in self._parser.parse_overrides(params + typed)}
        self.swept = [key for key, override in self.overrides.items() if override.is_sweep_override()]

    def grid(self) -> list[Trial]:
        """A trial for each combination of values. A repeated one would only do the same work again."""
        trials: dict[str, Trial] = {}
        (combinations,) = BasicSweeper.split_arguments(list(self.overrides.values()), None)
        for overrides in dict.fromkeys(map(tuple, combinations)):
            values = self.values(overrides)
            values.pop("shard", None)  # shards that are swept by hand still make one output
            self._add_jobs(trials.setdefault(label(values), Trial(values)), overrides, len(trials) - 1)
        if not trials:
            raise InputError(f"the sweep over {' and '.join(self.swept)} has no values; check their ranges")
        self._separate_outputs(list(trials.values()))
        return list(trials.values())

    def sampled(self, overrides: Sequence[str], number: int) -> Trial:
        """A trial that a search has chosen. Later ones are unknown, so its outputs bear all its values."""
        trial = Trial(self.values(overrides))
        self._add_jobs(trial, overrides, number)
        paths = {key: trial.output(key) for key in ("out", "report")}
        for key, path in paths.items():
            is_numbered = (  # as by ${hydra:job.num}
                path
                and OmegaConf.is_interpolation(self.master, key)
                and path != Path(str(self.keywords(overrides, number + 1)[key]))
            )
            if path and not is_numbered:
                paths[key] = sampled_path(path, trial.values)
        _set_outputs(trial, paths["out"], _report_inside(trial, paths["out"]) or paths["report"])
        return trial

    def values(self, overrides: Sequence[str]) -> SweptValues:
        """The values among a trial's overrides that are not fixed for the whole sweep."""
        chosen = {each.key_or_group: each.value() for each in self._parser.parse_overrides(list(overrides))}
        fixed = self.overrides.keys() - self.swept
        return {key: as_typed(value) for key, value in chosen.items() if key not in fixed}

    def keywords(self, overrides: Sequence[str], number: int) -> Keywords:
        """Interpolations are resolved here, once, so that the shards of a trial cannot disagree on them."""
        try:
            config = self.loader.load_sweep_config(self.master, list(overrides))
            config.hydra.job.id = config.hydra.job.num = number
            HydraConfig.instance().set_config(config)
            folder = Path(config.hydra.sweep.dir, str(config.hydra.sweep.subdir)).absolute()
            OmegaConf.set_readonly(config.hydra, False)
            config.hydra.runtime.output_dir = str(folder)
            HydraConfig.instance().set_config(config)
            keywords = keywords_of(self.command, config)
            OmegaConf.copy_cache(config, self.master)  # so that ${now:...} is one time for the whole sweep
            return keywords
        except CONFIG_ERRORS as error:
            raise InputError(explained(self.command, error)) from None
        finally:
            HydraConfig.instance().cfg = None

    def _add_jobs(self, trial: Trial, overrides: Sequence[str], number: int) -> None:
        try:
            keywords = self.keywords(overrides, number)
        except InputError as mistake:
            trial.outcome.failure = str(mistake)
        if trial.outcome.failure:
            trial.jobs.clear()
            return
        for shard in range(keywords["shards"]) if asks_for_shards(keywords) else [keywords.get("shard")]:
            own: Keywords = {} if shard is None else {"shard": shard}
            lines = [*overrides, *(f"{key}={value}" for key, value in own.items())]
            trial.jobs.append(SweepJob(lines, keywords | own, label(trial.values | own)))

    def _separate_outputs(self, trials: list[Trial]) -> None:
        """Trials that differ only in the command's KEYS_SHARING_OUT keep one `out`."""
        sharing = getattr(command_module(self.command), "KEYS_SHARING_OUT", ())
        telling = [{key: trial.values[key] for key in trial.values if key not in sharing} for trial in trials]
        outs = distinct_paths([self._asked("out", trial) for trial in trials], telling)
        reports = [
            _report_inside(trial, out) or self._asked("report", trial)
            for trial, out in zip(trials, outs, strict=True)
        ]
        reports = distinct_paths(reports, [trial.values for trial in trials])
        for trial, out, report in zip(trials, outs, reports, strict=True):
            _set_outputs(trial, out, report)

    def _asked(self, key: str, trial: Trial) -> Path | None:
        """A trial with a mistake counts as sharing a fixed path, so that mending it renames no other's."""
        if trial.jobs or key not in self.master or OmegaConf.is_interpolation(self.master, key):
            return trial.output(key)
        return None if self.master[key] is None else Path(str(self.master[key]))


def _report_inside(trial: Trial, new_out: Path | None) -> Path | None:
    """A report that was asked for inside `out` belongs in the trial's own folder."""
    report, out = trial.output("report"), trial.output("out")
    return new_out / report.relative_to(out) if report and out and new_out and out in report.parents else None


def _set_outputs(trial: Trial, out: Path | None, report: Path | None) -> None:
    for job in trial.jobs:
        job.keywords |= {"report": report} | ({} if out is None else {"out": out})
