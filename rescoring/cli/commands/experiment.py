"""Print the papers' tables for a corpus: rescoring with a CSLM (2006), or translating speech (2007).

Example: cslm experiment data=tanaka-ja-en out=experiment
"""

import logging
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cslm.errors import check_choice, check_range
from cslm.runtime.figures import Figures
from cslm.training.recipe import Recipe
from rescoring.cli.commands.rescore import Names
from rescoring.cli.commands.tune import TuningKeys
from rescoring.cli.config import ModelKeys
from rescoring.cli.display import training_progress
from rescoring.cli.models import load_word_model
from rescoring.experiment.corpora import Corpus
from rescoring.translation.limits import MOST_HYPOTHESES
from rescoring.translation.recipe import KINDS, SystemRecipe

if TYPE_CHECKING:
    from cslm.mixture.model import LanguageModel
    from rescoring.experiment.pipeline import Machine

KEYS_SHARING_OUT = ("data", "kind", "study")  # a sweep over these fills one folder

_RESCORING = "rescoring"
_STUDIES = (_RESCORING, "lattices", "punctuation", "resources")

_log = logging.getLogger(__name__)


@dataclass
class Config(ModelKeys, SystemRecipe, TuningKeys):
    data: Corpus
    ensemble: Recipe
    source_aware: bool
    out: Path
    study: Names
    kind: Names
    hypotheses: int
    distinct: bool
    replace: str | None
    monotone_phrases: list[str]


def execute(config: Config) -> Figures:
    kinds = _chosen("kind", config.kind, KINDS)
    studies = _chosen("study", config.study or ("lattices" if config.data.lattices else _RESCORING), _STUDIES)
    check_range("hypotheses", config.hypotheses, 1, MOST_HYPOTHESES)
    from rescoring.experiment import folder
    from rescoring.experiment.pipeline import Pipeline, Plan
    from rescoring.experiment.studies import run_study
    from rescoring.experiment.study_runner import StudyRunner
    from rescoring.experiment.tables import as_text

    plan = Plan(
        config.data,
        SystemRecipe(**config.settings()),
        config.ensemble,
        config.source_aware,
        config.tuning(),
        config.hypotheses,
        config.distinct,
        config.replace,
        config.monotone_phrases,
        config.seed,
    )
    config.data.check()
    if "lattices" in studies:
        for part, suffix in product(("dev", "test"), (config.data.lattices, config.data.oracle)):
            config.data.held_out(part, suffix)
    if "resources" in studies:
        config.data.others(config.data.other_text + config.data.counted_text)
    folder.claim(config.out)
    own = config.out / config.data.name
    files = config.data.files(own / "corpus")
    pipeline, results = Pipeline(plan, _machine(config), own, files), {}
    for kind in kinds if _RESCORING in studies else ():
        results[kind] = pipeline.result(kind)
        folder.publish(config.out, results[kind])
    for study in (study for study in studies if study != _RESCORING):
        results[study] = run_study(StudyRunner(study, plan, pipeline.stages, files, config.threads))
        folder.publish(config.out, results[study])
    print(as_text(list(results.values())))
    _log.info(
        "the tables of all its corpora are in %s and %s", config.out / folder.PAGE, config.out / folder.TEXT
    )
    return results | {"seconds": pipeline.stages.seconds}


def _chosen(key: str, value: Any, choices: tuple[str, ...]) -> list[str]:
    names = list(dict.fromkeys(map(str, value if isinstance(value, list) else [value])))
    for name in names or ["[]"]:
        check_choice(key, name, choices)
    return names


def _machine(config: Config) -> "Machine":
    import cslm
    from rescoring.experiment.pipeline import Machine

    def train(*files: Any, **keys: Any) -> "LanguageModel":
        with training_progress() as progress:
            return cslm.train(*files, **keys, device=config.device, threads=config.threads, progress=progress)

    return Machine(config.threads, train, lambda path: load_word_model(path, config))
