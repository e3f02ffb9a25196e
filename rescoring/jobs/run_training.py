"""Which models a run trains for itself, and on what."""

import logging
from collections.abc import Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.backoff.estimation import estimate_backoff
from cslm.disk.files import Files, paths_of
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.jobs.perplexity import perplexity_figures
from cslm.jobs.train import TrainingTexts, trained
from cslm.mixture.model import LanguageModel
from cslm.mixture.unknown_words import unknown_log_share
from cslm.options import LoadOptions
from cslm.runtime.figures import Figures
from cslm.runtime.options import declared_keys, listed, may_be_path
from cslm.text.corpus import Corpus, read_corpora
from cslm.text.sentences import Text
from cslm.text.training_units import training_units
from cslm.text.units import Units
from cslm.training.options import TrainingOptions
from cslm.training.recipe import Recipe
from rescoring.features.chosen import SourceSide
from rescoring.features.scoring import FeatureSettings
from rescoring.hotwords.options import RunHotWordOptions
from rescoring.jobs.options.lists import RunOptions
from rescoring.jobs.run_lists import RunLists
from rescoring.jobs.run_transcripts import TrainingPlan, transcript_plans
from rescoring.jobs.shards import stamp
from rescoring.metrics.conventions import Conventions
from rescoring.report.page import ModelInfo
from rescoring.reranking.run_folder import MODEL, SOURCE_MODEL

# A trained model may depend on any other file of a run, since the references are kept out of its text.
_IDLE_KEYS = (
    "model",
    "out",
    "report",
    "ensemble",
    "logger",
    "lodr",
    *declared_keys(LoadOptions),
    *declared_keys(RunHotWordOptions),
)

_log = logging.getLogger(__name__)


class OwnModels(NamedTuple):
    """What a run has trained."""

    models: list[SentenceScorer]
    infos: list[ModelInfo]
    # For each fold: a mask of its lists, and a model that scores them in the place of the run's own.
    stand_ins: list[tuple[np.ndarray, SentenceScorer]]


def check_source_of_models(options: RunOptions, scoring: FeatureSettings) -> None:
    """Refuse a run that would have no model, or that would ignore the keys of training."""
    if options.train_nbest is not None:
        return
    training = {
        key: options.value_of(key)
        for key in ("train.text", "train.weights", "dev.text", "vocabulary", "backoff", "init")
    }
    training["ensemble"] = None if options.ensemble == Recipe() else options.ensemble
    if scoring.needs_lexicon and not options.train_target:
        del training["train.text"]  # it is the bitext's target side
    given = [key for key, value in training.items() if value is not None]
    if listed(options.model) and given:
        raise InputError(f"model= needs no training, so {given[0]}= would be ignored; give one or the other")
    if not listed(options.model) and not options.train_text and (given or not scoring.features):
        alternative = "" if scoring.features else ", or features="
        raise InputError(f"run needs train.text=, train.nbest= or model={alternative}; see `cslm run --help`")


def fingerprint(options: RunOptions) -> dict[str, Any] | None:
    """By key, the checksums and settings that decide the run's own models. A pipe's are unknown: None."""
    if not options.trains_model:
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


def own_models(plans: Sequence[TrainingPlan], folder: Path, checkpoints: ExitStack) -> OwnModels:
    """Train the models of the `plans`. Those that the run keeps are left in its `folder`."""
    found = OwnModels([], [], [])
    for plan in plans:
        is_kept = plan.held_out is None
        with nullcontext(folder) if is_kept else TemporaryDirectory() as parent:
            model = checkpoints.enter_context(_trained(plan, Path(parent, plan.name)))
        if model and plan.held_out is not None:
            _log.info("%s: %s", plan.name, perplexity_line(model.figures))
            found.stand_ins.append((plan.held_out, model))
        elif model:
            # A back-off model alone holds nothing back, so without dev it has no perplexity to show.
            has_dev = plan.has_networks or plan.options.dev_nbest or plan.options.dev_text
            if note := perplexity_line(model.figures) if has_dev else "":
                _log.info("%s: %s", plan.name, note)
            found.models.append(model)
            name = str(Path(str(plan.options.out), plan.name))
            found.infos.append(ModelInfo.of(name, folder / plan.name, model, note))
    return found


def _trained(plan: TrainingPlan, out: Path) -> AbstractContextManager[LanguageModel | None]:
    if plan.has_networks:
        return trained(plan.options, plan.texts, out, plan.beside)
    from cslm.mixture.store import write_model  # which imports torch

    samples = [corpus.sample() for corpus in plan.texts.train]
    units = training_units(Units.from_options(plan.options), samples, plan.texts.dev)
    corpus = Corpus.join(plan.texts.train).in_units(units)
    if plan.options.vocabulary:
        corpus = corpus.by_frequency(plan.options.vocabulary)
    table = estimate_backoff(corpus.whole(), Recipe().backoff_order, quiet=True)  # of a small text only
    share = unknown_log_share(table)
    model = replace(LanguageModel.of(table, Units.of(units.switches_on)), unknown_log_share=share)
    out.mkdir()
    write_model(model, out, {})
    model = replace(model, unknown_log_share=share if plan.options.unknown_mass == "share" else 0.0)
    return nullcontext(replace(model, figures=perplexity_figures(model, plan.texts.dev)))


def plans(
    options: RunOptions,
    lists: RunLists,
    sources: dict[str, SourceSide],
    conventions: Conventions,
    scratch: Path,
) -> list[TrainingPlan]:
    """Read the texts of each model into `scratch`, without the lines that would leak the references."""
    if not options.trains_model:
        return []
    references, leaks, out = lists.parts.references["dev"], lists.leaks, Path(options.out)
    refs = Text.of(references.texts)
    dev = (
        Text.read(*paths_of(options.dev_text), has_ids=options.ids)
        if options.dev_text
        else refs.without_blanks()
    )
    texts = []
    if options.train_text:
        texts = leaks.cleaned(read_corpora(options.train_text, scratch, has_ids=options.ids), "train.text")
    if lists.training:
        has_dev = options.dev_text or options.dev_nbest
        found = transcript_plans(options, lists.training, texts, dev if has_dev else None, conventions)
    else:
        found = [TrainingPlan(MODEL, options, TrainingTexts(texts, dev), out)]
    if options.trains_on_source:
        key, target = target_side(options)
        dev = refs.translating(Text.of(sources["dev"].sentences.values()), row_numbers(references.offsets))
        texts = leaks.cleaned(read_corpora(target, scratch, options.train_source, options.ids), key)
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
    if not backoff or len(figures["members"]) == 1:
        return line
    return f"{line}, against the back-off model's {backoff['without_unknown']:.2f}"
