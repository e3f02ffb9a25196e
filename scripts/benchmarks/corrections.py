"""Measures what learnt corrections gain on ATIS, and on corpora with few training lists.

    .venv/bin/python -m scripts.benchmarks.corrections DATA HYPORADISE [--only atis wsj] [--threads 2]

DATA holds LibriSpeech's archive, moses-tanaka/ and tanaka-ja-en/. HYPORADISE holds train_atis.json,
test_atis.json and test_wsj_score.json. Each corpus is one whole `cslm run` process, with train.nbest and no
other key. "without" is the run's row without corrections, which is what corrections=false gives.
ATIS's "unseen" figure leaves out the test sentences whose references occur in training.
"""

import json
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import rescoring
from cslm.disk.outputs import write_lines
from cslm.text.files import read_sentences
from rescoring.metrics.references import read_references
from rescoring.nbest.reading import read_nbest
from rescoring.nbest.writing import write_nbest
from scripts.benchmarks.measuring import CSLM, argument_parser, find, librispeech, measured, show, tanaka


class Places(NamedTuple):
    data: Path
    hyporadise: Path
    scratch: Path


def atis(places: Places) -> list[str]:
    return [f"{part}.nbest={places.hyporadise / f'{part}_atis.json'}" for part in ("train", "test")]


def cut(name: str, train: slice, test: slice, places: Places) -> list[str]:
    """Two parts of one of HyPoradise's files."""
    entries, keys = json.loads((places.hyporadise / name).read_text()), []
    for part, rows in {"train": train, "test": test}.items():
        (path := places.scratch / f"{part}.json").write_text(json.dumps(entries[rows]))
        keys.append(f"{part}.nbest={path}")
    return keys


def dev_clean(speakers: int, places: Places) -> list[str]:
    """So many of the 40 speakers of LibriSpeech's dev_clean train, and the others test."""
    folder, keys = librispeech(places.data, places.scratch) / "dev_clean", []
    nbest = read_nbest(folder)
    references = read_references(folder / "ref.text", nbest.ids, has_ids=True)
    _, numbers = np.unique([name.partition("-")[0] for name in nbest.ids], return_inverse=True)
    for part, is_own in {"train": numbers < speakers, "test": numbers >= speakers}.items():
        lists, refs = places.scratch / f"{part}.jsonl", places.scratch / f"{part}.txt"
        with lists.open("wb") as file:
            write_nbest(nbest.of_sentences(np.flatnonzero(is_own)), file, "jsonl")
        write_lines(refs, map(" ".join, compress(zip(nbest.ids, references.texts, strict=True), is_own)))
        keys += [f"{part}.nbest={lists}", f"{part}.refs={refs}"]
    return keys


def moses(places: Places) -> list[str]:
    """Its dev lists train."""
    return [
        key
        for part, name in {"train": "dev", "test": "test"}.items()
        for key in (
            f"{part}.nbest={find(places.data, f'moses-tanaka/{name}.1000best')}",
            f"{part}.refs={tanaka(places.data, f'{name}.en')}",
        )
    ]


CORPORA: dict[str, Callable[[Places], list[str]]] = {
    "atis": atis,
    "atis-500": partial(cut, "train_atis.json", slice(500), slice(-1000, None)),
    "wsj": partial(cut, "test_wsj_score.json", slice(550), slice(550, None)),
    "wsj-reversed": partial(cut, "test_wsj_score.json", slice(-550, None), slice(-550)),
    "librispeech-8": partial(dev_clean, 8),
    "librispeech-22": partial(dev_clean, 22),
    "moses": moses,
}


def scores_of(figures: dict[str, Any]) -> dict[str, Any]:
    test, metric = figures["test"], figures["metric"]
    without, rescored = test.get("without_corrections", test["rescored"])[metric], test["rescored"][metric]
    found = {system: test[system][metric] for system in ("first_pass", "control", "oracle")}
    found |= {"without": without, metric: rescored, "change in %": 100 * (rescored / without - 1)}
    found["against the control"] = "{:+.2f} to {:+.2f}".format(*test["significance"][metric]["interval"])
    return found | {"corrections": "applied" if figures["corrections"] else "left out"}


def unseen_in_atis(hyporadise: Path, run: Path) -> dict[str, Any]:
    """The run's WER without the test sentences whose references occur in the training file."""
    train, test = (
        [entry["output"] for entry in json.loads((hyporadise / f"{part}_atis.json").read_text())]
        for part in ("train", "test")
    )
    is_unseen = ~np.isin(test, train)
    best = read_sentences(run / "test.best").texts
    scores = rescoring.evaluate(list(compress(best, is_unseen)), list(compress(test, is_unseen)))
    return {"seen": int((~is_unseen).sum()), "unseen": scores["wer"]}


def main() -> None:
    parser = argument_parser(__doc__, "data", "hyporadise")
    parser.add_argument("--only", nargs="+", choices=CORPORA, default=CORPORA)
    parser.add_argument("--threads", type=int, default=2)
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            keys = CORPORA[name](Places(options.data, options.hyporadise, Path(scratch)))
            keys += [f"out={scratch}/run", f"report={scratch}/figures.json", f"threads={options.threads}"]
            cost = measured([*CSLM, "run", *keys])
            scores = scores_of(json.loads(Path(scratch, "figures.json").read_text()))
            if name == "atis":
                scores |= unseen_in_atis(options.hyporadise, Path(scratch, "run"))
            show(name, scores | cost)


if __name__ == "__main__":
    main()
