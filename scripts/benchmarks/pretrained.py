"""Measures a pretrained model on ESPnet's LibriSpeech lists: prefix sharing, and each part of a run.

    .venv/bin/python -m scripts.benchmarks.pretrained DATA [--ngram ARPA] [--release DIR] [--only NAME ...]

DATA holds librispeech-espnet-10best.tar.xz. Each run is whole, tuned on dev_clean and tested on test_clean.
The runs with a back-off model need --ngram, and `release` needs a checkout of release 0.1.
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForCausalLM

from cslm.pretrained.causal import CausalModel
from cslm.pretrained.checkpoint import read_checkpoint
from cslm.pretrained.prefixes import Forest, cut_into_trees
from cslm.runtime.compute import Compute
from rescoring.nbest.reading import read_nbest
from rescoring.report.plain import aligned
from scripts.benchmarks.measuring import CSLM, argument_parser, librispeech, measured, release_in, show

_EVERY, _CHECKED = 20, 20  # of the lists, for timing; and of their longest hypotheses, one at a time
_BOTH = "model=[{hf},{ngram}]"
# The whole system and its baseline come first. The runs from `ngram` to `context1` add one part each.
_RUNS = {
    "context2": f"{_BOTH} cascade=true prose=true context=2",
    "release": "model={hf} lowercase=true",
    "ngram": "model={ngram}",
    "cascade": f"{_BOTH} cascade=true prose=false",
    "prose": f"{_BOTH} cascade=true prose=true",
    "context1": f"{_BOTH} cascade=true prose=true context=1",
    "no_cascade": f"{_BOTH} prose=true context=2",
    "plain": "model={hf} prose=false",
}
_HEADER = [
    "run",
    "dev WER",
    "test WER",
    "against the control",
    "seconds",
    "CPU seconds",
    "peak MB",
    "test scored",
    "cost on dev",
]


def main() -> None:
    parser = argument_parser(__doc__, "data")
    parser.add_argument("--only", nargs="+", choices=["sharing", *_RUNS])
    parser.add_argument("--ngram", type=Path)
    parser.add_argument("--release", type=Path)
    parser.add_argument("--model", default="hf:distilbert/distilgpt2")
    options = parser.parse_args()
    possible = [name for name, keys in _RUNS.items() if options.ngram or "{ngram}" not in keys]
    possible = ["sharing", *(name for name in possible if options.release or name != "release")]
    options.only = options.only or possible
    if lacking := set(options.only).difference(possible):
        parser.error(f"{min(lacking)} needs --ngram or --release")
    with tempfile.TemporaryDirectory() as scratch:
        lists = librispeech(options.data, Path(scratch))
        if "sharing" in options.only:
            _sharing(lists / "test_clean", options.model)
        _parts(lists, options)


def _sharing(folder: Path, name: str) -> None:
    nbest, model = read_nbest(folder), CausalModel(read_checkpoint(name), Compute.choose())
    lists = map(slice, nbest.offsets[:-1:_EVERY], nbest.offsets[1::_EVERY])
    sequences = model.sequences(sorted({text.lower() for rows in lists for text in nbest.texts.take(rows)}))
    sequences.sort(key=len)
    model.score(["to warm up"])
    seconds, scores = [], []
    for score in model.transformer.padded_log_probs, model.transformer.log_probs:
        start = time.perf_counter()
        scores.append([log_probs.sum() for log_probs in score(sequences)])
        seconds.append(time.perf_counter() - start)
    ordered = sorted(sequences, key=lambda tokens: tokens[:-1])
    cuts = cut_into_trees(ordered, model.transformer.most_nodes)
    nodes = sum(Forest.of(ordered[cut], [0])[0].width for cut in cuts)
    show("padded batches", {"tokens": sum(map(len, sequences)) - len(sequences), "seconds": seconds[0]})
    show(
        "shared prefixes", {"tokens": nodes, "seconds": seconds[1], "times as fast": seconds[0] / seconds[1]}
    )
    exact = AutoModelForCausalLM.from_pretrained(name.removeprefix("hf:"), dtype="float64").requires_grad_(
        False
    )
    longest = map(torch.tensor, sequences[-_CHECKED:])
    sums = [
        -float(cross_entropy(exact(row[None, :-1]).logits[0], row[1:], reduction="sum")) for row in longest
    ]
    errors = np.abs(np.array(scores)[:, -_CHECKED:] - sums).max(axis=1).tolist()
    show("worst error against float64", dict(zip(("padded batches", "shared prefixes"), errors, strict=True)))


def _run(folder: Path, program: Sequence[str], keys: list[str]) -> list[str | float]:
    """One whole run, as the cells of a row."""
    keys = [*keys, "metric=wer", f"out={folder}/run", f"report={folder}/report"]
    for part in ("dev", "test"):
        keys += [f"{part}.nbest={folder}/{part}_clean", f"{part}.refs={folder}/{part}_clean/ref.text"]
    cost = measured([*program, "run", *keys])
    report = json.loads((folder / "report").read_bytes())
    shutil.rmtree(folder / "run")
    cascade, gain = report.get("cascade", {}), report["test"]["significance"]["wer"]
    return [
        *(report[part]["rescored"]["wer"] for part in ("dev", "test")),
        "{:+.2f}, from {:+.2f} to {:+.2f}".format(gain["difference"], *gain["interval"]),
        *(f"{each:.0f}" for each in cost.values()),
        f"{cascade['scored']['test']:.0%}" if cascade else "all",
        cascade.get("cost", ""),
    ]


def _parts(folder: Path, options: argparse.Namespace) -> None:
    rows: list[list[str | float]] = []
    for name in filter(options.only.__contains__, _RUNS):
        keys = _RUNS[name].format(hf=options.model, ngram=options.ngram).split()
        program = release_in(options.release) if name == "release" else CSLM
        rows.append([name, *_run(folder, program, keys)])
        show(name, dict(zip(_HEADER[1:], rows[-1][1:], strict=True)))
    if rows:
        print("", *aligned(_HEADER, rows), sep="\n")


if __name__ == "__main__":
    main()
