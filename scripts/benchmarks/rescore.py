"""Measures each preset's perplexity, training time, rescoring time, memory and exactness on Tanaka.

    .venv/bin/python -m scripts.benchmarks.rescore DATA [--device cuda] [--presets fast] [--models DIR]
        [--beside CHECKOUT]

DATA holds tanaka-ja-en/{train,dev,test}.en and moses-tanaka/test.1000best, compressed or not. On the CPU the
rescoring time is that of the whole `cslm rescore` process. With --device cuda it is that of the same Python
calls, also in a process of their own, so that Hydra and rich need not be installed. --beside names
a checkout of release 0.1, which rescores with the same models, in turn with this one.
"""

import csv
import json
import platform
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import cslm
from cslm.disk.manifest import CURVES_FILE
from cslm.runtime.compute import Compute
from cslm.runtime.figures import Figures
from cslm.text.ngrams import NGrams
from cslm.text.sentences import Text
from cslm.training.recipe import Recipe
from rescoring.nbest.reading import read_nbest
from scripts.benchmarks.inputs.version_1 import in_version_1
from scripts.benchmarks.measuring import CSLM, argument_parser, measured, release_in, show, tanaka, unpacked
from tests.cslm.twin import Twin

_CHECKED_HYPOTHESES = 200
_RESCORE_WITHOUT_HYDRA = """
import json, sys, time
import cslm, cslm.mixture.store, rescoring.jobs.rescore
nbest, model, device, out, report = (argument.partition("=")[2] for argument in sys.argv[1:])
start = time.perf_counter()
model = cslm.load(model, device=device)
seconds = {"load": time.perf_counter() - start} | rescoring.rescore(nbest, model, out)["seconds"]
with open(report, "w") as file:
    json.dump({"seconds": seconds}, file)
"""


def main() -> None:
    parser = argument_parser(__doc__, "data")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--presets", nargs="+", default=["instant", "fast", "default", "paper"])
    parser.add_argument("--models", type=Path, help="keep the models here, and reuse those that exist")
    parser.add_argument("--repeats", type=int, default=3, help="of rescoring; the median is shown")
    parser.add_argument("--beside", type=Path)
    options = parser.parse_args()
    compute = Compute.choose(options.device)
    programs = {"rescoring": [*CSLM, "rescore"] if compute.on_cpu else ["-c", _RESCORE_WITHOUT_HYDRA]}
    if options.beside:
        programs["release 0.1"] = [*release_in(options.beside), "rescore"]
    train, dev, test = (tanaka(options.data, f"{part}.en") for part in ("train", "dev", "test"))

    with tempfile.TemporaryDirectory() as scratch:
        nbest = unpacked(options.data, "moses-tanaka/test.1000best", Path(scratch))
        floor = floor_of(nbest, len(Text.read(train).vocabulary), compute)
        show("machine", _machine(compute) | floor)
        for preset in options.presets:
            model = (options.models or Path(scratch)) / preset
            if not model.exists():
                show(f"{preset}: training", _training(train, dev, model, preset, options.device))
            show(f"{preset}: perplexity", _perplexities(model, test, options.device))
            models = {"rescoring": model}
            if options.beside:
                models["release 0.1"] = in_version_1(model, Path(scratch))
            runs: dict[str, list[Figures]] = {name: [] for name in programs}
            for _ in range(1 + options.repeats):  # the first run compiles the kernels
                for name, program in programs.items():
                    keys = [f"nbest={nbest}", f"model={models[name]}", f"device={options.device}"]
                    runs[name].append(_rescoring([*program, *keys], Path(scratch, name)))
            for name, (_, *timed) in runs.items():
                median = sorted(timed, key=lambda run: run["seconds"])[len(timed) // 2]
                floors = median["seconds"] / floor["floor seconds"]
                error = _worst_error(Path(scratch, name), model)
                show(f"{preset}: {name}", {"floors": floors, **median, "worst error": error})


def _machine(compute: Compute) -> Figures:
    cpu = torch.cpu.get_capabilities().get("cpu_name") or platform.machine()
    return {
        "device": cpu if compute.on_cpu else torch.cuda.get_device_name(compute.device),
        "cores": compute.threads,
        "fast bf16": compute.has_fast_bfloat16,
        "torch": torch.__version__,
    }


def floor_of(nbest: Path, words: int, compute: Compute) -> Figures:
    """The paper's output-layer products for the list's distinct contexts, at the rate of a large product."""
    paper = Recipe.preset("paper")
    ngrams, _ = NGrams.of_text(Text.of(read_nbest(nbest).texts), paper.order)
    side = 2048 if compute.on_cpu else 8192
    square, times = torch.randn(side, side, device=compute.device), []
    for _ in range(100):  # the best of few would be slow on a shared host, and flatter the rescoring
        start = time.perf_counter()
        (square @ square)[0, 0].item()
        times.append(time.perf_counter() - start)
    flops = 2 * side**3 / min(times)
    work = 2 * paper.hidden * words * len(paper.projections) * len(ngrams.contexts)
    return {"GFLOP/s": flops / 1e9, "floor seconds": work / flops}


def _training(train: Path, dev: Path, model: Path, preset: str, device: str) -> Figures:
    start = time.perf_counter()
    cslm.train(train, dev, model, ensemble=preset, device=device)
    seconds = time.perf_counter() - start
    with (model / CURVES_FILE).open() as file:
        epochs = sum(row["epoch"] != "0" for row in csv.DictReader(file))
    return {"seconds": seconds, "network-epochs": epochs, "seconds each": seconds / epochs}


def _perplexities(model: Path, test: Path, device: str) -> Figures:
    report = cslm.load(model, device=device).perplexity(Text.read(test))
    backoff, mixture = report.members["backoff"].without_unknown, report.mixture.without_unknown
    return {"Kneser-Ney": backoff, "mixture": mixture, "% lower": 100 * (1 - mixture / backoff)}


def _rescoring(command: list[str], out: Path) -> Figures:
    report = out.with_suffix(".json")
    out.unlink(missing_ok=True)
    whole = measured([*command, f"out={out}", f"report={report}"])
    stages = json.loads(report.read_bytes())["seconds"]
    return whole | stages  # which may overlap


def _worst_error(rescored: Path, model: Path) -> float:
    """Against plain float64, on a sample of the hypotheses as they were written."""
    nbest = read_nbest(rescored)
    rows = np.random.default_rng(0).choice(len(nbest), _CHECKED_HYPOTHESES)
    written = nbest.features[rows, nbest.names["CSLM0"].start]
    return float(np.abs(written - Twin(model).score(list(nbest.texts.take(rows)))).max())


if __name__ == "__main__":
    main()
