"""A job's dev objective: the one figure by which trials are compared. It never comes from test."""

import math
from typing import Any

from cslm.errors import InputError
from cslm.runtime.decisions import announced_on_success
from cslm.runtime.figures import Figures
from cslm.runtime.options import declared_keys, listed
from cslm.text.units import UnitOptions
from rescoring.cli.settings import Keywords, checked_options
from rescoring.metrics.conventions import ComparingOptions, UndecodedOptions

PERPLEXITY = "perplexity"

# Each objective's place among its command's figures.
_PERPLEXITY_FIGURE = "mixture.without_unknown"
_FIGURES = {
    "train": _PERPLEXITY_FIGURE,
    "mix": _PERPLEXITY_FIGURE,
    "tune": "tuned",
    "run": "dev.rescored.{metric}",
    "build": "dev.tuned",
}
_BASELINES = {
    "tune": ("the first pass", "first_pass"),
    "run": ("its control", "dev.control.{metric}"),
}
_PERPLEXITY_KEYS = ("dev.text", "dev.source", "keep_references", *declared_keys(UnitOptions))
_METRIC_KEYS = (
    *("metric", "refs", "dev.refs", "keep_references"),
    *declared_keys(ComparingOptions),
    *declared_keys(UndecodedOptions),
)


def dev_objective(command: str, figures: Figures | None) -> float | None:
    """The dev objective of a job with these figures, if it has a finite one."""
    return _figure_at(_FIGURES.get(command, ""), figures)


def dev_baseline(command: str, figures: Figures | None) -> tuple[str, float] | None:
    """The system that a job is meant to beat on dev, and that system's objective, if the job has one."""
    system, place = _BASELINES.get(command, ("", ""))
    score = _figure_at(place, figures)
    return None if score is None else (system, score)


def _figure_at(place: str, figures: Figures | None) -> float | None:
    found: Any = figures
    for name in place.format(metric=(figures or {}).get("metric")).split("."):
        found = (found or {}).get(name)
    return found if found is not None and math.isfinite(found) else None


def described(metric: str) -> tuple[str, bool]:
    """What to call an objective by this metric or by PERPLEXITY, and whether higher is better."""
    if metric == PERPLEXITY:
        return "dev perplexity", False
    from rescoring.metrics.catalogue import METRICS

    return f"dev {METRICS[metric].label}", METRICS[metric].higher_is_better


def measuring_keys(command: str) -> tuple[str, ...]:
    """The keys that change what the objective measures, so that its values cannot be compared."""
    if _FIGURES.get(command) == _PERPLEXITY_FIGURE:
        return _PERPLEXITY_KEYS
    return (*_METRIC_KEYS, "dev.source", "lowercase") if command == "build" else _METRIC_KEYS


def conditions(command: str, keywords: Keywords, figures: Figures) -> dict[str, Any]:
    """All that two jobs must share for their objectives to be comparable, by what messages call it."""
    shared = {f"{key}=": keywords.get(key.replace(".", "_")) for key in measuring_keys(command)}
    shared["metric="] = figures.get("metric")
    shared["the metric's signature"] = figures.get("signature")
    # Unknown words are left out, so a smaller vocabulary would win by leaving out the hard ones.
    shared["which of dev's words they know"] = figures.get("words"), figures.get("unknown_words")
    if command in ("tune", "run"):
        part = _tuned_part(command, keywords)
        shared["their references"] = keywords.get(f"{part}refs") or keywords[f"{part}nbest"]  # or its own
    return shared


def objective_metric(command: str, keywords: Keywords) -> str:
    """The metric by which a job will be judged, or PERPLEXITY. A job without a dev objective is refused."""
    if command not in _FIGURES:
        raise InputError(
            f"{command} has no dev objective to optimise, as {', '.join(_FIGURES)} have; "
            "leave hydra/sweeper= out, and list the values to try"
        )
    options = checked_options(command, keywords)
    if _FIGURES[command] == _PERPLEXITY_FIGURE:
        if not options.value_of("dev.text"):
            raise InputError(f"{command} has no dev objective to optimise without dev.text=; give one")
        return PERPLEXITY
    from rescoring.metrics.catalogue import metric_named

    if keywords["metric"] is not None or command == "build":
        return metric_named(keywords["metric"]).name
    return _metric_of_lists(options, _tuned_part(command, keywords))


def _tuned_part(command: str, keywords: Keywords) -> str:
    """How the keywords of the list to tune on start. Without dev, a run holds out folds of train."""
    return "" if command == "tune" else "dev_" if keywords["dev_nbest"] else "train_"


@announced_on_success()
def _metric_of_lists(options: Any, part: str) -> str:
    """The metric that suits the list to tune on, whose keywords start with `part`."""
    from rescoring.metrics.conventions import Conventions
    from rescoring.metrics.references import needed_references
    from rescoring.metrics.targets import tuning_metric
    from rescoring.nbest.options import ReadingSettings
    from rescoring.nbest.reading import read_nbest

    path, refs, manifest = (getattr(options, part + name, None) for name in ("nbest", "refs", "manifest"))
    nbest = read_nbest(listed(path)[0], ReadingSettings.from_options(options, manifest=manifest))
    references = needed_references(nbest, refs, f"{part}refs".replace("_", "."), options)
    return tuning_metric(None, Conventions.from_options(options), nbest, references).name
