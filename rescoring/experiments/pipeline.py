"""The stages for one corpus: its text, the ensemble, and for each kind a system, lists and a run."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path

import cslm
import rescoring
from cslm.arrays.strings import Strings
from cslm.disk.outputs import output_folder, write_lines
from cslm.mixture.model import LanguageModel
from cslm.options import LoadOptions
from cslm.runtime.figures import Figures
from cslm.scorers.loading import open_word_model
from cslm.text.bitexts import paired_lines
from cslm.text.sentences import Text
from cslm.text.vocabulary import UNKNOWN
from rescoring.experiments.corpora import HELD_OUT, PARTS, PartFiles
from rescoring.experiments.plan import Plan
from rescoring.experiments.stages import Stages, checksums
from rescoring.reranking.run_folder import MODEL, OWN_MODELS, SOURCE_MODEL

# The experiment has tokenised both sides alike, so the metrics have nothing to guess.
_GUESSES = ("join_subwords", "unescape", "ignore_noise", "ignore_spaces", "alternations")
_AS_TOKENISED: Figures = {"tokenize": "none", **dict.fromkeys(_GUESSES, False)}


class Pipeline:
    """The 2006 paper's experiment on the corpus in `files`, with its stages in `folder`."""

    def __init__(self, plan: Plan, folder: Path, files: dict[str, PartFiles]) -> None:
        self.plan, self.files, self.stages = plan, files, Stages(folder)
        self.tokenizers = plan.tokenizers(files["train"])
        self._models = [folder / name for name in OWN_MODELS[: 1 + plan.options.source_aware]]
        self._tokenised = {part: _tokenised_files(folder / part, len(files[part].targets)) for part in PARTS}

    def result(self, kind: str) -> Figures:
        """Bring the stages of this kind of system up to date, and return all that the tables show of it."""
        plan, options, stages = self.plan, self.plan.options, self.stages
        sizes = self._tokenise_corpus()
        for model in self._models:
            is_source_aware = model.name == SOURCE_MODEL
            texts = self._model_inputs(("train", "dev"), is_source_aware)
            recipe = [asdict(options.ensemble), options.seed]
            stages.run(model.name, texts, recipe, partial(self._train, is_source_aware))

        system, settings = stages.folder / f"{kind}.system", plan.build_keywords(kind)
        train, dev = self.files["train"], self.files["dev"]
        build = partial(rescoring.build, *train, *dev, kind=kind, threads=options.threads, **settings)
        # A system must split the same scripts into characters as the texts do, though no key may say so.
        split = {"splits_characters": any(each.characters for each in self.tokenizers) or None}
        built = stages.run(system.name, train.paths + dev.paths, settings | split, build)

        lists = {part: stages.folder / f"{kind}.{part}.nbest" for part in HELD_OUT}
        keywords = plan.keywords("hypotheses", "distinct", "threads")
        for part, path in lists.items():
            source = self.files[part].source
            translate = partial(rescoring.translate, system, source, **keywords)
            stages.run(path.name, [system, source], [options.hypotheses, options.distinct], translate)

        inputs = [*self._models, *lists.values(), *self._model_inputs(HELD_OUT, options.source_aware)]
        scores = stages.run(f"{kind}.run", inputs, [plan.tuning, options.replace], partial(self._run, lists))
        return plan.result(
            kind=kind,
            settings=plan.settings(kind),
            shared_stages=[checksums(stages.folder / name) for name in (*PARTS, MODEL)],
            sizes=sizes,
            entries=sum(built["entries"].values()),
            **scores,
        )

    def _model_inputs(self, parts: Sequence[str], with_sources: bool) -> list[Path]:
        """The tokenised files that a model reads of these parts."""
        files = [self._tokenised[part] for part in parts]
        return [path for source, targets in files for path in [source] * with_sources + targets]

    def _tokenise_corpus(self) -> Figures:
        """Tokenise every file, and return each part's size and its share of words that training lacks."""
        sides, settings = {}, list(map(asdict, self.tokenizers))
        for part in PARTS:
            self.stages.run(part, self.files[part].paths, settings, partial(self._tokenise, part))
            sides[part] = [Text.of(Strings.read(path)) for path in self._tokenised[part].paths]
        known = sides["train"]
        return {
            part: {
                "sentences": int((source_text.lengths > 0).sum()),
                "source": _size(source_text, known[0]),
                "target": _size(Text.join(targets), known[1]),
            }
            for part, (source_text, *targets) in sides.items()
        }

    def _tokenise(self, part: str, out: Path) -> None:
        (source_path, target_paths), (source_side, target_side) = self.files[part], self.tokenizers
        source, targets = source_side.read(source_path), list(map(target_side.read, target_paths))
        files = zip(targets, target_paths, strict=True)
        lines = max(paired_lines((source, target), (source_path, path)) for target, path in files)
        with output_folder(out, lambda _: True) as folder:
            own = _tokenised_files(folder, len(targets))
            for text, path in zip((source, *targets), own.paths, strict=True):
                write_lines(path, islice(chain(text, repeat("")), lines))

    def _train(self, is_source_aware: bool, out: Path) -> None:
        train, dev = self._tokenised["train"], self._tokenised["dev"]
        keywords = self.plan.keywords("ensemble", "seed", "device", "threads", "progress")
        if is_source_aware:
            keywords |= {"train_source": train.source, "dev_source": dev.source}
        cslm.train(train.targets, dev.targets, out, **keywords)

    def _run(self, lists: dict[str, Path], out: Path) -> Figures:
        options = self.plan.options
        keywords = vars(LoadOptions.from_options(options)) | self.plan.tuning | _AS_TOKENISED
        for part, nbest in lists.items():
            source, targets = self._tokenised[part]
            keywords |= {f"{part}_nbest": nbest, f"{part}_refs": targets}
            keywords[f"{part}_source"] = source if options.source_aware else None
        models = [open_word_model(path, options) for path in self._models]
        result = rescoring.run(model=models, replace=options.replace, out=out, **keywords)
        return {"perplexity": self._perplexity(models[0]), "dev": result.dev, "test": result.test}

    def _perplexity(self, model: LanguageModel) -> Figures:
        figures: Figures = {"weights": model.member_weights}
        for part in HELD_OUT:
            report = model.perplexity(Text.read(*self._tokenised[part].targets))
            figures[part] = {
                "backoff": report.members["backoff"].without_unknown,
                "mixture": report.mixture.without_unknown,
            }
        return figures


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
