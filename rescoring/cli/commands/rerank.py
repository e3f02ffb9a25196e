"""Write the best hypothesis of each sentence: by tuned weights, by a finished run, or by the first pass.

Example: cslm rerank nbest=test.rescored weights=weights.json out=test.best
"""

import logging
from dataclasses import dataclass, replace
from pathlib import Path

import rescoring
from cslm.errors import InputError
from cslm.runtime.figures import Figures
from rescoring.cli.config import ModelKeys, ReadingKeys, UnitKeys, called
from rescoring.cli.models import load_models

_log = logging.getLogger(__name__)


@dataclass
class Config(ModelKeys, ReadingKeys, UnitKeys):
    nbest: Path
    out: Path
    weights: Path | None
    run: Path | None
    source: Path | None
    mbr: bool
    mbr_scale: float
    ids: bool | None
    manifest: Path | None


def execute(config: Config) -> Figures:
    if config.source and not config.run:
        raise InputError("source= is for a run that reads the source; add run=, or leave source= out")
    if config.run is None:
        figures = called(rescoring.rerank, config)
    elif config.weights is None:
        figures = _apply_run(config.run, config)
    else:
        raise InputError("give weights= or run=, not both: a run has its own weights")
    _log.info(
        "%s: %d sentences, %d changed from the first pass",
        config.out,
        figures["sentences"],
        figures["changed"],
    )
    return figures


def _apply_run(folder: Path, config: Config) -> Figures:
    from cslm.text.files.joining import read_sources
    from rescoring.features.chosen import SourceSide
    from rescoring.features.sources import check_source_keys, sentence_ids
    from rescoring.jobs.rerank import Selection, rerank_by
    from rescoring.jobs.rescore import window_bytes
    from rescoring.reranking.run_folder import read_run

    selection, run = called(Selection, config), read_run(folder)
    models = []
    for path in run.models:
        mass = "whole" if config.unknown_mass == "whole" else run.unknown_mass(path)
        models += load_models([path], replace(config, unknown_mass=mass))
    is_source_aware = any(model.reads_source for model in models)
    check_source_keys(run.settings.scoring, is_source_aware, {"source": config.source}, {})
    source, reading = None, config.reading(config.manifest).after(run.settings.reading)
    if config.source and (run.lexicon or is_source_aware):
        ids = sentence_ids(config.nbest, reading, window_bytes(config.memory))
        source = SourceSide(read_sources(config.source, ids, run.settings.has_ids), run.lexicon)
    ranking = run.ranking(models, source, config.units())
    return rerank_by(ranking, selection, config.nbest, reading, config.out, config.memory)
