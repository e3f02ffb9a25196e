"""What the 2007 paper's comparisons share: a corpus's words, systems built on them, and their test output."""

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property, partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import numpy as np

import rescoring
from cslm.arrays.strings import Strings
from cslm.disk.outputs import write_lines
from cslm.runtime.figures import Figures
from rescoring.experiments.corpora import PartFiles
from rescoring.experiments.pipeline import Plan
from rescoring.experiments.stages import Stages
from rescoring.metrics.catalogue import metric_named
from rescoring.metrics.conventions import Conventions
from rescoring.metrics.references import read_references
from rescoring.metrics.significance import confidence_interval, paired_comparison
from rescoring.translation.tokens import Tokenizer

SOURCE, TARGET = range(2)


@dataclass(frozen=True)
class StudyRunner:
    """Stages are named after the study. Every system reads text that is split into words already."""

    study: str
    plan: Plan
    stages: Stages
    files: dict[str, PartFiles]
    threads: int | None

    @cached_property
    def _tokenizers(self) -> tuple[Tokenizer, Tokenizer]:
        return self.plan.tokenizers_for(self.files["train"])

    def made(self, name: str, inputs: Sequence[Path], settings: Any, make: Callable[[Path], Any]) -> Path:
        self.figures(name, inputs, settings, make)
        return self.stages.folder / f"{self.study}.{name}"

    def figures(
        self, name: str, inputs: Sequence[Path], settings: Any, make: Callable[[Path], Any]
    ) -> Figures:
        return self.stages.run(f"{self.study}.{name}", inputs, settings, lambda out: make(out) or {})

    def words(self, name: str, paths: Sequence[Path], side: int, lowercase: bool = False) -> Path:
        tokenizer = replace(self._tokenizers[side], lowercase=lowercase)
        return self.made(name, paths, asdict(tokenizer), partial(_tokenise, tokenizer, paths))

    def source(self, part: str) -> Path:
        return self.words(f"{part}.source", [self.files[part].source], SOURCE)

    def targets(self, part: str) -> list[Path]:
        paths = enumerate(self.files[part].targets)
        return [self.words(f"{part}.target{number or ''}", [path], TARGET) for number, path in paths]

    def system(
        self, name: str, dev: Path, files: Mapping[str, Sequence[Path]] | None = None, **changes: Any
    ) -> Path:
        """Tuned on `dev`. `files` are more of `build`'s arguments, or other training files."""
        paths: dict[str, Any] = {
            "train_source": [self.source("train")],
            "train_target": self.targets("train"),
            **(files or {}),
        }
        paths["dev_refs"] = self.targets("dev")
        settings: dict[str, Any] = (
            self.plan.system_settings("phrase") | self.plan.tuning | {"seed": self.plan.seed}
        )
        settings |= {"tokenize": "none", **changes}
        build = partial(rescoring.build, dev_source=dev, threads=self.threads, **paths, **settings)
        return self.made(
            f"{name}.system", [dev, *chain(*paths.values())], settings, lambda out: build(out=out)
        )

    def translated(self, name: str, system: Path, source: Path) -> "Output":
        def translate(out: Path) -> Figures:
            start = time.process_time()
            rescoring.translate(system, source, out, threads=self.threads)
            return {"cpu_seconds": time.process_time() - start}

        figures = self.figures(f"{name}.best", [system, source], None, translate)
        return Output(self.stages.folder / f"{self.study}.{name}.best", figures)

    def compared(
        self, outputs: Mapping[str, "Output"], baselines: Mapping[str, str], ignore_case: bool
    ) -> Figures:
        """Each output's scores on test, and its difference in BLEU from the one that `baselines` names."""
        count = max(len(Strings.read(output.path)) for output in outputs.values())
        references = read_references(self.targets("test"), list(map(str, range(count))))
        conventions, seed = (
            Conventions.from_options(self.plan.options, tokenize="none", ignore_case=ignore_case),
            self.plan.seed,
        )
        bleu, nist = (metric_named(name, conventions) for name in ("bleu", "nist"))
        rows, statistics, each = {}, {}, np.arange(count + 1)
        for name, output in outputs.items():
            texts = Strings.of(islice(chain(Strings.read(output.path), repeat("")), count))
            statistics[name] = bleu.statistics(texts, each, references)
            rows[name] = {
                "bleu": bleu.score(statistics[name].sum(axis=0)),
                "interval": confidence_interval(bleu, statistics[name], seed),
                "nist": nist.score(nist.statistics(texts, each, references).sum(axis=0)),
                **output.figures,
            }
        for name, baseline in baselines.items():
            gain = paired_comparison(bleu, statistics[name], statistics[baseline], seed)
            rows[name] |= {"against": baseline, "gain": gain}
        return rows


@dataclass(frozen=True)
class Output:
    path: Path
    figures: Figures


def _tokenise(tokenizer: Tokenizer, paths: Sequence[Path], out: Path) -> None:
    write_lines(out, chain.from_iterable(map(tokenizer.read, paths)))
