"""Times training and scoring on a GPU, checks the scores against the CPU's, and profiles both.

    python -m scripts.benchmarks.gpu OUT [--only training scoring ...] [--data DATA] [--device cuda]

The targets, on an H100: `default` trains on the Tanaka corpus in 15 s, and scores 500,000 parsed hypotheses
in 0.05 s. If DATA lacks the corpus and the lists, text of the same sizes is made up.

Each figure is added to OUT/figures.jsonl as soon as it is known, with the name of the device that gave it. A
part that fails does not stop the others. Neither Hydra, orjson, kenlm, sacremoses nor xopen is needed.
"""

import json
import statistics
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.profiler import profile

import cslm
import rescoring
from cslm.errors import InputError
from cslm.runtime.compute import Compute
from cslm.runtime.decisions import recorded_decisions
from cslm.runtime.figures import Figures
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from rescoring.nbest.reading import read_nbest
from scripts.benchmarks.inputs.gpt2 import write_random_gpt2
from scripts.benchmarks.inputs.tanaka import has_corpus, input_file
from scripts.benchmarks.measuring import argument_parser, show

_TRAINING_TARGET, _SCORING_TARGET = 15.0, 0.05  # seconds on an H100
_CHECKED_ON_CPU = 2000  # hypotheses; a pretrained model takes a twentieth of them
_PRETRAINED_HYPOTHESES = 50_000
_PROFILED_SHARE = 0.1  # of the text, for one epoch: a profile of all the training takes minutes to sum up
_PROFILE_ROWS = 40


def main(arguments: list[str] | None = None) -> int:
    """Returns the exit status, which is 1 if any part failed."""
    parser = argument_parser(__doc__, "out")
    parser.add_argument("--only", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[3] / "shared" / "data")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--work", type=Path, help="keeps the inputs and the model, for a later run")
    parser.add_argument("--share", type=float, default=1.0, help="shrinks the work, to try this script")
    parser.add_argument("--repeats", type=int, default=5, help="after one to warm up; the median is shown")
    options = parser.parse_args(arguments)
    compute = Compute.choose(options.device, options.threads)
    with tempfile.TemporaryDirectory() as scratch:
        work = options.work or Path(scratch)
        for folder in options.out, work:
            folder.mkdir(parents=True, exist_ok=True)
        benchmark = Benchmark(compute, options.out, work, options.data, options.share, options.repeats)
        for part in options.only:
            benchmark.attempt(part, partial(PARTS[part], benchmark))
    return int(benchmark.has_failed)


@dataclass
class Benchmark:
    """What the parts share: the device, the inputs, the clock and the file of figures."""

    compute: Compute
    out: Path
    work: Path
    data: Path
    share: float
    repeats: int
    has_failed: bool = False

    @property
    def placement(self) -> dict[str, Any]:
        return {"device": self.compute.device_name, "threads": self.compute.threads}

    def input(self, name: str) -> Path:
        return input_file(name, self.data, self.work, self.share)

    def train(self, text: Path, out: str, **options: Any) -> Any:
        if self.share < 1:
            options = {"ensemble_epochs": 1, "ensemble_projections": [8, 12], "ensemble_hidden": 16} | options
        return cslm.train(text, self.input("dev"), self.work / out, **self.placement | options)

    @cached_property
    def model(self) -> Path:
        """If training has left none, one epoch on the CPU gives a model that takes as long to score with."""
        if not (self.work / "model" / "model.json").exists():
            self.train(self.input("train"), "model", device="cpu", ensemble_epochs=1)
        return self.work / "model"

    def load(self, path: Path, **options: Any) -> Any:
        return cslm.load(path, **self.placement | options)

    @cached_property
    def hypotheses(self) -> Any:
        return read_nbest(self.input("nbest")).texts

    def distinct_text(self) -> Text:
        return Text.of(self.hypotheses.distinct()[0])

    def seconds(self, work: Callable[[], object]) -> float:
        start = time.perf_counter()
        work()
        if not self.compute.on_cpu:
            torch.cuda.synchronize(self.compute.device)
        return time.perf_counter() - start

    def median_seconds(self, work: Callable[[], object], most_repeats: int = sys.maxsize) -> Figures:
        first, *later = (self.seconds(work) for _ in range(1 + min(self.repeats, most_repeats)))
        return {"seconds": statistics.median(later or [first]), "first seconds": first}

    def target(self, seconds: float) -> Figures:
        """It is shown only beside a figure that it applies to."""
        return {"H100 target": seconds} if self.share == 1 and not self.compute.on_cpu else {}

    def record(self, title: str, figures: Figures) -> None:
        device = "CPU" if self.compute.on_cpu else torch.cuda.get_device_name(self.compute.device)
        setting = {"device": device, "threads": self.compute.threads, "torch": torch.__version__}
        setting |= {"data": "Tanaka" if has_corpus(self.data) else "made up", "share": self.share}
        with (self.out / "figures.jsonl").open("a", encoding="utf-8") as file:
            print(json.dumps({"title": title} | figures | setting), file=file)
        show(f"{title} [{device}]", figures)

    def attempt(self, title: str, work: Callable[[], None]) -> None:
        """If `work` fails, its error is recorded in the place of its figures."""
        try:
            work()
        except Exception as error:
            traceback.print_exc()
            self.record(title, {"failed": f"{type(error).__name__}: {error}".partition("\n")[0]})
            self.has_failed = True


def _training(benchmark: Benchmark) -> None:
    """The whole call, with the back-off model, mixing and saving. The first also imports and compiles."""
    text, dev = benchmark.input("train"), benchmark.input("dev").read_text("utf-8").splitlines()
    for title, out in ("training, first", "model"), ("training", "model again"):
        with recorded_decisions() as decisions:
            start = time.perf_counter()
            model = benchmark.train(text, out)
            figures = {"seconds": time.perf_counter() - start} | benchmark.target(_TRAINING_TARGET)
        figures["dev perplexity"] = model.perplexity(dev).mixture.without_unknown
        # A CUDA graph that could not be recorded, or a stack that did not fit, would explain a miss.
        benchmark.record(title, figures | {"decisions": decisions})


def _scoring(benchmark: Benchmark) -> None:
    """From the distinct hypotheses' tokens on the host to their scores there; and from the parsed list."""
    text, on_cpu = benchmark.distinct_text(), benchmark.load(benchmark.model, device="cpu")
    ngrams, _ = NGrams.of_text(text.encoded(on_cpu.mixture.vocabulary), on_cpu.mixture.order)
    sizes = {"hypotheses": len(benchmark.hypotheses), "distinct": len(text), "contexts": len(ngrams.contexts)}
    splitting = benchmark.median_seconds(benchmark.distinct_text)
    benchmark.record("finding and splitting", splitting | sizes)

    lines = list(text)
    checked = np.random.default_rng(0).permutation(len(text))[:_CHECKED_ON_CPU]
    expected = on_cpu.score_text(Text.of(lines[row] for row in checked)).log_probs[0]

    def measure(title: str, **options: Any) -> None:
        model = benchmark.load(benchmark.model, **options)
        figures = benchmark.median_seconds(partial(model.score_text, text))
        figures["with splitting"] = figures["seconds"] + splitting["seconds"]
        errors = np.abs(model.score_text(text).log_probs[0, checked] - expected)
        figures |= {"mean error": errors.mean().item(), "worst error": errors.max().item()}
        benchmark.record(title, figures | benchmark.target(_SCORING_TARGET))

    measure("scoring")
    # With fused=true, a kernel that does not work here is a failure, where the default would pass it over.
    kernels = (False, True) if _should_run_kernel(benchmark.compute) else (False,)
    for precision, fused in () if benchmark.compute.on_cpu else product(("float32", "bf16"), kernels):
        title = f"scoring, {precision}, {'fused' if fused else 'plain'}"
        benchmark.attempt(title, partial(measure, title, precision=precision, fused=fused))


def _should_run_kernel(compute: Compute) -> bool:
    try:
        Compute.choose(compute.device_name, fused=True)
    except InputError as error:
        print(f"The fused kernel is left out: {error}", flush=True)
        return False
    return True


def _rescoring(benchmark: Benchmark) -> None:
    """From file to file. The stages overlap, so their seconds may add up to more than the whole."""
    model, nbest = benchmark.load(benchmark.model), benchmark.input("nbest")
    stages: Figures = {}

    def rescore() -> None:
        stages.update(rescoring.rescore(nbest, model, benchmark.work / "out", **benchmark.placement).seconds)

    benchmark.record("rescoring a file", benchmark.median_seconds(rescore, 1) | stages)


def _pretrained(benchmark: Benchmark) -> None:
    """A model as large as distilgpt2. Tokenising overlaps scoring, and is also timed alone."""
    folder = write_random_gpt2(benchmark.input("train"), benchmark.work / "gpt2", benchmark.share)
    lines = list(benchmark.distinct_text())[:_PRETRAINED_HYPOTHESES]
    checked = slice(0, None, max(1, 20 * len(lines) // _CHECKED_ON_CPU))
    model, scores = benchmark.load(folder), np.empty(len(lines))
    figures = benchmark.median_seconds(lambda: np.copyto(scores, model.score(lines)), 1)
    figures |= {"hypotheses": len(lines), "tokenising": benchmark.seconds(partial(model.sequences, lines))}
    errors = np.abs(scores[checked] - benchmark.load(folder, device="cpu").score(lines[checked]))
    benchmark.record("pretrained", figures | {"worst error": errors.max().item()})


def _scoring_profile(benchmark: Benchmark) -> None:
    score = partial(benchmark.load(benchmark.model).score_text, benchmark.distinct_text())
    score()
    _profiled(benchmark, "scoring", score).export_chrome_trace(str(benchmark.out / "scoring-trace.json.gz"))


def _training_profile(benchmark: Benchmark) -> None:
    lines = benchmark.input("train").read_text("utf-8").splitlines(keepends=True)
    (text := benchmark.work / "short").write_text(
        "".join(lines[: round(_PROFILED_SHARE * len(lines))]), "utf-8"
    )
    _profiled(benchmark, "training", partial(benchmark.train, text, "profiled", ensemble_epochs=1))


def _profiled(benchmark: Benchmark, name: str, work: Callable[[], object]) -> profile:
    """Write the operations that take the longest, on the device and on the host, to OUT/NAME-profile.txt."""
    with profile(
        experimental_config=torch.profiler._ExperimentalConfig(profile_all_threads=True)
    ) as profiler:
        seconds = benchmark.seconds(work)
    operations = profiler.key_averages()
    keys = ["self_device_time_total"] * (not benchmark.compute.on_cpu) + ["self_cpu_time_total"]
    tables = [operations.table(key, _PROFILE_ROWS, max_name_column_width=90) for key in keys]
    path = benchmark.out / f"{name}-profile.txt"
    path.write_text("\n".join(tables) or "torch ran no operation, as in scoring on the CPU.\n", "utf-8")
    benchmark.record(f"{name} profile", {"seconds while profiled": seconds, "file": path.name})
    return profiler


PARTS: dict[str, Callable[[Benchmark], None]] = {
    "training": _training,
    "scoring": _scoring,
    "scoring-profile": _scoring_profile,
    "rescoring": _rescoring,
    "training-profile": _training_profile,
    "pretrained": _pretrained,
}

if __name__ == "__main__":
    try:
        sys.exit(main())
    except InputError as error:
        sys.exit(str(error))
