"""A synthetic task for the demo, the tutorials and the tests: travel phrases, misheard or translated."""

import json
from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import Any, TypeVar

import numpy as np

from cslm.disk.outputs import write_lines
from rescoring.sample.bilingual import sentence_pair
from rescoring.sample.ctc import LABELS, log_probabilities
from rescoring.sample.grammar import sentence
from rescoring.sample.recogniser import Recogniser

Item = TypeVar("Item")

_NEW_NAMES = {"venice": "marrakesh", "oslo": "reykjavik"}  # which only the test recordings have


def write_sample(folder: Path, seed: int = 0, training: int = 3000, held_out: int = 200) -> None:
    """Write train.txt, and a text and an n-best list for dev and for test. Sizes are in sentences."""
    random = Random(seed)
    parts = _parts(sentence, random, training, held_out)
    for part, sentences in parts.items():
        write_lines(folder / f"{part}.txt", sentences)

    recogniser = Recogniser(parts["train"], random)
    for part in ("dev", "test"):
        lines = (line for number, said in enumerate(parts[part]) for line in recogniser.nbest(number, said))
        (folder / f"{part}.nbest").write_text("".join(lines), "utf-8")


def write_speech(folder: Path, seed: int = 0, written: int = 1500, spoken: int = 200) -> None:
    """Write a CTC model's labels, its scores for train and test with their transcripts, a text and hot words.

    The text has `written` sentences, and train and test have `spoken` others each.
    """
    random = Random(seed)
    parts = _parts(sentence, random, written, spoken)
    write_lines(folder / "text.txt", parts["train"])
    write_lines(folder / "names.txt", _NEW_NAMES.values())
    write_lines(folder / "vocab.json", [json.dumps(LABELS)])

    test = [" ".join(_NEW_NAMES.get(word, word) for word in said.split()) for said in parts["test"]]
    for part, sentences in {"train": parts["dev"], "test": test}.items():
        by_id = {f"{part}{number:03}": said for number, said in enumerate(sentences)}
        write_lines(folder / f"{part}.txt", map(" ".join, by_id.items()))
        scores: dict[str, Any] = {name: log_probabilities(said, random) for name, said in by_id.items()}
        np.savez(folder / f"{part}.npz", **scores)


def write_bitext(folder: Path, source: str, target: str, training: int = 600, held_out: int = 100) -> None:
    """Write train, dev and test with the suffixes `source` and `target`. Sizes are in sentences."""
    for part, pairs in _parts(sentence_pair, Random(0), training, held_out).items():
        for suffix, side in zip((source, target), zip(*pairs, strict=True), strict=True):
            write_lines(folder / f"{part}.{suffix}", side)


def _parts(
    draw: Callable[[Random], Item], random: Random, training: int, held_out: int
) -> dict[str, list[Item]]:
    """Draw test, dev and train, so that no item is in two of them."""
    parts: dict[str, list[Item]] = {}
    taken: set[Item] = set()
    for part, size in (("test", held_out), ("dev", held_out), ("train", training)):
        parts[part] = []
        while len(parts[part]) < size:
            if (drawn := draw(random)) not in taken:
                parts[part].append(drawn)
        taken.update(parts[part])
    return parts
