"""Measures a pretrained model on ESPnet's LibriSpeech lists: prefix sharing, and a whole run.

    .venv/bin/python -m scripts.benchmarks.pretrained DATA [--only sharing run] [--model hf:NAME]

DATA holds librispeech-espnet-10best.tar.xz.
"""

import json
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from transformers import AutoModelForCausalLM

from cslm.pretrained.checkpoint import read_checkpoint
from cslm.pretrained.model import CausalModel
from cslm.pretrained.prefixes import Forest, cut_into_trees
from cslm.runtime.compute import Compute
from rescoring.nbest.reading import read_nbest
from scripts.benchmarks.measuring import CSLM, argument_parser, librispeech, measured, show

_EVERY, _CHECKED = 20, 20  # of the lists, for timing; and of their longest hypotheses, one at a time


def main() -> None:
    parser = argument_parser(__doc__, "data")
    parser.add_argument("--only", nargs="+", default=["sharing", "run"])
    parser.add_argument("--model", default="hf:distilbert/distilgpt2")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lists = librispeech(options.data, Path(scratch))
        if "sharing" in options.only:
            _sharing(lists / "test_clean", options.model)
        if "run" in options.only:
            _run(lists, options.model)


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


def _run(folder: Path, name: str) -> None:
    keys = [f"model={name}", "lowercase=true", "metric=wer", f"out={folder}/run", f"report={folder}/report"]
    for part in ("dev", "test"):
        keys += [f"{part}.nbest={folder}/{part}_clean", f"{part}.refs={folder}/{part}_clean/ref.text"]
    show("run", measured([*CSLM, "run", *keys]))
    report = json.loads((folder / "report").read_bytes())
    for part in ("dev", "test"):
        figures = report[part]
        rows = {system: figures[system]["wer"] for system in ("first_pass", "oracle")}
        show(f"{part} WER, against the control", rows | figures["significance"]["wer"])


if __name__ == "__main__":
    main()
