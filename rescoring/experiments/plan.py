"""An experiment's options, in the forms that its stages take."""

from dataclasses import asdict
from typing import Any

from cslm.arrays.strings import Strings
from cslm.runtime.figures import Figures
from cslm.runtime.options import declared_keys
from rescoring.experiments.corpora import PartFiles
from rescoring.experiments.options import ExperimentOptions
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import IgnoringOptions
from rescoring.translation.recipe import SystemRecipe
from rescoring.translation.tokens import Tokenizer
from rescoring.tuning.options import TuningOptions

_TUNING_KEYS = [
    key for key in declared_keys(IgnoringOptions) | declared_keys(TuningOptions) if key != "threads"
]


class Plan:
    """The keywords of an experiment's jobs. A wrong metric or tokeniser is refused here, before any work."""

    def __init__(self, options: ExperimentOptions) -> None:
        self.options, self.corpus = options, options.data
        self.system = SystemRecipe.from_options(options, tokenize=options.tokenize or self.corpus.tokenize)
        self.tuning = self.keywords(*_TUNING_KEYS)  # as `build`, `tune` and `run` take them
        metric_named(options.metric)
        source, target = self.corpus.source, self.corpus.target
        self._source, self._target = self.system.tokenizers(source.split("-")[0], target.split("-")[0])

    def keywords(self, *keys: str) -> dict[str, Any]:
        """These options, to be passed on to another job."""
        return {key: self.options.value_of(key) for key in keys}

    def tokenizers(self, train: PartFiles) -> tuple[Tokenizer, Tokenizer]:
        """The source's and the target's, for the scripts of the training text, as `build` settles them."""
        return (
            self._source.for_script_of({train.source: list(Strings.read(train.source))}),
            self._target.for_script_of({path: list(Strings.read(path)) for path in train.targets}),
        )

    def build_keywords(self, kind: str) -> dict[str, Any]:
        """The settings with which `build` makes and tunes a system of this kind."""
        changes: Figures = {
            "source_language": self._source.language,
            "target_language": self._target.language,
        }
        if kind == "phrase" and self.corpus.source in self.options.monotone_phrases:
            changes["distortion_limit"] = 0
        return self.system.settings(kind) | changes | self.tuning

    def settings(self, kind: str) -> dict[str, Any]:
        """All that a system's result depends on, by key."""
        ensemble = {f"ensemble.{key}": value for key, value in asdict(self.options.ensemble).items()}
        rescoring = self.keywords("hypotheses", "distinct", "replace", "source_aware")
        return self.build_keywords(kind) | rescoring | ensemble

    def result(self, **figures: Any) -> Figures:
        """A system's or a study's figures, under the corpus's names, as the tables take them."""
        return {"corpus": self.corpus.name, "language": self.corpus.language or self.corpus.name, **figures}
