"""Measures the decoder against Moses with Moses's own model, and whole builds on Tanaka and on Fisher.

    .venv/bin/python -m scripts.benchmarks.translation DATA [KEY=VALUE] [--only decoder builds fisher]
        [--seeds 0 1 2] [--beside CHECKOUT]

DATA holds tanaka-ja-en/, moses-tanaka/ and fisher-es-en/, compressed or not. Each time is that of a whole
`cslm` process, with its kernels already compiled. Keys go to `cslm build`. --beside names a checkout of
release 0.1, whose decoder is measured in turn with this one.
"""

import json
import shutil
import statistics
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

import cslm
import rescoring
from cslm.runtime.figures import Figures
from rescoring.nbest.lists import NBest
from rescoring.nbest.reading import read_nbest
from scripts.benchmarks.measuring import (
    CSLM,
    argument_parser,
    find,
    measured,
    release_in,
    show,
    tanaka,
    tanaka_keys,
)

_PRINTED_ERROR = 1e-3  # Moses prints six digits
_REPEATS = 3


class _Corpus(NamedTuple):
    keys: list[str]  # of `cslm build`
    source: Path  # of the test set
    references: list[Path]


def main() -> None:
    parser = argument_parser(__doc__, "data")
    parser.add_argument("keys", nargs="*")
    parser.add_argument("--only", nargs="+", default=["decoder", "builds", "fisher"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--beside", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "decoder" in options.only:
            _decoder(options.data, Path(scratch), options.beside)
        for name, corpus in {"builds": _tanaka, "fisher": _fisher}.items():
            if name in options.only:
                keys = ([*options.keys, f"seed={seed}"] for seed in options.seeds)
                bleus = [_build(corpus(options.data), Path(scratch), each) for each in keys]
                show(name, {"mean test BLEU": float(np.mean(bleus))})


def _decoder(data: Path, scratch: Path, release: Path | None) -> None:
    for name in ("moses.ini", "phrase-table", "reordering-table"):
        shutil.copy(find(data, f"moses-tanaka/{name}"), scratch)
    cslm.estimate(tanaka(data, "train.en"), scratch / "lm4.arpa")
    source, out = tanaka(data, "test.ja"), scratch / "out"
    translate = ["translate", f"system={scratch}/moses.ini", f"source={source}"]
    measured([*CSLM, *translate, f"out={out}", "stack=1", "hypotheses=2"])
    if release:
        _beside(release, translate, scratch)
    for keys in ("threads=1", "threads=2", "threads=1 hypotheses=1000"):
        show(keys, measured([*CSLM, *translate, f"out={out}", *keys.split()]))
    show("against Moses", _compared(read_nbest(out), read_nbest(find(data, "moses-tanaka/test.1000best"))))


def _beside(release: Path, translate: list[str], scratch: Path) -> None:
    programs = {"this": CSLM, "release": release_in(release)}
    commands = [
        [*program, *translate, f"out={scratch / name}", "threads=1"] for name, program in programs.items()
    ]
    measured([*commands[1], "stack=1"])
    runs = [[measured(command)["CPU seconds"] for command in commands] for _ in range(_REPEATS)]
    ours, theirs = map(statistics.median, zip(*runs, strict=True))
    is_same = (scratch / "this").read_bytes() == (scratch / "release").read_bytes()
    show(
        "beside the release",
        {"CPU s": ours, "its": theirs, "speed-up": theirs / ours, "same output": is_same},
    )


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


def _tanaka(data: Path) -> _Corpus:
    keys = tanaka_keys(
        data, train_source="train.ja", train_target="train.en", dev_source="dev.ja", dev_refs="dev.en"
    )
    return _Corpus([*keys, "tokenize=none"], tanaka(data, "test.ja"), [tanaka(data, "test.en")])


def _fisher(data: Path) -> _Corpus:
    def file(name: str) -> Path:
        return find(data, f"fisher-es-en/{name}")

    dev, test = ([file(f"{part}.en.{number}") for number in range(4)] for part in ("dev", "test"))
    keys = [f"train.source={file('train.es')}", f"train.target={file('train.en')}"]
    keys += [f"dev.source={file('dev.1best.es')}", f"dev.refs=[{','.join(map(str, dev))}]"]
    return _Corpus(keys, file("test.1best.es"), test)


def _build(corpus: _Corpus, scratch: Path, settings: list[str]) -> float:
    outputs = f"out={scratch}/system", f"report={scratch}/report"
    whole = measured([*CSLM, "build", *corpus.keys, *settings, *outputs])
    report = json.loads((scratch / "report").read_bytes())
    rescoring.translate(scratch / "system", corpus.source, scratch / "best")
    bleu = rescoring.evaluate(scratch / "best", corpus.references)["bleu"]
    scores = {"rounds": len(report["dev"]["rounds"]), "dev BLEU": report["dev"]["tuned"], "test BLEU": bleu}
    scores["distortion limit"] = report["distortion_limit"]
    show(" ".join(settings), whole | report["seconds"] | scores)
    return bleu


if __name__ == "__main__":
    main()
