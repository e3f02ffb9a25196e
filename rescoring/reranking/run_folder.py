"""The folder that `cslm run` leaves, with all that is needed to rerank new lists in the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from cslm.disk.links import Origin, follow
from cslm.disk.manifest import MODEL_MANIFEST, Manifest, checksum
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.runtime.figures import Figures
from cslm.text.files import Role, read_sentences
from cslm.text.matching import KnownWords, Matching, conceivable_switches
from cslm.text.sentences import Text
from cslm.text.units import SWITCHES, Units
from rescoring.features.chosen import SourceSide
from rescoring.features.matching import WindowScorer
from rescoring.features.scoring import MODEL1, Scoring
from rescoring.lexicon import Lexicon, read_lexicon
from rescoring.nbest.options import Reading
from rescoring.report.page import Report
from rescoring.reranking.best import Ranking
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import Weights

MODEL, SOURCE_MODEL = OWN_MODELS = ("model", "source_model")
WEIGHTS, CONTROL_WEIGHTS, LEXICON, PAGE = "weights.json", "control.json", "model1.safetensors", "report.html"
_LISTS = ("dev.rescored", "dev.best", "test.rescored", "test.best")
RUN_MANIFEST = Manifest(
    "run", version=2, command="run", unchecked=(*OWN_MODELS, WEIGHTS, CONTROL_WEIGHTS, PAGE, *_LISTS)
)


class RunSettings(NamedTuple):
    """How dev was read and scored, so that later lists are treated alike."""

    scoring: Scoring
    reading: Reading
    unknown_mass: str = "share"
    has_ids: bool | None = None  # of the lines of its sources


class Run(NamedTuple):
    folder: Path
    version: int
    models: list[Path]
    settings: RunSettings
    weights: Weights
    lexicon: Lexicon | None  # if a feature needs it

    def unknown_mass(self, model: Path) -> str:
        """Version 1 took a lone back-off model's <unk> whole, and used a folder's share."""
        return "whole" if self.version == 1 and not model.is_dir() else self.settings.unknown_mass

    def ranking(self, models: Sequence[SentenceScorer], source: SourceSide | None, keys: Units) -> Ranking:
        """For the windows of a file as the decoder wrote it, given the run's models opened. `keys` win."""
        scoring = self.settings.scoring if self.version > 1 else _as_version_1_scored(self, models)
        matchings = {model: each.overridden(keys) for model, each in scoring.matchings.items()}
        scoring = replace(scoring, matchings=matchings)
        with_features = WindowScorer(models, scoring, source)
        return lambda window: self.weights.scores_even_if_tied(with_features(window))


def finish(
    folder: Path,
    linked: Sequence[Origin],
    settings: RunSettings,
    report: Report,
    trained_from: Mapping[str, Any] | None = None,
) -> Figures:
    """Add the page and the manifest, and return the results. `linked` are the models that are not its own."""
    (folder / PAGE).write_text(report.html(), "utf-8", errors="replace")
    results = {part: judged.figures() for part, judged in report.parts.items()}
    own = [name for name in OWN_MODELS if (folder / name).exists()]
    contents = {
        "models": [origin.link_from(folder) for origin in linked],
        "own_models": own,
        "own_sha256": {name: checksum(folder / name / MODEL_MANIFEST.name) for name in own},
        "trained_from": trained_from,
        "reading": settings.reading.record(),
        "scoring": asdict(settings.scoring),
        "unknown_mass": settings.unknown_mass,
        "ids": settings.has_ids,
        "metric": report.target.name,
        "conventions": asdict(report.target.conventions),
        "decisions": report.decisions,
        "results": results,
    }
    RUN_MANIFEST.write(folder, contents)
    return results


def read_run(folder: Path) -> Run:
    with RUN_MANIFEST.opened(folder) as manifest:
        models = [follow(link, folder / RUN_MANIFEST.name) for link in manifest["models"]]
        models += [folder / name for name in manifest["own_models"]]
        for name, expected in manifest.get("own_sha256", {}).items():
            if checksum(folder / name / MODEL_MANIFEST.name) != expected:
                raise RUN_MANIFEST.damaged(folder, f"{name} is not the model that it was tuned with")
        stored = manifest["scoring"]
        matchings = {
            model: Matching(Units(**target), Units(**source), cures_strays)
            for model, (target, source, cures_strays) in stored.get("matchings", {}).items()
        }
        scoring = Scoring(**stored | {"units": Units(**stored["units"]), "matchings": matchings})
        if manifest["version"] > 1:
            settings = RunSettings(
                scoring, Reading(**manifest["reading"]), manifest["unknown_mass"], manifest["ids"]
            )
        else:  # which took a list's scores as they were
            settings = RunSettings(scoring, Reading(rank_by="score"))
    lexicon = read_lexicon(folder / LEXICON) if scoring.needs_lexicon else None
    return Run(folder, manifest["version"], models, settings, read_weights(folder / WEIGHTS), lexicon)


def holds_only_a_run(folder: Path) -> bool:
    if not RUN_MANIFEST.lists_all_of(folder):
        return False
    own = RUN_MANIFEST.parsed(folder).get("own_models", ())  # a user may have put others there since
    models = filter(Path.exists, (folder / name for name in OWN_MODELS))
    return all(path.name in own and MODEL_MANIFEST.lists_all_of(path) for path in models)


def check_models_are_remade(folder: Path, trained_from: Mapping[str, Any] | None) -> None:
    """Training takes long, so an earlier run's models go only if this run trains the same ones."""
    models = [name for name in OWN_MODELS if (folder / name).exists()]
    if not models:
        return
    earlier = RUN_MANIFEST.parsed(folder).get("trained_from")
    if not trained_from:
        difference = "trains none"
    elif not isinstance(earlier, dict):
        difference = "may train another"
    elif pipes := [key for key, value in trained_from.items() if value is None]:
        difference = f"reads {pipes[0]}= from a pipe, which cannot be compared"
    elif keys := [key for key, value in trained_from.items() if earlier.get(key) != value]:
        difference = f"has another {keys[0]}="
    else:
        return
    raise InputError(
        f"{folder / models[0]}: was trained by an earlier run, and this one {difference}; "
        "name another out=, or give overwrite=true to delete it"
    )


def _as_version_1_scored(run: Run, models: Sequence[SentenceScorer]) -> Scoring:
    """Such a run guessed nothing. Only a spelling that its own lists lacked is cured in new ones."""
    scoring, lists = run.settings.scoring, [run.folder / "dev.best", run.folder / "test.best"]
    text = None
    if all(map(Path.is_file, lists)):
        text = Text.join([Text.of(read_sentences(path, Role.HYPOTHESIS).texts) for path in lists])

    def turned_off(switches: Sequence[str]) -> Units:
        return Units(**dict.fromkeys(switches, False), allow_unknown=True)

    def matching(known: KnownWords, recorded: Units) -> Matching:
        keys = Units.of(scoring.units.switches_on) | recorded
        unused = SWITCHES if text is None else conceivable_switches(keys.applied(text), known.target)
        return Matching(keys | turned_off(unused), turned_off(SWITCHES), cures_strays=False)

    matchings = {str(number): matching(each.known_words, each.units) for number, each in enumerate(models)}
    if run.lexicon:
        matchings[MODEL1] = matching(SourceSide({}, run.lexicon).known_words, Units())
    return replace(scoring, matchings=matchings)
