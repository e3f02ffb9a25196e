"""What the 2007 paper's comparisons share: a corpus's words, systems built on them, and their test output."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rescoring
from cslm.arrays.strings import Strings
from cslm.disk.outputs import write_lines
from cslm.runtime.figures import Figures
from rescoring.experiments.pipeline import Pipeline
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.references import read_references
from rescoring.metrics.significance import confidence_interval, paired_comparison

SOURCE, TARGET = range(2)

_FILE_KEYWORDS = ("train_source", "train_target", "extra_models", "lowercase_models")  # of `build`


class Stage(NamedTuple):
    """A stage's output, and the figures of making it."""

    path: Path
    figures: Figures


class StudyRunner:
    """Runs a study's stages beside a pipeline's, under the study's name. Its systems read tokenised text."""

    def __init__(self, study: str, pipeline: Pipeline) -> None:
        self.plan, self.files, self.threads = pipeline.plan, pipeline.files, pipeline.plan.options.threads
        self._study, self._stages, self._tokenizers = study, pipeline.stages, pipeline.tokenizers

    def stage(
        self, name: str, inputs: Sequence[Path], make: Callable[[Path], Any], settings: Any = None
    ) -> Stage:
        """Bring a stage up to date. The arguments are those of `Stages.run`."""
        name = f"{self._study}.{name}"
        return Stage(self._stages.folder / name, self._stages.run(name, inputs, settings, make))

    def job(self, name: str, function: Callable[..., Any], *inputs: Path, **keywords: Any) -> Path:
        """The output of `function(*inputs, out, **keywords)`, as a stage that depends on those files."""
        files = [*inputs, *(value for value in keywords.values() if isinstance(value, Path))]
        return self.stage(name, files, partial(function, *inputs, **keywords)).path

    def tokenised(self, name: str, paths: Sequence[Path], side: int, lowercase: bool = False) -> Path:
        """The files as one, split into words by the tokeniser of `side`, which is SOURCE or TARGET."""
        tokenizer = replace(self._tokenizers[side], lowercase=lowercase)
        lines = chain.from_iterable(map(tokenizer.read, paths))
        return self.stage(name, paths, partial(write_lines, lines=lines), asdict(tokenizer)).path

    def source(self, part: str) -> Path:
        return self.tokenised(f"{part}.source", [self.files[part].source], SOURCE)

    def targets(self, part: str) -> list[Path]:
        paths = enumerate(self.files[part].targets)
        return [self.tokenised(f"{part}.target{number or ''}", [path], TARGET) for number, path in paths]

    def system(self, name: str, dev: Path, **changes: Any) -> Path:
        """A phrase system that is tuned on the source `dev`. `changes` are keywords of `build`."""
        paths: dict[str, Any] = {
            "train_source": [self.source("train")],
            "train_target": self.targets("train"),
        }
        paths |= {key: changes.pop(key) for key in _FILE_KEYWORDS if key in changes}
        paths["dev_refs"] = self.targets("dev")
        settings: Figures = self.plan.build_keywords("phrase") | {"tokenize": "none", **changes}
        build = partial(rescoring.build, dev_source=dev, threads=self.threads, **paths, **settings)
        inputs = [dev, *chain(*paths.values())]
        return self.stage(f"{name}.system", inputs, lambda out: build(out=out), settings).path

    def translated(self, name: str, system: Path, source: Path) -> Stage:
        """The system's best translations, and the CPU time that they took."""

        def translate(out: Path) -> Figures:
            start = time.process_time()
            rescoring.translate(system, source, out, threads=self.threads)
            return {"cpu_seconds": time.process_time() - start}

        return self.stage(f"{name}.best", [system, source], translate)

    def compared(
        self, outputs: Mapping[str, Stage], baselines: Mapping[str, str], ignore_case: bool
    ) -> Figures:
        """Each output's scores on test, and its difference in BLEU from the one that `baselines` names."""
        options, count = self.plan.options, max(len(Strings.read(each.path)) for each in outputs.values())
        references = read_references(self.targets("test"), list(map(str, range(count))))
        conventions = Conventions.from_options(options, tokenize="none", ignore_case=ignore_case)
        bleu, nist = (metric_named(name, conventions) for name in ("bleu", "nist"))
        rows, statistics, each = {}, {}, np.arange(count + 1)
        for name, output in outputs.items():
            texts = Strings.of(islice(chain(Strings.read(output.path), repeat("")), count))
            statistics[name] = bleu.statistics(texts, each, references)
            rows[name] = {
                "bleu": bleu.score(statistics[name].sum(axis=0)),
                "interval": confidence_interval(bleu, statistics[name], options.seed),
                "nist": nist.score(nist.statistics(texts, each, references).sum(axis=0)),
                **output.figures,
            }
        for name, baseline in baselines.items():
            gain = paired_comparison(bleu, statistics[name], statistics[baseline], options.seed)
            rows[name] |= {"against": baseline, "gain": gain}
        return rows
