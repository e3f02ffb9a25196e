"""Measures loading and scoring with a large back-off model, beside kenlm, as whole processes.

    .venv/bin/python -m scripts.benchmarks.tables ARPA TEXT [--threads N] [--bits 8 16]

TEXT has the sentences to score, and should not be the model's training text. Each line gives the whole
process's figures, then the seconds and CPU seconds of its steps: importing, loading, the first sentence
(which checks a mapped table) and all of TEXT. A mapped table's pages count as memory, but are shared.
"""

import json
import tempfile
from pathlib import Path

import cslm
from cslm.runtime.figures import Figures
from scripts.benchmarks.measuring import CSLM, argument_parser, measured, show

_STEPS = """
import json, math, sys, time
tool, path, text, threads, report = sys.argv[1:]
figures, sentences = {}, open(text, encoding="utf-8").read().splitlines()

def timed(name, work):
    start, cpu = time.perf_counter(), time.process_time()
    result = work()
    figures[name] = f"{time.perf_counter() - start:.2f} / {time.process_time() - cpu:.2f}"
    return result

if tool == "kenlm":
    import kenlm
    config = kenlm.Config()
    config.show_progress, config.arpa_complain = False, kenlm.ARPALoadComplain.NONE
    model = timed("load", lambda: kenlm.Model(path, config))
    score = lambda lines: math.log(10) * sum(map(model.score, lines))
else:
    load = timed("import", lambda: __import__("cslm").load)
    model = timed("load", lambda: load(path, threads=int(threads) or None, unknown_mass="whole"))
    score = lambda lines: float(model.score(lines).sum())
timed("first", lambda: score(sentences[:1]))
figures["total score"] = f"{timed('text', lambda: score(sentences)):.0f}"
open(report, "w").write(json.dumps(figures))
"""


def main() -> None:
    parser = argument_parser(__doc__, "arpa", "text")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--bits", type=int, nargs="*", default=[])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)

        def steps(tool: str, model: Path) -> Figures:
            arguments = tool, model, options.text, options.threads, scratch / "steps.json"
            whole = measured(["-c", _STEPS, *map(str, arguments)])
            return whole | json.loads((scratch / "steps.json").read_text())

        _compile_kernels(options.text, scratch, options.bits)
        show("kenlm", steps("kenlm", options.arpa))
        show("ARPA file", steps("cslm", options.arpa))
        for bits in [None, *options.bits]:
            folder = scratch / "model"
            keys = [f"model={options.arpa}", "weights=[1]", "copy=true", f"bits={bits or 'null'}"]
            writing = measured([*CSLM, "mix", *keys, f"out={folder}"])
            size = sum(path.stat().st_size for path in folder.iterdir())
            show(f"writing a folder, {bits or 32} bits", writing | {"MB on disk": size / 1e6})
            show("  using it", steps("cslm", folder))


def _compile_kernels(text: Path, scratch: Path, all_bits: list[int]) -> None:
    sentences = text.read_text("utf-8").splitlines()[:1000]
    cslm.estimate(sentences, arpa := scratch / "small.arpa")
    for bits in [None, *all_bits]:
        cslm.mix(model=arpa, weights=[1], copy=True, bits=bits, out=scratch / "small")
        cslm.load(scratch / "small").score(sentences)


if __name__ == "__main__":
    main()
