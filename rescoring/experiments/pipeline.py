"""The stages for one corpus: its text, the ensemble, and for each kind a system, lists and a run."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import cslm
import rescoring
from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.disk.outputs import output_folder, write_lines
from cslm.mixture.model import LanguageModel
from cslm.runtime.figures import Figures
from cslm.scorers.loading import open_word_model
from cslm.text.bitexts import paired_lines
from cslm.text.files.joining import read_sources
from cslm.text.sentences import Text
from cslm.text.vocabulary import UNKNOWN
from rescoring.experiments.corpora import PARTS, PartFiles
from rescoring.experiments.options import ExperimentOptions
from rescoring.experiments.stages import Stages, contents
from rescoring.features.chosen import SourceSide
from rescoring.features.scoring import Scoring
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.metric import Metric
from rescoring.report.page import ModelInfo, Report
from rescoring.reranking import run_folder
from rescoring.reranking.comparison import Comparison, ListFiles
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.tokens import Tokenizer
from rescoring.tuning.search import Search
from rescoring.tuning.tuner import Tuner

PAPER_METRICS = ("bleu", "nist", "mwer", "mper")

_TUNING_KEYS = ("ignore_case", "ignore_punctuation", "metric", "method", "restarts", "stabilize")
_HELD_OUT = PARTS[1:]


class Plan:
    """An experiment's options, in the forms that its stages take."""

    def __init__(self, options: ExperimentOptions) -> None:
        self.options, self.corpus, self.seed = options, options.data, options.seed
        self.system = SystemRecipe.from_options(options, tokenize=options.tokenize or self.corpus.tokenize)
        self.tuning = {key: options.value_of(key) for key in _TUNING_KEYS}  # as `build` and `tune` take them
        self.tuner = Tuner(self.metric(options.metric), Search.from_options(options))
        self.tokenizers()  # so that a wrong one stops before any work

    def tokenizers(self) -> tuple[Tokenizer, Tokenizer]:
        return self.system.tokenizers(self.corpus.source.split("-")[0], self.corpus.target.split("-")[0])

    def tokenizers_for(self, train: PartFiles) -> tuple[Tokenizer, Tokenizer]:
        """For the scripts of the training text, as `build` settles them."""
        source, target = self.tokenizers()

        def lines(paths: Sequence[Path]) -> dict[FilePath, list[str]]:
            return {path: list(Strings.read(path)) for path in paths}

        return source.for_script_of(lines([train.source])), target.for_script_of(lines(train.targets))

    def metric(self, name: str) -> Metric:
        return metric_named(name, Conventions.from_options(self.options, tokenize="none"))

    def system_settings(self, kind: str) -> dict[str, Any]:
        is_monotone = kind == "phrase" and self.corpus.source in self.options.monotone_phrases
        source, target = self.tokenizers()
        changes = {"source_language": source.language, "target_language": target.language}
        return self.system.settings(kind) | changes | ({"distortion_limit": 0} if is_monotone else {})

    def settings(self, kind: str) -> dict[str, Any]:
        """All that a result depends on, by key."""
        ensemble = {f"ensemble.{key}": value for key, value in asdict(self.options.ensemble).items()}
        others = ("hypotheses", "distinct", "replace", "source_aware", "seed")
        return (
            self.system_settings(kind)
            | self.tuning
            | {key: self.options.value_of(key) for key in others}
            | ensemble
        )


class Pipeline:
    def __init__(self, plan: Plan, folder: Path, files: dict[str, PartFiles]) -> None:
        self._plan, self._files, self.stages = plan, files, Stages(folder)
        self._tokenizers = plan.tokenizers_for(files["train"])
        self._models = [folder / name for name in run_folder.OWN_MODELS[: 1 + plan.options.source_aware]]
        self._tokenised = {part: _tokenised_files(folder / part, len(files[part].targets)) for part in PARTS}

    def result(self, kind: str) -> Figures:
        """All that the tables show of one system."""
        plan, stages = self._plan, self.stages
        sizes = self._texts()
        for model in self._models:
            reads_source = model.name == run_folder.SOURCE_MODEL
            texts, recipe = (
                self._read(("train", "dev"), reads_source),
                [asdict(plan.options.ensemble), plan.seed],
            )
            stages.run(model.name, texts, recipe, partial(self._train, reads_source))

        raw = [
            path
            for source, targets in (self._files["train"], self._files["dev"])
            for path in (source, *targets)
        ]
        settings = plan.system_settings(kind) | plan.tuning | {"seed": plan.seed}
        system = stages.folder / f"{kind}.system"
        built = stages.run(system.name, raw, settings, partial(self._build, kind, settings))
        lists = {part: stages.folder / f"{kind}.{part}.nbest" for part in _HELD_OUT}
        for part, path in lists.items():
            source = self._files[part].source
            stages.run(
                path.name,
                [system, source],
                [plan.options.hypotheses, plan.options.distinct],
                partial(self._list, system, source),
            )

        inputs = [*self._models, *lists.values(), *self._read(_HELD_OUT, plan.options.source_aware)]
        settings = plan.tuning | {"seed": plan.seed}
        scores = stages.run(
            f"{kind}.run", inputs, [settings, plan.options.replace], partial(self._compare, lists)
        )
        return {
            "corpus": plan.corpus.name,
            "language": plan.corpus.language or plan.corpus.name,
            "kind": kind,
            "settings": plan.settings(kind),
            "shared_stages": [contents(stages.folder / name) for name in (*PARTS, run_folder.MODEL)],
            "sizes": sizes,
            "entries": sum(built["entries"].values()),
            **scores,
        }

    def _read(self, parts: Sequence[str], with_sources: bool) -> list[Path]:
        """The tokenised files that a model reads of these parts."""
        files = [self._tokenised[part] for part in parts]
        return [path for source, targets in files for path in [source] * with_sources + targets]

    def _texts(self) -> Figures:
        """Tokenise every file. The sizes, and the shares of words that training lacks."""
        sides = {}
        for part in PARTS:
            (source, targets), own = self._files[part], self._tokenised[part]
            settings = list(map(asdict, self._tokenizers))
            self.stages.run(part, [source, *targets], settings, partial(self._tokenize, part))
            sides[part] = [Text.of(Strings.read(path)) for path in (own.source, *own.targets)]
        known = sides["train"]
        return {
            part: {
                "sentences": int((source_text.lengths > 0).sum()),
                "source": _size(source_text, known[0]),
                "target": _size(Text.join(targets), known[1]),
            }
            for part, (source_text, *targets) in sides.items()
        }

    def _tokenize(self, part: str, out: Path) -> Figures:
        (source_path, target_paths), (source_side, target_side) = self._files[part], self._tokenizers
        source, targets = source_side.read(source_path), list(map(target_side.read, target_paths))
        files = zip(targets, target_paths, strict=True)
        lines = max(paired_lines((source, target), (source_path, path)) for target, path in files)
        with output_folder(out, lambda _: True) as folder:
            own = _tokenised_files(folder, len(targets))
            for text, path in zip((source, *targets), (own.source, *own.targets), strict=True):
                write_lines(path, islice(chain(text, repeat("")), lines))
        return {}

    def _train(self, reads_source: bool, out: Path) -> Figures:
        plan, train, dev = self._plan, self._tokenised["train"], self._tokenised["dev"]
        keywords = {
            key: plan.options.value_of(key) for key in ("ensemble", "seed", "device", "threads", "progress")
        }
        if reads_source:
            keywords |= {"train_source": train.source, "dev_source": dev.source}
        cslm.train(train.targets, dev.targets, out, **keywords)
        return {}

    def _perplexity(self, model: LanguageModel) -> Figures:
        figures: Figures = {"weights": model.member_weights}
        for part in _HELD_OUT:
            report = model.perplexity(Text.read(*self._tokenised[part].targets))
            figures[part] = {
                "backoff": report.members["backoff"].without_unknown,
                "mixture": report.mixture.without_unknown,
            }
        return figures

    def _build(self, kind: str, settings: dict[str, Any], out: Path) -> Figures:
        train, dev = self._files["train"], self._files["dev"]
        return rescoring.build(
            train.source,
            train.targets,
            dev.source,
            dev.targets,
            out,
            kind=kind,
            threads=self._plan.options.threads,
            **settings,
        )

    def _list(self, system: Path, source: Path, out: Path) -> Figures:
        plan, threads = self._plan, self._plan.options.threads
        return rescoring.translate(
            system,
            source,
            out,
            hypotheses=plan.options.hypotheses,
            distinct=plan.options.distinct,
            threads=threads,
        )

    def _compare(self, lists: dict[str, Path], out: Path) -> Figures:
        plan, keys = self._plan, self._plan.tuning
        tuner, scoring = plan.tuner, Scoring(replace=plan.options.replace)
        metrics = list(map(plan.metric, dict.fromkeys([*PAPER_METRICS, tuner.metric.name])))
        comparison = Comparison.read(
            *(ListFiles(lists[part], self._tokenised[part].targets) for part in _HELD_OUT)
        )
        models = [open_word_model(path, plan.options) for path in self._models]
        origins = [model.origin for model in models if model.origin]
        sources = {
            part: SourceSide(read_sources(self._tokenised[part].source, nbest.ids), None)
            for part, nbest in comparison.lists.items()
        }
        with output_folder(out, run_folder.holds_only_a_run) as folder:
            outcome = comparison.run(models, scoring, sources, tuner, metrics, folder)
            settings = {f"{part}.nbest": str(path) for part, path in lists.items()} | {
                key: str(keys[key]) for key in keys
            }
            infos = list(map(ModelInfo.of, map(str, self._models), self._models, models))
            report = Report(settings, metrics, tuner.metric, outcome.parts, infos, outcome.weights)
            scores = run_folder.finish(
                folder, origins, run_folder.RunSettings(outcome.scoring, comparison.reading), report
            )
        return {"perplexity": self._perplexity(models[0]), **scores}


def _tokenised_files(folder: Path, targets: int) -> PartFiles:
    return PartFiles(folder / "source", [folder / f"target{number or ''}" for number in range(targets)])


def _size(text: Text, training: Text) -> Figures:
    unknown = int((text.encoded(training.vocabulary).tokens == UNKNOWN).sum())
    words = len(text.tokens)
    return {
        "words": words,
        "vocabulary": int((text.counts() > 0).sum()),
        "unknown": 100 * unknown / max(words, 1),
    }
