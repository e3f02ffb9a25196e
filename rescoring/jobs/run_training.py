"""Which models a run trains for itself, and on what."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from cslm.arrays.ragged import row_numbers
from cslm.disk.files import Files, paths_of
from cslm.errors import InputError
from cslm.jobs.train import TrainingTexts
from cslm.options import LoadOptions
from cslm.runtime.figures import Figures
from cslm.runtime.options import declared_keys, listed, may_be_path
from cslm.text.bitexts import read_texts
from cslm.text.sentences import Text
from cslm.training.options import TrainingOptions
from cslm.training.recipe import Recipe
from rescoring.features.chosen import SourceSide
from rescoring.features.scoring import FeatureSettings
from rescoring.jobs.options.lists import RunOptions
from rescoring.jobs.shards import stamp
from rescoring.reranking.comparison import Comparison
from rescoring.reranking.leaks import LeakCheck
from rescoring.reranking.run_folder import MODEL, SOURCE_MODEL

# A trained model may depend on any other file of a run, since the references are kept out of its text.
_IDLE_KEYS = ("model", "out", "report", "ensemble", "logger", *declared_keys(LoadOptions))


class TrainingPlan(NamedTuple):
    name: str  # of the model's folder in the run
    options: RunOptions
    texts: TrainingTexts
    beside: Path  # its checkpoints are kept next to this


def check_source_of_models(options: RunOptions, scoring: FeatureSettings) -> None:
    """Refuse a run that would have no model, or that would ignore the keys of training."""
    training = {
        key: options.value_of(key) for key in ("train.text", "train.weights", "dev.text", "backoff", "init")
    }
    training["ensemble"] = None if options.ensemble == Recipe() else options.ensemble
    if scoring.needs_lexicon and not options.train_target:
        del training["train.text"]  # it is the bitext's target side
    given = [key for key, value in training.items() if value is not None]
    if listed(options.model) and given:
        raise InputError(f"model= needs no training, so {given[0]}= would be ignored; give one or the other")
    if not listed(options.model) and not options.train_text and (given or not scoring.features):
        alternative = "" if scoring.features else ", or features="
        raise InputError(f"run needs train.text= or model={alternative}; see `cslm run --help`")


def fingerprint(options: RunOptions) -> dict[str, Any] | None:
    """By key, the checksums and settings that decide the run's own models. A pipe's are unknown: None."""
    if listed(options.model) or not options.train_text:
        return None
    found: dict[str, Any] = {}
    training_keys = {*declared_keys(TrainingOptions), "source_aware"}
    for key, declared in declared_keys(RunOptions).items():
        if key not in _IDLE_KEYS and may_be_path(declared.type):
            found[key] = None
            with suppress(InputError):
                found[key] = list(map(stamp, paths_of(options.value_of(key) or ())))
        elif key not in _IDLE_KEYS and key in training_keys:
            found[key] = str(options.value_of(key))
    return found


def target_side(options: RunOptions) -> tuple[str, Files]:
    """The key that names the bitext's target side, and its value."""
    key = "train.target" if options.train_target else "train.text"
    return key, options.value_of(key)


def plans(
    options: RunOptions, comparison: Comparison, sources: dict[str, SourceSide], leaks: LeakCheck
) -> list[TrainingPlan]:
    """Read the texts of each model, without the lines that would leak the references."""
    if listed(options.model) or not options.train_text:
        return []
    references, out = comparison.references["dev"], Path(options.out)
    refs = Text.of(references.texts)
    dev = (
        Text.read(*paths_of(options.dev_text), has_ids=options.ids)
        if options.dev_text
        else refs.without_blanks()
    )
    texts = leaks.cleaned(read_texts(options.train_text, has_ids=options.ids), "train.text")
    found = [TrainingPlan(MODEL, options, TrainingTexts(texts, dev), out)]
    if options.trains_on_source:
        key, target = target_side(options)
        dev = refs.translating(Text.of(sources["dev"].sentences.values()), row_numbers(references.offsets))
        texts = leaks.cleaned(read_texts(target, options.train_source, options.ids), key)
        weights = None if options.train_target else options.train_weights
        own = replace(options, train_weights=weights, init=None, backoff=None)
        found.append(
            TrainingPlan(
                SOURCE_MODEL, own, TrainingTexts(texts, dev.without_blanks()), Path(f"{out}.{SOURCE_MODEL}")
            )
        )
    return found


def perplexity_line(figures: Figures) -> str:
    """A trained model's figures on dev, for the log and the page."""
    line = f"dev perplexity {figures['mixture']['without_unknown']:.2f}"
    backoff = figures["members"].get("backoff")
    return f"{line}, against the back-off model's {backoff['without_unknown']:.2f}" if backoff else line
