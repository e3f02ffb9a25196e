"""Measures the decoder against Moses with Moses's own model, and whole builds on Tanaka.

    .venv/bin/python -m scripts.benchmarks.translation DATA [KEY=VALUE] [--only decoder builds]
        [--seeds 0 1 2]

DATA holds tanaka-ja-en/ and moses-tanaka/, compressed or not. Each time is that of a whole `cslm` process,
with its kernels already compiled. Keys go to `cslm build`.
"""

import json
import shutil
import tempfile
from pathlib import Path

import numpy as np

import cslm
import rescoring
from cslm.runtime.figures import Figures
from rescoring.nbest.lists import NBest
from rescoring.nbest.reading import read_nbest
from scripts.benchmarks.measuring import CSLM, argument_parser, find, measured, show, tanaka, tanaka_keys

_PRINTED_ERROR = 1e-3  # Moses prints six digits


def main() -> None:
    parser = argument_parser(__doc__, "data")
    parser.add_argument("keys", nargs="*")
    parser.add_argument("--only", nargs="+", default=["decoder", "builds"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "decoder" in options.only:
            _decoder(options.data, Path(scratch))
        if "builds" in options.only:
            bleus = [
                _build(options.data, Path(scratch), [*options.keys, f"seed={seed}"]) for seed in options.seeds
            ]
            show("builds", {"mean test BLEU": float(np.mean(bleus))})


def _decoder(data: Path, scratch: Path) -> None:
    for name in ("moses.ini", "phrase-table", "reordering-table"):
        shutil.copy(find(data, f"moses-tanaka/{name}"), scratch)
    cslm.estimate(tanaka(data, "train.en"), scratch / "lm4.arpa")
    source, out = tanaka(data, "test.ja"), scratch / "out"
    translate = [*CSLM, "translate", f"system={scratch}/moses.ini", f"source={source}", f"out={out}"]
    measured([*translate, "stack=1", "hypotheses=2"])
    for keys in ("threads=1", "threads=2", "threads=1 hypotheses=1000"):
        show(keys, measured([*translate, *keys.split()]))
    show("against Moses", _compared(read_nbest(out), read_nbest(find(data, "moses-tanaka/test.1000best"))))


def _compared(ours: NBest, theirs: NBest) -> Figures:
    best, their_best = ours.offsets[:-1], theirs.offsets[:-1]
    gaps = ours.totals[best] - theirs.totals[their_best]
    errors = np.abs(ours.features[best, :-1] - theirs.features[their_best]).max(axis=1)
    return {
        "mean best score": f"{ours.totals[best].mean():.5f}",
        "Moses's": f"{theirs.totals[their_best].mean():.5f}",
        "better": int((gaps > _PRINTED_ERROR).sum()),
        "worse": int((gaps < -_PRINTED_ERROR).sum()),
        "with the same features": int((errors < _PRINTED_ERROR).sum()),
    }


def _build(data: Path, scratch: Path, settings: list[str]) -> float:
    files = tanaka_keys(
        data, train_source="train.ja", train_target="train.en", dev_source="dev.ja", dev_refs="dev.en"
    )
    files.append(f"out={scratch}/system")
    whole = measured([*CSLM, "build", *files, "tokenize=none", *settings, f"report={scratch}/report"])
    report = json.loads((scratch / "report").read_bytes())
    rescoring.translate(scratch / "system", tanaka(data, "test.ja"), scratch / "best")
    bleu = rescoring.evaluate(scratch / "best", tanaka(data, "test.en"))["bleu"]
    scores = {"rounds": len(report["dev"]["rounds"]), "dev BLEU": report["dev"]["tuned"], "test BLEU": bleu}
    show(" ".join(settings), whole | report["seconds"] | scores)
    return bleu


if __name__ == "__main__":
    main()
