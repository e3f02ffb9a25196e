"""Measures rescoring and training at ten times the usual size, and training on two cores against one.

    .venv/bin/python -m scripts.benchmarks.scale DATA MODEL [--only lists large_text cores]

DATA is as for scripts.benchmarks.rescore, and MODEL was trained on its Tanaka text.
It needs 3 GB of temporary space.
"""

import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from cslm.disk.files import read_utf8
from cslm.text.sentences import Text
from scripts.benchmarks.measuring import CSLM, argument_parser, find, measured, show, tanaka, tanaka_keys

_COPIES, _SWAPPED_AMONG = 10, 8
_WORDS, _VOCABULARY, _SENTENCE_LENGTH = 4_000_000, 100_000, 10


def main() -> None:
    parser = argument_parser(__doc__, "data", "model")
    parser.add_argument("--only", nargs="+", default=["lists", "large_text", "cores"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if "lists" in options.only:
            _lists(options.data, options.model, Path(scratch))
        if "large_text" in options.only:
            _large_text(Path(scratch))
        if "cores" in options.only:
            _cores(options.data, Path(scratch))


def _lists(data: Path, model: Path, scratch: Path) -> None:
    text = read_utf8(find(data, "moses-tanaka/test.1000best")).decode()
    rows = [line.split("|||", 2) for line in text.splitlines()]
    words = Text.read(tanaka(data, "train.en")).vocabulary_by_frequency().words[3:]
    long = f"0 ||| {' '.join(words[:5000])} |||{rows[0][2]}\n"
    lists = {
        "500,000 hypotheses": [text],
        "5,000,000 hypotheses": _varied_copies(rows, words),
        "one list of 100,000": [long, *(f"0 |||{hyp}|||{rest}\n" for _, hyp, rest in islice(rows, 99_999))],
    }
    for title, lines in lists.items():
        with (scratch / "list").open("w", encoding="utf-8") as file:
            file.writelines(lines)
        show(
            title,
            measured([*CSLM, "rescore", f"nbest={scratch}/list", f"model={model}", f"out={scratch}/out"]),
        )
        (scratch / "out").unlink()


def _varied_copies(rows: list[list[str]], words: list[str]) -> Iterator[str]:
    """In each copy, words trade places with others of like frequency, so that its n-grams are new."""
    random, sentences = np.random.default_rng(0), int(rows[-1][0]) + 1
    for copy in range(_COPIES):
        order = np.argsort(np.arange(len(words)) // _SWAPPED_AMONG + random.random(len(words)))
        swaps = dict(zip(words, (words[place] for place in order), strict=True))
        for sentence, hypothesis, rest in rows:
            swapped = " ".join([swaps.get(word, word) for word in hypothesis.split()])
            yield f"{int(sentence) + copy * sentences} ||| {swapped} |||{rest}\n"


def _large_text(scratch: Path) -> None:
    """Synthetic: every word of the vocabulary once, and the rest drawn by Zipf's law."""
    random, shares = np.random.default_rng(0), 1 / np.arange(1, _VOCABULARY + 1)
    drawn = random.choice(_VOCABULARY, _WORDS - _VOCABULARY, p=shares / shares.sum())
    sentences = random.permutation(np.concatenate([np.arange(_VOCABULARY), drawn])).reshape(
        -1, _SENTENCE_LENGTH
    )
    np.savetxt(scratch / "large", sentences, "w%d")
    np.savetxt(scratch / "dev", sentences[:500], "w%d")
    train = [*CSLM, "train", f"train.text={scratch}/large", f"dev.text={scratch}/dev", f"out={scratch}/model"]
    train += ["ensemble.epochs=1", "ensemble.batch_size=4096"]
    figures = measured([*train, "ensemble.projections=[144,160]"])
    show(
        "4M words, largest two", figures | {"µs a word and network": 1e6 * figures["seconds"] / (2 * _WORDS)}
    )
    show("1% of an epoch, all seven", measured([*train, "train.weights=[0.01]"]))


def _cores(data: Path, scratch: Path) -> None:
    texts = tanaka_keys(data, train_text="train.en", dev_text="dev.en")
    train = [*CSLM, "train", *texts, f"out={scratch}/model"]
    train += ["ensemble.projections=[128,128]", "ensemble.epochs=3"]
    ways = {
        "one core": ["threads=1"],
        "two threads": ["threads=2"],
        "two processes": ["threads=2", "device=[cpu,cpu]"],
    }
    seconds = {way: measured([*train, *keys])["seconds"] for way, keys in ways.items()}
    for way, taken in seconds.items():
        show(f"two members, {way}", {"seconds": taken, "speed-up": seconds["one core"] / taken})


if __name__ == "__main__":
    main()
