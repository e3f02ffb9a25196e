"""A small synthetic task, for the demo and the tests: travel phrases, and a recogniser's guesses at them."""

from pathlib import Path
from random import Random

from rescoring.sample.grammar import sentence
from rescoring.sample.recogniser import Recogniser

FILES = ("train.txt", "dev.txt", "dev.nbest", "test.txt", "test.nbest")


def write_sample(folder: Path, seed: int = 0, training: int = 3000, held_out: int = 200) -> None:
    """Write train.txt, and a text and an n-best list for dev and for test. No sentence is in two parts."""
    random = Random(seed)
    parts: dict[str, list[str]] = {}
    taken: set[str] = set()
    for part, size in (("test", held_out), ("dev", held_out), ("train", training)):
        parts[part] = []
        while len(parts[part]) < size:
            if (drawn := sentence(random)) not in taken:
                parts[part].append(drawn)
        taken.update(parts[part])
        (folder / f"{part}.txt").write_text("".join(f"{line}\n" for line in parts[part]), "utf-8")

    recogniser = Recogniser(parts["train"], random)
    for part in ("dev", "test"):
        lines = (line for number, said in enumerate(parts[part]) for line in recogniser.nbest(number, said))
        (folder / f"{part}.nbest").write_text("".join(lines), "utf-8")
