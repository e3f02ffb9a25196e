"""The Tanaka corpus's English with Moses's 1000-best lists, or seeded text of about the same sizes.

The real ones have 391,000 words of 6,634 kinds to train on, and 500,000 hypotheses, of which 234,000 differ.
"""

import gzip
import lzma
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from scripts.benchmarks.measuring import find

_SOURCES = {
    "train": "tanaka-ja-en/train.en",
    "dev": "tanaka-ja-en/dev.en",
    "nbest": "moses-tanaka/test.1000best",
}
_LINES = {"train": 50_000, "dev": 500, "nbest": 500_000}
_FEWEST_LINES = 50
_LIST_SIZE = 1000
_WORDS, _FOLLOWERS = 6650, 4
_CHOICES, _CHANGED_WORDS = 4, 1.8  # in a list: the other words at each place, and a hypothesis's changes
_FEATURES = "Distortion0= {:.0f} LM0= {:.4f} TranslationModel0= {:.4f} {:.4f} {:.4f} {:.4f} Reordering0= {}"


def has_corpus(data: Path) -> bool:
    return all(any(data.glob(f"{source}*")) for source in _SOURCES.values())


def input_file(name: str, data: Path, folder: Path, share: float) -> Path:
    """A plain file in `folder`, which is written on first use.

    Args:
        name: train, dev or nbest.
        data: The folder of corpora. If it lacks these, the text is made up.
        folder: Where the file goes.
        share: How many of the lines to keep, up to 1.
    """
    path, count = folder / name, max(_FEWEST_LINES, round(share * _LINES[name]))
    if not path.exists():
        lines: Iterable[str]
        if has_corpus(data):
            lines = _unpacked(find(data, _SOURCES[name]))
        else:
            lines = (
                _lists() if name == "nbest" else map(_spelled, _sentences(list(_LINES).index(name), count))
            )
        with (unfinished := path.with_suffix(".unfinished")).open("w", encoding="utf-8") as file:
            file.writelines(f"{line}\n" for line in islice(lines, count))
        unfinished.rename(path)
    return path


def _unpacked(path: Path) -> Iterator[str]:
    """GPU hosts often lack xopen."""
    opener = gzip.open if path.suffix == ".gz" else lzma.open if path.suffix == ".xz" else open
    with opener(path, "rt", encoding="utf-8") as file:
        yield from (line.rstrip("\n") for line in file)


def _drawn(rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Words whose frequencies follow Zipf's law."""
    shares = 1 / np.arange(1, _WORDS + 1)
    return rng.choice(_WORDS, shape, p=shares / shares.sum())


def _sentences(seed: int, count: int) -> list[np.ndarray]:
    """Half the words are one of a few that often follow the word before, which a model can learn."""
    followers = _drawn(np.random.default_rng(0), _WORDS, _FOLLOWERS)
    rng = np.random.default_rng([1, seed])
    lengths = 4 + rng.binomial(12, 0.32, count)
    words = _drawn(rng, lengths.max(), count)  # [places, sentences]
    for place in range(1, len(words)):
        usual = followers[words[place - 1], rng.integers(_FOLLOWERS, size=count)]
        words[place] = np.where(rng.random(count) < 0.5, usual, words[place])
    return [sentence[:length] for sentence, length in zip(words.T, lengths, strict=True)]


def _lists() -> Iterator[str]:
    """Lines in Moses's format. A list's hypotheses are one sentence, each with a few words changed."""
    rng = np.random.default_rng(2)
    for number, sentence in enumerate(_sentences(2, _LINES["nbest"] // _LIST_SIZE)):
        shape = _LIST_SIZE, len(sentence)
        others = _drawn(rng, _CHOICES, len(sentence))[rng.integers(_CHOICES, size=shape), range(shape[1])]
        hypotheses = np.where(rng.random(shape) < _CHANGED_WORDS / len(sentence), others, sentence)
        for rank, (words, values) in enumerate(
            zip(hypotheses, -30 * rng.random((_LIST_SIZE, 7)), strict=True)
        ):
            features = _FEATURES.format(*values[:6].tolist(), " ".join([f"{values[6]:.5f}"] * 6))
            yield f"{number} ||| {_spelled(words)} ||| {features} ||| {-1 - rank / _LIST_SIZE:.3f}"


def _spelled(words: np.ndarray) -> str:
    return " ".join(f"w{word}" for word in words.tolist())
