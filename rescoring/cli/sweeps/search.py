"""A search by Hydra's Optuna sweeper, which chooses the values and is told each trial's dev objective.

Unlike a grid, Optuna may draw the upper end of a range(). The exit status is 0 if the search finishes and has
a best job, even if some trials failed.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, cast

from hydra.core.override_parser.types import IntervalSweep, Override
from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn, JobStatus
from omegaconf import DictConfig, ListConfig

from cslm.errors import InputError
from cslm.runtime.options import at_least, plain_type_of
from rescoring.cli.objectives import PERPLEXITY, described, measuring_keys, objective_metric
from rescoring.cli.schema import command_keys
from rescoring.cli.sweeps import summary
from rescoring.cli.sweeps.launchers import plugin_name
from rescoring.cli.sweeps.names import label
from rescoring.cli.sweeps.plan import Planner, Trial
from rescoring.cli.sweeps.sweep import Sweep, set_sweep_dir

_HYDRAS_FOLDER = "multirun/${now:%Y-%m-%d}/${now:%H-%M-%S}"
_REMEDY = "dev objectives can be compared only if that is the same for all trials"
_MOST_TRIED = 20  # values of a key, in looking for a trial without a mistake

_log = logging.getLogger(__name__)


def run_search(planner: Planner) -> bool:
    """Run the trials that Optuna chooses, and name the best. A search that cannot go on raises."""
    master = planner.master
    _check_search_space(planner)
    metric, plot = _first_sound_trial(planner)
    _set_direction(master.hydra.sweeper, metric)
    if master.hydra.sweep.dir == ".":  # Optuna's record is worth keeping
        master.hydra.sweep.dir = _HYDRAS_FOLDER
    set_sweep_dir(master, master.hydra.sweep.dir)
    master.hydra.sweeper.params = None if master.hydra.sweeper.search_space else {}  # the planner has them
    for name in ("optuna.storages", "optuna.study"):  # they repeat what the sweep says
        logging.getLogger(name).setLevel(logging.CRITICAL)
    # Of the plugin's lines, only those on the best trial add anything: it may be a stored study's.
    plugin_log = logging.getLogger("hydra_plugins.hydra_optuna_sweeper._impl")
    plugin_log.parent, plugin_log.filters = _log, [lambda record: record.msg.startswith("Best ")]

    with Sweep(planner) as sweep:
        launcher = _TrialLauncher(planner, sweep, metric)
        try:
            _check_stored_study(master.hydra.sweeper, metric)
            sweeper: Any = Plugins.instance().instantiate_sweeper(
                hydra_context=sweep.context, task_function=lambda _: None, config=master
            )
            sweeper.sweeper.launcher = launcher
            sweeper.sweep([override.input_line for override in planner.overrides.values()])
        except InputError:
            raise
        except Exception as error:
            if not launcher.trials:
                raise InputError(f"Optuna cannot start ({error}); check the hydra.sweeper keys") from None
            if all(trial.outcome.failure for trial in launcher.trials):
                raise InputError("every trial failed, so the search has no best job") from None
            raise
        finally:
            ended = [trial for trial in launcher.trials if trial.outcome.figures or trial.outcome.failure]
            if ended:
                summary.show(planner.command, ended, plot)
    _log.info("%s has the best values", Path(master.hydra.sweep.dir, "optimization_results.yaml"))
    return True


class _Failure(JobReturn):
    """Optuna learns nothing from it. Unlike Hydra's own, it prints nothing when it is read."""

    @property  # type: ignore[misc]
    def return_value(self) -> Any:
        raise InputError(
            "the search ends, since more trials failed than hydra.sweeper.max_failure_rate allows"
        )


@dataclass
class _TrialLauncher:
    """Takes the launcher's place in the sweeper, so that each batch is planned and followed as a grid is."""

    planner: Planner
    sweep: Sweep
    metric: str
    trials: list[Trial] = field(default_factory=list)

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> list[JobReturn]:
        """What each trial returns. Values that were tried before are not run again, unless their job died."""
        known = {label(trial.values): trial for trial in self.trials if not trial.outcome.died}
        names, first = [label(self.planner.values(each)) for each in job_overrides], len(self.trials)
        _log.info(
            "trials that are over: %d of %d", initial_job_idx, self.planner.master.hydra.sweeper.n_trials
        )
        for number, (name, overrides) in enumerate(zip(names, job_overrides, strict=True), initial_job_idx):
            if name in known:
                _log.info("%s: chosen before, so not run again", name)
            else:
                known[name] = self.planner.sampled(overrides, number)
                self.trials.append(known[name])
        if self.metric != PERPLEXITY:  # so that no trial's own list chooses a metric of the other direction
            for job in (job for trial in self.trials[first:] for job in trial.jobs):
                job.keywords["metric"] = job.keywords["metric"] or self.metric
        self.sweep.run(self.trials[first:])
        failures = (trial.outcome.failure or "" for trial in self.trials)
        if "device" not in self.planner.swept and all(line.startswith("device=") for line in failures):
            raise InputError("the search ends, since no other values would make its device work")
        if difference := summary.unequal_condition(self.planner.command, self.trials):
            raise InputError(f"the search ends, since its trials differ in {difference}; {_REMEDY}")
        objectives = (known[name].outcome.objective for name in names)
        return [
            _Failure() if value is None else JobReturn(status=JobStatus.COMPLETED, _return_value=value)
            for value in objectives
        ]


def _check_search_space(planner: Planner) -> None:
    settings, keys = planner.master.hydra.sweeper, command_keys(planner.command)
    if plugin_name(settings) != "OptunaSweeper":
        raise InputError("only Hydra's basic and Optuna sweepers are supported; give hydra/sweeper=optuna")
    for key in ("n_trials", "n_jobs"):
        at_least(1)(f"hydra.sweeper.{key}", settings[key])
    if not (planner.swept or settings.search_space or settings.custom_search_space):
        raise InputError(
            "Optuna has nothing to choose; give a key several values, or 'KEY=interval(LOW,HIGH)'"
        )
    for key in planner.swept:
        line, values = planner.overrides[key].input_line, planner.overrides[key].value()
        if key in measuring_keys(planner.command):
            raise InputError(
                f"{key}= cannot be searched, since it changes what is measured on dev; {_REMEDY}"
            )
        is_real = isinstance(values, IntervalSweep) and isinstance(values.start, float)
        if is_real and key in keys and plain_type_of(keys[key].type) is not float:
            raise InputError(f"{line}: gives fractions; for whole numbers, write int(interval(LOW,HIGH))")


def _first_sound_trial(planner: Planner) -> tuple[str, Path | None]:
    """The objective's metric and the plot's file. Optuna needs its direction before it chooses any trial."""
    choices = [_some_values(planner.overrides[key]) for key in planner.swept]
    fixed = [str(each.input_line) for key, each in planner.overrides.items() if key not in planner.swept]
    mistakes = []
    for turn in range(max(map(len, choices), default=1)):
        chosen = [values[turn % len(values)] for values in choices if values]
        try:
            keywords = planner.keywords(fixed + chosen, 0)
            plot = summary.plot_path({keywords["summary"] and Path(str(keywords["summary"]))})
            return objective_metric(planner.command, keywords), plot
        except InputError as mistake:
            mistakes.append(mistake)
    raise mistakes[0]


def _some_values(override: Override) -> list[str]:
    """Overrides that each give a swept key one of its values."""
    key, sweep = override.get_key_element(), override.value()
    if isinstance(sweep, IntervalSweep):
        start, end = cast(tuple[float, float], (sweep.start, sweep.end))
        middle = (start + end) // 2 if isinstance(start, int) else (start + end) / 2
        return [f"{key}={value}" for value in (middle, start, end)]
    return [f"{key}={value}" for value in islice(override.sweep_string_iterator(), _MOST_TRIED)]


def _set_direction(settings: DictConfig, metric: str) -> None:
    name, higher_is_better = described(metric)
    right = "maximize" if higher_is_better else "minimize"
    given = list(settings.direction) if isinstance(settings.direction, ListConfig) else [settings.direction]
    if given not in ([None], [right]):
        raise InputError(
            f"hydra.sweeper.direction={settings.direction}: the one objective is {name}, "
            f"of which {'more' if higher_is_better else 'less'} is better; leave the key out, or give {right}"
        )
    settings.direction = right
    _log.info("the search will %s %s", right, name)


def _check_stored_study(settings: DictConfig, metric: str) -> None:
    """Optuna refuses to go on in another direction, but it cannot tell BLEU from chrF."""
    import optuna

    if name := settings.storage and settings.study_name:
        study = optuna.create_study(
            settings.storage, study_name=name, direction=settings.direction, load_if_exists=True
        )
        if (earlier := study.user_attrs.get("objective", metric)) != metric:
            raise InputError(f"the study {name} optimises {earlier}; give a new hydra.sweeper.study_name=")
        study.set_user_attr("objective", metric)
