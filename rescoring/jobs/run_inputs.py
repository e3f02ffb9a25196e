"""All that a run is given, read and checked before its slow work, so that no mistake waits for training."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cslm.backoff.arpa_writing import write_arpa
from cslm.disk.links import Origin
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.runtime.options import listed
from cslm.scorers.loading import open_for_linking, open_scorers, origin_of
from cslm.text.bitexts import read_texts
from cslm.text.corpus import Corpus
from cslm.text.files.joining import read_sources
from rescoring.features.chosen import SourceSide
from rescoring.features.earlier import Earlier, earlier_sentences
from rescoring.features.language_models import count_target_models
from rescoring.features.lodr import transcript_table
from rescoring.features.scoring import FeatureSettings
from rescoring.features.sources import check_source_keys, trained_lexicon
from rescoring.hotwords.runs import RunHotWords
from rescoring.jobs import run_training
from rescoring.jobs.options.lists import RunOptions
from rescoring.jobs.run_lists import RunLists, check_given_models, read_lists
from rescoring.lexicon import Bitext, write_lexicon
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.metric import Metric
from rescoring.metrics.targets import tuning_metric
from rescoring.report.page import ModelInfo
from rescoring.reranking import run_folder
from rescoring.reranking.leaks import LeakCheck
from rescoring.reranking.parts import Parts


class RunInputs(NamedTuple):
    models: list[SentenceScorer]  # those of `model=`
    origins: list[Origin | SentenceScorer]  # where they were, and what they held, when they were opened
    infos: list[ModelInfo]
    lodr: list[SentenceScorer]
    lists: RunLists
    earlier: dict[str, Earlier]  # by part, as the sources are
    sources: dict[str, SourceSide]
    hotwords: RunHotWords
    target: Metric  # the metric to tune for


def read_inputs(
    options: RunOptions, scoring: FeatureSettings, conventions: Conventions, folder: Path
) -> RunInputs:
    """Open the models and read the files. What the run must keep of them is left in its `folder`."""
    models = [
        open_for_linking(model, lambda given: open_scorers([given], options)[0])
        for model in listed(options.model)
    ]
    origins = list(map(origin_of, models))
    infos = [ModelInfo.of(*_name_and_place(model), model) for model in models]
    is_source_aware = options.trains_on_source or any(model.reads_source for model in models)
    _check_source_keys(options, scoring, is_source_aware)
    scoring.check_models_read(models)

    parts, _, leaks = lists = read_lists(options)
    earlier = _earlier_sentences(options, parts)
    lodr = _lodr_models(options, scoring, leaks, folder)
    scoring.check(parts.lists["dev"], count_target_models([*models, *lodr]) + options.trains_model)
    check_given_models(options, lists, models)
    hotwords = RunHotWords.read(options, parts.lists, parts.references["dev"])
    dev, *others = [(parts.lists[part], references) for part, references in parts.references.items()]
    target = tuning_metric(options.metric, conventions, *dev, *others)
    needs_sources = is_source_aware or scoring.needs_lexicon
    sources = _source_sides(options, scoring, parts, leaks, folder) if needs_sources else {}
    return RunInputs(models, origins, infos, lodr, lists, earlier, sources, hotwords, target)


def _name_and_place(model: SentenceScorer) -> tuple[str, Path]:
    return model.name, model.origin.path if model.origin else Path(os.devnull)


def _earlier_sentences(options: RunOptions, parts: Parts) -> dict[str, Earlier]:
    keys = {"dev": "dev.nbest" if options.dev_nbest else "train.nbest", "test": "test.nbest"}
    lists = parts.lists if options.context else {}
    return {part: earlier_sentences([nbest], options.context, keys[part]) for part, nbest in lists.items()}


def _lodr_models(
    options: RunOptions, scoring: FeatureSettings, leaks: LeakCheck, folder: Path
) -> list[SentenceScorer]:
    """The model of `lodr=`, if any. It is read back from `folder`, to score as it will for later lists."""
    if not options.lodr:
        return []
    texts = leaks.cleaned(list(map(Corpus.of, read_texts(options.lodr, has_ids=options.ids))), "lodr")
    write_arpa(
        transcript_table([each.whole() for each in texts], scoring.units), folder / run_folder.LODR_MODEL
    )
    return [run_folder.read_lodr(folder)]


def _check_source_keys(options: RunOptions, scoring: FeatureSettings, is_source_aware: bool) -> None:
    if options.dev_nbest is None and (is_source_aware or scoring.needs_lexicon):
        raise InputError(
            "a run that reads the source needs dev.nbest= and dev.source=, to tune on; give them"
        )
    lists = {"dev.source": options.dev_source, "test.source": options.test_source}
    bitext = {"train.source": options.train_source, "train.target": options.train_target}
    if scoring.needs_lexicon and options.train_text:
        del bitext["train.target"]
    check_source_keys(scoring, is_source_aware, lists, {} if options.trains_on_source else bitext)


def _source_sides(
    options: RunOptions, scoring: FeatureSettings, parts: Parts, leaks: LeakCheck, folder: Path
) -> dict[str, SourceSide]:
    """The sources of dev and test. If a feature needs Model 1, it is trained and left in `folder`."""
    sentences = {
        part: read_sources(options.value_of(f"{part}.source"), nbest.ids, options.ids)
        for part, nbest in parts.lists.items()
    }
    lexicon = None
    key, target = run_training.target_side(options)
    if scoring.needs_lexicon and options.train_source:
        bitext = Bitext.read(options.train_source, target, has_ids=options.ids)
        lexicon = trained_lexicon(bitext.take(np.flatnonzero(leaks.kept_lines(bitext.target, key))), scoring)
        write_lexicon(lexicon, folder / run_folder.LEXICON)
    return {part: SourceSide(sources, lexicon) for part, sources in sentences.items()}
