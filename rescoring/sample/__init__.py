"""A small synthetic task, for the demo and the tests: travel phrases, misheard or translated."""

from collections.abc import Callable
from pathlib import Path
from random import Random
from typing import TypeVar

from cslm.disk.outputs import write_lines
from rescoring.sample.bilingual import sentence_pair
from rescoring.sample.grammar import sentence
from rescoring.sample.recogniser import Recogniser

Item = TypeVar("Item")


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
