"""Measures a source-aware ensemble on Tanaka: its times, and its BLEU on Moses's lists.

    .venv/bin/python -m scripts.benchmarks.source DATA [KEY=VALUE] [--model DIR]

DATA holds tanaka-ja-en/ and moses-tanaka/, compressed or not. Keys go to `cslm train`. Each time is that of a
whole `cslm` process.
"""

import json
import tempfile
from functools import partial
from pathlib import Path

from cslm.runtime.compute import Compute
from cslm.text.sentences import Text
from scripts.benchmarks.measuring import CSLM, argument_parser, measured, show, tanaka, tanaka_keys, unpacked
from scripts.benchmarks.rescore import floor_of
from scripts.benchmarks.unseen import gain_on_unseen


def main() -> None:
    parser = argument_parser(__doc__, "data")
    parser.add_argument("keys", nargs="*")
    parser.add_argument("--model", type=Path, help="keep the model here, or reuse the one that is")
    options = parser.parse_args()

    files = partial(tanaka_keys, options.data)
    with tempfile.TemporaryDirectory() as scratch:
        model, report = options.model or Path(scratch, "model"), Path(scratch, "report")
        if not model.exists():
            texts = files(
                train_text="train.en", train_source="train.ja", dev_text="dev.en", dev_source="dev.ja"
            )
            show("training", measured([*CSLM, "train", *texts, *options.keys, f"out={model}"]))

        dev, test = (
            unpacked(options.data, f"moses-tanaka/{part}.1000best", Path(scratch)) for part in ("dev", "test")
        )
        words = len(Text.read(tanaka(options.data, "train.en")).vocabulary)
        floor = floor_of(test, words, Compute.choose("cpu"))
        keys = [f"model={model}", f"nbest={test}", *files(source="test.ja"), f"out={scratch}/rescored"]
        whole = measured([*CSLM, "rescore", *keys])
        show("rescoring", {"floors": whole["seconds"] / floor["floor seconds"], **whole, **floor})

        keys = files(dev_refs="dev.en", dev_source="dev.ja", test_refs="test.en", test_source="test.ja")
        keys += [f"model={model}", f"dev.nbest={dev}", f"test.nbest={test}", f"out={scratch}/run"]
        measured([*CSLM, "run", *keys, f"report={report}"])
        figures = json.loads(report.read_bytes())
        for part in ("dev", "test"):
            show(f"{part} BLEU, against the control", figures[part]["significance"]["bleu"])
        show("without references in training", gain_on_unseen(options.data, Path(scratch, "run")))


if __name__ == "__main__":
    main()
