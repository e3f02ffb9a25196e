"""The folder that `cslm run` leaves, with all that is needed to rerank new lists in the same way.

The manifest, run.json, has these keys among others:

- `models`: links to those of `model=`, with the checksums of the bytes that were read. A hub's model is named
  with its commit, and a user's scorer is a `NamedScorer`.
- `own_models`, `own_sha256`, `trained_from`: the folders of the trained models, their manifests' checksums,
  and the checksums and settings that they came from.
- `reading`, `ids`, `scoring`, `unknown_mass`: how dev was read and scored.
- `corrections`: whether it has any.
- `editable_sha256`: the checksums that the files which users may edit had when they were written.
- `metric`, `conventions`: what was tuned for, and how texts were compared.

Version 1 has only `models`, `own_models`, `scoring`, `results` and `sha256`. Such a run is applied as it was
tuned: with a list's scores as they are, and with a lone back-off model's <unk> whole.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, NamedTuple

from cslm.backoff import read_backoff
from cslm.disk.checksums import checksum
from cslm.disk.links import Origin, follow
from cslm.disk.manifest import MODEL_MANIFEST, Manifest
from cslm.errors import InputError
from cslm.interfaces import SentenceScorer
from cslm.options import LoadOptions, Models
from cslm.runtime.figures import Figures
from cslm.runtime.options import listed
from cslm.scorers.loading import load_scorer, open_scorers
from cslm.scorers.table import installed_kind_of
from cslm.text.files import Role, read_sentences
from cslm.text.matching import KnownWords, Matching, conceivable_switches
from cslm.text.sentences import Text
from cslm.text.units import SWITCHES, Units
from rescoring.corrections.rules import OVERRULED, OVERRULED_WEIGHT
from rescoring.corrections.store import TABLE_FILE, read_corrections
from rescoring.features.cascade import Cascade
from rescoring.features.chosen import SourceSide
from rescoring.features.lodr import TranscriptModel
from rescoring.features.scoring import MODEL1, FeatureSettings
from rescoring.hotwords.runs import HOT_WORDS_FILE
from rescoring.lexicon import Lexicon, read_lexicon
from rescoring.metrics.conventions import EXACT, Conventions
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.proposals import Proposer
from rescoring.nbest.reading import read_nbest, read_windows
from rescoring.report.page import Report
from rescoring.report.systems import CONTROL
from rescoring.reranking.probes import NamedScorer, probes_of
from rescoring.reranking.requests import FirstPass
from rescoring.tuning.weight_files import read_weights
from rescoring.tuning.weights import Weights

MODEL, SOURCE_MODEL = OWN_MODELS = ("model", "source_model")
WEIGHTS, CONTROL_WEIGHTS, LEXICON, PAGE = "weights.json", "control.json", "model1.safetensors", "report.html"
CASCADE_WEIGHTS, LODR_MODEL = "cascade.json", "lodr.arpa"
_LISTS = tuple(f"{part}.{kind}" for part in ("dev", "test") for kind in ("rescored", "best", "edits"))
_SAMPLE_BYTES = 1 << 18
_AS_STORED = ReadingSettings(rank_by="score")
RUN_MANIFEST = Manifest(
    "run",
    version=2,
    command="run",
    unchecked=(*OWN_MODELS, CONTROL_WEIGHTS, PAGE, *_LISTS),
    editable=(WEIGHTS, TABLE_FILE, HOT_WORDS_FILE),
)


class RunSettings(NamedTuple):
    """How dev was read and scored, so that later lists are treated alike."""

    scoring: FeatureSettings
    reading: ReadingSettings
    unknown_mass: str = "share"
    has_ids: bool | None = None  # of the lines of its sources
    test_matchings: Mapping[str, Matching] | None = None  # dev's switches, and any more that test called for
    cascade: Cascade | None = None
    has_lodr: bool = False  # its model follows all the others


class StoredRun(NamedTuple):
    """What a run's folder holds."""

    folder: Path
    version: int
    models: list[Path | NamedScorer]
    settings: RunSettings
    weights: Weights
    lexicon: Lexicon | None  # if a feature needs it
    first_pass: FirstPass | None  # older runs did not record it
    links: dict[Path, dict[str, Any]]  # the manifest's entry for each of the `models` that it links to
    manifest_content: bytes | None  # when the run was read
    corrections: Sequence[Proposer] = ()  # the learnt ones, and then any rules of the user's
    metric: str | None = None  # that it was tuned for; version 1 did not record it
    conventions: Conventions = EXACT

    def unknown_mass(self, model: Path) -> str:
        """Version 1 took a lone back-off model's <unk> whole, and used a folder's share."""
        usual = "whole" if self.version == 1 and not model.is_dir() else self.settings.unknown_mass
        return self.links.get(model, {}).get("unknown_mass") or usual

    def open_models(self, given: Models | None, options: LoadOptions) -> list[SentenceScorer]:
        """The run's models in order, ready for requests. `given` are those that it knows only by name."""
        # Opening takes seconds, in which a job may replace the run or a model. The weights would not fit.
        with RUN_MANIFEST.still_in_place(self.folder, self.manifest_content):
            models = self._opened_models(given, options)
            for link in self.links.values():
                follow(link, self.folder / RUN_MANIFEST.name)
        return models

    def _opened_models(self, given: Models | None, options: LoadOptions) -> list[SentenceScorer]:
        from_caller, scoring = iter(self._scorers_of_caller(given, options)), self.settings.scoring
        models = []
        for number, stored in enumerate(self.models):
            if isinstance(stored, Path):
                mass = "whole" if options.unknown_mass == "whole" else self.unknown_mass(stored)
                model = load_scorer(stored, replace(options, unknown_mass=mass))
            else:
                if stored.installed:
                    model = load_scorer(stored.scorer, options, kind=installed_kind_of(stored.scorer))
                else:
                    model = next(from_caller)
                stored.check(model, scoring.matching(str(number)), self.folder)
            models.append(model.for_requests(scoring.members))
        if self.settings.has_lodr:
            models.append(read_lodr(self.folder).for_requests(scoring.members))
        return models

    def scorings(self, models: Sequence[SentenceScorer], keys: Units) -> list[FeatureSettings]:
        """How dev and test were scored with these, the run's `models`. The switches in `keys` win."""
        dev = self.settings.scoring if self.version > 1 else _as_version_1_scored(self, models)
        return [
            replace(dev, matchings={model: each.overridden(keys) for model, each in matchings.items()})
            for matchings in (dev.matchings, self.settings.test_matchings or dev.matchings)
        ]

    def _scorers_of_caller(self, given: Models | None, options: LoadOptions) -> list[SentenceScorer]:
        wanted = [each.scorer for each in self.models if not (isinstance(each, Path) or each.installed)]
        if listed(given) and not wanted:
            raise InputError(f"{self.folder}: opens all of its models by itself; leave model= out")
        if len(listed(given)) != len(wanted):
            raise InputError(
                f"{self.folder}: was made with the scorer {' and then '.join(wanted)}, and a run holds no "
                "code; from Python, give just that again as model="
            )
        return open_scorers(given, options)


def read_lodr(folder: Path) -> TranscriptModel:
    """The model of `lodr=` that a run keeps in its `folder`."""
    return TranscriptModel.of_table(read_backoff(folder / LODR_MODEL))


def finish(
    folder: Path,
    linked: Sequence[Origin | SentenceScorer],
    settings: RunSettings,
    dev: NBest,
    report: Report,
    trained_from: Mapping[str, Any] | None = None,
    dev_source: SourceSide | None = None,
) -> Figures:
    """Add the page and the manifest to a run's folder, and return the results of dev and test.

    Args:
        folder: Holds the run's lists and weights already, and any models and corrections that it learnt.
        linked: The models that it was given, as `origin_of` has them.
        settings: How it read and scored dev.
        dev: Those lists, as they were read.
        report: For the page.
        trained_from: The checksums and options that decided its own models.
        dev_source: For probing a scorer that reads sources.
    """
    (folder / PAGE).write_text(report.html(), "utf-8", errors="replace")
    results = {part: own.figures() for part, own in report.parts.items()}
    own = [name for name in OWN_MODELS if (folder / name).exists()]
    test_scoring = replace(settings.scoring, matchings=settings.test_matchings or {})
    if cascade := settings.cascade:
        cascade.weights.save(folder / CASCADE_WEIGHTS)
    contents = {
        "models": list(_entries(folder, linked, settings.scoring, dev_source)),
        "own_models": own,
        "own_sha256": {name: checksum(folder / name / MODEL_MANIFEST.name) for name in own},
        "trained_from": trained_from,
        "reading": settings.reading.record(),
        "scoring": asdict(settings.scoring),
        "test_matchings": asdict(test_scoring)["matchings"],
        "first_pass": FirstPass.of(report.weights[CONTROL], dev, settings.reading)._asdict(),
        "corrections": (folder / TABLE_FILE).exists(),
        "cascade": cascade and {"costly": cascade.costly, "margin": cascade.margin},
        "lodr": settings.has_lodr,
        "unknown_mass": settings.unknown_mass,
        "ids": settings.has_ids,
        "metric": report.target.name,
        "conventions": asdict(report.target.conventions),
        "decisions": report.decisions,
        "results": results,
    }
    RUN_MANIFEST.write(folder, contents)
    return results


def _entries(
    folder: Path,
    linked: Sequence[Origin | SentenceScorer],
    scoring: FeatureSettings,
    source: SourceSide | None,
) -> Iterator[dict[str, Any]]:
    probes = None
    for number, model in enumerate(linked):
        if isinstance(model, Origin):
            yield model.link_from(folder)
        else:
            probes = probes or probes_of(read_nbest(folder / "dev.rescored", _AS_STORED), source)
            yield NamedScorer.of(model, scoring.matching(str(number)), *probes)._asdict()


def first_pass_of(folder: Path, reading: ReadingSettings) -> FirstPass:
    """What the lists of an older run in `folder` had from their decoder, as its files show."""
    dev, sample = folder / "dev.rescored", None
    if dev.is_file():
        sample = next(read_windows(dev, _SAMPLE_BYTES, _AS_STORED))
    return FirstPass.of(read_weights(folder / CONTROL_WEIGHTS), sample, reading)


def read_run(folder: Path) -> StoredRun:
    """The run in `folder`, once its files and those of its models are known to be unchanged."""
    content = RUN_MANIFEST.content(folder)
    with RUN_MANIFEST.opened(folder) as manifest:
        models = [
            NamedScorer(**link) if "scorer" in link else follow(link, folder / RUN_MANIFEST.name)
            for link in manifest["models"]
        ]
        entries = zip(models, manifest["models"], strict=True)
        links = {model: link for model, link in entries if isinstance(model, Path)}
        models += [folder / name for name in manifest["own_models"]]
        for name, expected in manifest.get("own_sha256", {}).items():
            if checksum(folder / name / MODEL_MANIFEST.name) != expected:
                raise RUN_MANIFEST.damaged(folder, f"{name} is not the model that it was tuned with")
        stored = manifest["scoring"]
        matchings = _read_matchings(stored.get("matchings", {}))
        scoring = FeatureSettings(**stored | {"units": Units(**stored["units"]), "matchings": matchings})
        if manifest["version"] > 1:
            settings = RunSettings(
                scoring,
                ReadingSettings(**manifest["reading"]),
                manifest["unknown_mass"],
                manifest["ids"],
                _read_matchings(manifest.get("test_matchings", {})),
                _read_cascade(folder, manifest.get("cascade")),
                manifest.get("lodr", False),
            )
        else:  # which took a list's scores as they were
            settings = RunSettings(scoring, _AS_STORED)
        first_pass = FirstPass(**manifest["first_pass"]) if "first_pass" in manifest else None
        corrector, rules = read_corrections(folder) if manifest.get("corrections") else (None, None)
        conventions = Conventions.of_record(manifest.get("conventions", {}))
    lexicon = read_lexicon(folder / LEXICON) if scoring.needs_lexicon else None
    weights = read_weights(folder / WEIGHTS)
    if rules:
        weights = _with_rules(weights)
        if cascade := settings.cascade:
            settings = settings._replace(cascade=cascade._replace(weights=_with_rules(cascade.weights)))
    corrections: list[Proposer] = [each for each in (corrector, rules) if each]
    return StoredRun(
        folder,
        manifest["version"],
        models,
        settings,
        weights,
        lexicon,
        first_pass,
        links,
        content,
        corrections,
        manifest.get("metric"),
        conventions,
    )


def _with_rules(weights: Weights) -> Weights:
    return replace(weights, dense=weights.dense | {OVERRULED: (OVERRULED_WEIGHT,)})


def _read_cascade(folder: Path, stored: Mapping[str, Any] | None) -> Cascade | None:
    if not stored:
        return None
    costly = {int(number): int(count) for number, count in stored["costly"].items()}
    return Cascade(costly, read_weights(folder / CASCADE_WEIGHTS), float(stored["margin"]))


def _read_matchings(stored: Mapping[str, Any]) -> dict[str, Matching]:
    return {
        model: Matching(Units(**target), Units(**source), cures_strays)
        for model, (target, source, cures_strays) in stored.items()
    }


def _as_version_1_scored(run: StoredRun, models: Sequence[SentenceScorer]) -> FeatureSettings:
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
