"""Trains the preset `large` on a long text, and rescores ESPnet's LibriSpeech lists with it.

    .venv/bin/python -m scripts.benchmarks.large DATA TEXT MODEL [--only train run rescore] [--peer hf:NAME]

DATA holds librispeech-espnet-10best.tar.xz. TEXT is English in LibriSpeech's style: upper case, no marks.
MODEL is the folder to write, or without `train` to read. `rescore` times it on test_clean beside the peer.
"""

import json
import tempfile
from pathlib import Path

from scripts.benchmarks.measuring import CSLM, argument_parser, librispeech, measured, show

# The peak so far is kept when progress is first reported after a step.
_TRAIN = """
import json, pathlib, resource, sys, cslm
text, dev, out, report = sys.argv[1:]
peaks = {}
def progress(network, done, status):
    if done:
        peaks.setdefault(network, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6)
figures = cslm.train(text, dev, out, ensemble="large", progress=progress).figures
pathlib.Path(report).write_text(json.dumps({**figures, "first steps": max(peaks.values())}))
"""


def main() -> None:
    parser = argument_parser(__doc__, "data", "text", "model")
    parser.add_argument("--only", nargs="+", default=["train", "run", "rescore"])
    parser.add_argument("--peer", default="hf:distilbert/distilgpt2")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lists = librispeech(options.data, Path(scratch))
        if "train" in options.only:
            _train(options.text, lists, options.model)
        if "run" in options.only:
            _run(lists, options.model)
        if "rescore" in options.only:
            rescore = [*CSLM, "rescore", f"nbest={lists}/test_clean", f"out={scratch}/rescored.jsonl"]
            for model in options.model, options.peer:
                show(f"rescore with {Path(model).name}", measured([*rescore, f"model={model}"]))


def _train(text: Path, lists: Path, model: Path) -> None:
    report = lists / "train.json"
    used = measured(["-c", _TRAIN, *map(str, (text, lists / "dev_clean/ref.text", model, report))])
    figures = json.loads(report.read_bytes())
    show("train", used | {"peak MB in the first steps": figures["first steps"]})
    models = figures["members"] | {"mixture": figures["mixture"]}
    show("dev_clean perplexity", {name: each["without_unknown"] for name, each in models.items()})


def _run(lists: Path, model: Path) -> None:
    keys = [f"model={model}", f"out={lists}/run", f"report={lists}/run.json"]
    for part in ("dev", "test"):
        keys += [f"{part}.nbest={lists}/{part}_clean", f"{part}.refs={lists}/{part}_clean/ref.text"]
    show("run", measured([*CSLM, "run", *keys]))
    report = json.loads((lists / "run.json").read_bytes())
    for part in ("dev", "test"):
        show(f"{part} WER, against the control", report[part]["significance"]["wer"])


if __name__ == "__main__":
    main()
