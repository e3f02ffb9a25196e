"""Measures one request on one thread, and the time from a new process to its first score.

    .venv/bin/python -m scripts.benchmarks.requests DATA MODEL... [--beside CHECKOUT]

DATA holds moses-tanaka/test.1000best, whose lists are cut to ten. A MODEL is a folder or an ARPA file.
--beside names a checkout of release 0.1, which is measured in turn with this one.
An ARPA file is also scored by kenlm, where that is installed.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path

from cslm.runtime.figures import Figures
from rescoring.nbest.reading import read_nbest
from scripts.benchmarks.inputs.version_1 import in_version_1
from scripts.benchmarks.measuring import argument_parser, find, show

_HYPOTHESES, _REPEATS = 10, 3
# It uses only names that every release has.
_PROGRAM = """
import json, sys, time
start = time.perf_counter()
import cslm
model = cslm.load(sys.argv[1], device="cpu", threads=1)
model.score(["where is the station ?"])
figures = {"first score s": time.perf_counter() - start}
import numpy, rescoring
calls = {
    "rerank_strings": lambda texts, scores: rescoring.rerank_strings(texts, model, scores=scores),
    "score": lambda texts, scores: model.score(texts),
}
for name, call in calls.items():
    times = []
    for texts, scores in json.load(open(sys.argv[2])):
        start = time.perf_counter()
        call(texts, scores)
        times.append(1000 * (time.perf_counter() - start))
    figures[f"{name} ms"], figures[f"{name} 99th percentile"] = numpy.percentile(times, [50, 99]).tolist()
print(json.dumps(figures))
"""


def main() -> None:
    parser = argument_parser(__doc__, "data")
    parser.add_argument("models", nargs="+", type=Path)
    parser.add_argument("--beside", type=Path)
    options = parser.parse_args()
    nbest = read_nbest(find(options.data, "moses-tanaka/test.1000best"))
    rows = [slice(start, min(end, start + _HYPOTHESES)) for start, end in pairwise(nbest.offsets)]
    with tempfile.TemporaryDirectory() as scratch:
        lists = Path(scratch, "lists.json")
        lists.write_text(json.dumps([(list(nbest.texts.take(at)), nbest.totals[at].tolist()) for at in rows]))
        for model in options.models:
            releases = {"this release": (Path(__file__).parents[2], model)}
            if options.beside:
                releases["release 0.1"] = options.beside, in_version_1(model, Path(scratch))
            for name, (checkout, stored) in releases.items():
                _, *runs = (_measured(checkout, stored, lists) for _ in range(1 + _REPEATS))
                medians = {key: statistics.median(run[key] for run in runs) for key in runs[0]}
                show(f"{model.name}: {name}", medians)
            if model.is_file() and find_spec("kenlm"):
                show(f"{model.name}: kenlm", _kenlm(model, [list(nbest.texts.take(at)) for at in rows]))


def _kenlm(arpa: Path, requests: list[list[str]]) -> Figures:
    import kenlm

    model, times = kenlm.Model(str(arpa)), []
    for texts in requests:
        start = time.perf_counter()
        for text in texts:
            model.score(text)
        times.append(1000 * (time.perf_counter() - start))
    return {"score ms": statistics.median(times)}


def _measured(checkout: Path, model: Path, lists: Path) -> Figures:
    environment = os.environ | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, "-P", "-c", _PROGRAM, str(model), str(lists)]
    return json.loads(subprocess.run(command, env=environment, capture_output=True, check=True).stdout)


if __name__ == "__main__":
    main()
