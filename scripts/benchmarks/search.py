"""Measures the `fast` mixture in the search against rescoring with it, on Tanaka.

    .venv/bin/python -m scripts.benchmarks.search DATA [--system DIR] [--model DIR]

DATA holds tanaka-ja-en/, compressed or not. Each time is that of whole `cslm` processes.
"""

import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import cslm
import rescoring
from rescoring.nbest.reading import read_nbest
from rescoring.tuning.weight_files import read_weights
from scripts.benchmarks.measuring import CSLM, argument_parser, measured, show, tanaka


def main() -> None:
    parser = argument_parser(__doc__, "data")
    for name in ("--system", "--model"):
        parser.add_argument(name, type=Path, help="keep it here, or reuse the one that is")
    options = parser.parse_args()

    part = partial(tanaka, options.data)
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        system, model, best = (
            options.system or scratch / "system",
            options.model or scratch / "model",
            scratch / "best",
        )
        if not system.exists():
            rescoring.build(
                part("train.ja"), part("train.en"), part("dev.ja"), part("dev.en"), system, tokenize="none"
            )
        if not model.exists():
            cslm.train(part("train.en"), part("dev.en"), model, ensemble="fast")

        def translate(name: str, *keys: str) -> list[str]:
            return [*CSLM, "translate", f"system={system}", f"source={part(name)}", *keys]

        def measure(title: str, *commands: list[str]) -> None:
            times = list(map(measured, commands))
            sums = {key: sum(each[key] for each in times) for key in ("seconds", "CPU seconds")}
            show(title, sums | {"BLEU": rescoring.evaluate(best, part("test.en"))["bleu"]})

        in_search, weights = (f"model={model}", f"out={best}"), scratch / "run/weights.json"
        lists = "hypotheses=1000", "distinct=true", f"out={scratch}/list"
        measured(translate("dev.ja", *in_search, "stack=1"))
        measure("back-off model", translate("test.ja", f"out={best}"))
        measure("search, LM0's weight", translate("test.ja", *in_search))

        measured(translate("dev.ja", *lists))
        rescoring.rescore(scratch / "list", cslm.load(model), scratch / "rescored")
        rescoring.tune(scratch / "rescored", part("dev.en"), weights)
        measure("search, rescoring's weights", translate("test.ja", *in_search, f"weights={weights}"))
        measure(
            "rescoring",
            translate("test.ja", *lists),
            [*CSLM, "rescore", f"nbest={scratch}/list", f"model={model}", f"out={scratch}/rescored"],
            [*CSLM, "rerank", f"nbest={scratch}/rescored", f"weights={weights}", f"out={best}"],
        )

        rescoring.translate(
            system, part("test.ja"), best, model=model, weights=weights, hypotheses=10, stack=20
        )
        searched = read_nbest(best)
        rescored = searched.with_features({"CSLM0": cslm.load(model).score(searched.texts)})
        errors = np.abs(read_weights(weights).scores(rescored) - searched.totals)
        show("search against rescoring", {"hypotheses": len(errors), "worst difference": float(errors.max())})


if __name__ == "__main__":
    main()
