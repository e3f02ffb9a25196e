"""The best trial, and the swept values against each trial's main figures."""

import fnmatch
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from cslm.disk.outputs import write_lines
from cslm.errors import InputError
from cslm.jobs.report import check_writable
from cslm.runtime.plurals import counted
from rescoring.cli.display import print_table
from rescoring.cli.objectives import PERPLEXITY, conditions, described, dev_baseline
from rescoring.cli.paths import expanded
from rescoring.cli.sweeps.names import label, rounded
from rescoring.cli.sweeps.plan import Trial
from rescoring.cli.sweeps.plot import dot_plot, formatted
from rescoring.cli.sweeps.scratch import JobOutcome

# Of the figures, flattened to dotted names, the first of these groups that matches any is shown.
# {metric} stands for the metrics that the trials were tuned for, and then for BLEU and WER.
_MAIN_FIGURES = (
    ("dev.rescored.{metric}", "test.rescored.{metric}"),
    ("mixture.with*_unknown", "models.*.mixture.without_unknown"),
    ("first_pass", "tuned"),
    ("dev.tuned", "second_dev.tuned"),
    ("mean_score",),
    ("*.test.control.bleu", "*.test.rescored.bleu"),
    ("{metric}",),
    ("log_probability.*",),
)
_MOST_OTHER_FIGURES = 4


def plot_path(asked: set[Path | None]) -> Path | None:
    """The one file that the trials name as `summary=`. It is checked now, as it is written after them."""
    if len(asked) > 1:
        raise InputError("summary= is one file for the whole sweep; give it a single name")
    path = next(iter(asked), None)
    if path is None:
        return None
    if path.suffix.lower() != ".svg":
        raise InputError(f"summary={path}: the plot is SVG; end its name with .svg")
    check_writable("summary", expanded(path))
    return expanded(path)


def show(command: str, trials: Sequence[Trial], plot: Path | None) -> None:
    """Print the best trial and a row for each, and draw the rows in the file `plot`, if one is given."""
    results = [trial.outcome for trial in trials]
    scored = [trial for trial in trials if trial.outcome.objective is not None]
    if scored:
        print(*_verdict(command, scored), sep="\n", end="\n\n")
    columns = main_figures(results)
    keys = list(dict.fromkeys(key for trial in trials for key in trial.values))
    swept = {key: [rounded(trial.values.get(key, "-")) for trial in trials] for key in keys}
    outs = [_output(trial) for trial in trials]
    names_outputs = any(outs) and "out" not in keys
    rows = []
    for number, (result, out) in enumerate(zip(results, outs, strict=True)):
        cells = [formatted(column[number]) for column in columns.values()]
        if result.failure:
            cells[0] = "failed"
        if names_outputs:
            cells.append("-" if result.failure else str(out or "-"))
        rows.append([*(values[number] for values in swept.values()), *cells])
    print_table([*keys, *columns, *["output"] * names_outputs], rows)
    if plot is not None and not all(result.failure for result in results):
        write_lines(plot, [dot_plot(f"cslm {command}", swept, columns).rstrip()])


def unequal_condition(command: str, trials: Sequence[Trial]) -> str | None:
    """What keeps the dev objectives of these trials from being compared, if anything does."""
    each = [
        conditions(command, trial.jobs[0].keywords, trial.outcome.figures or {})
        for trial in trials
        if trial.outcome.objective is not None
    ]
    return next((name for own in each for name in own if own[name] != each[0][name]), None)


def _verdict(command: str, scored: Sequence[Trial]) -> Iterator[str]:
    """The line that names the best trial, and then any reasons not to trust it."""
    if difference := unequal_condition(command, scored):
        yield f"no best job, since the trials differ in {difference}"
        return
    name, higher_is_better = described((scored[0].outcome.figures or {}).get("metric", PERPLEXITY))
    ranked = sorted(scored, key=lambda trial: trial.outcome.objective or 0, reverse=higher_is_better)
    best, objective = ranked[0], ranked[0].outcome.objective

    def named(trial: Trial) -> str:
        return f"{_output(trial)}, with {name} {formatted(trial.outcome.objective)}: {label(trial.values)}"

    yield f"best job: {named(best)}"
    if tied := sum(trial.outcome.objective == objective for trial in ranked[1:]):
        yield f"it ties with {counted(tied, 'other job')}, so dev does not tell which of them is better"
    if objective is not None and (baseline := dev_baseline(command, best.outcome.figures)):
        system, score = baseline
        if objective <= score if higher_is_better else objective >= score:
            yield f"it does no better than {system}, which has {name} {formatted(score)}"
    stable = [trial for trial in ranked if trial.jobs[0].keywords.get("stabilize")]
    if stable and stable[0].outcome.objective != objective:
        yield "stabilize=false nearly always leads on dev, which it fits closely, but often not on new lists"
        yield f"best with stabilize=true: {named(stable[0])}"


def _output(trial: Trial) -> Path | None:
    return trial.output("out") or trial.output("report")


def main_figures(results: Sequence[JobOutcome]) -> dict[str, list[float | None]]:
    """Columns by their titles. Figures of an unknown shape give their outermost numbers."""
    tuned_for = filter(None, ((result.figures or {}).get("metric") for result in results))
    words = {metric: described(metric)[0].removeprefix("dev ") for metric in tuned_for}
    words |= {"bleu": "BLEU", "wer": "WER"}
    numbers = [{} if result.failure else dict(_numbers(result.figures or {})) for result in results]
    names = list(
        dict.fromkeys(name for trial in numbers for name in trial if name.split(".")[0] != "seconds")
    )
    groups = ([each.format(metric=metric) for each in group for metric in words] for group in _MAIN_FIGURES)
    matches = ([name for pattern in group for name in fnmatch.filter(names, pattern)] for group in groups)
    depth = min((name.count(".") for name in names), default=0)
    outermost = [name for name in names if name.count(".") == depth][:_MOST_OTHER_FIGURES]
    shown = next(filter(None, matches), outermost)
    columns = {_title(name, words): [trial.get(name) for trial in numbers] for name in shown}
    return columns | {"seconds": [None if result.failure else result.seconds for result in results]}


def _numbers(figures: Any, name: str = "") -> Iterator[tuple[str, float]]:
    if isinstance(figures, dict | list):
        for key, value in figures.items() if isinstance(figures, dict) else enumerate(figures):
            yield from _numbers(value, f"{name}.{key}" if name else str(key))
    elif isinstance(figures, int | float) and not isinstance(figures, bool):
        yield name, figures


def _title(name: str, metrics: dict[str, str]) -> str:
    renamed = {"mixture": "perplexity", "rescored": "", **metrics}
    return " ".join(filter(None, (renamed.get(word, word.replace("_", " ")) for word in name.split("."))))
