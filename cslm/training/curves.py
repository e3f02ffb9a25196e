"""Training curves, and their file in a model folder."""

import csv
import math
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

Curves = dict[tuple[str, str], list[tuple[int, float]]]  # by member, and "train" or "dev"


class Epoch(NamedTuple):
    """A point of the training curves. Epoch 0 is the network before training."""

    epoch: int
    train_perplexity: float | None
    dev_perplexity: float
    seconds: float


def best_epoch(curve: Iterable[Epoch]) -> Epoch:
    """The point of `curve` with the lowest dev perplexity; of equals, the earliest."""
    return min(curve, key=lambda epoch: epoch.dev_perplexity)


def write_curves(path: Path, curves: Mapping[str, Iterable[Epoch]]) -> None:
    """Write `curves`, which are by network's name, as a CSV file with a row for each epoch."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["member", *Epoch._fields])
        for name, curve in curves.items():
            table.writerows([name, *(value and round(value, 4) for value in epoch)] for epoch in curve)


def read_curves(path: Path) -> Curves:
    """The (epoch, perplexity) points in the file `path`, or none if it is missing or damaged.

    Epoch 0 is left out, since an untrained network would flatten the rest of a plot.
    """
    curves: Curves = {}
    try:
        for row in csv.DictReader(path.read_text("utf-8").splitlines()):
            for text in ("train", "dev") if int(row["epoch"]) else ():
                if 1 <= (perplexity := float(row[f"{text}_perplexity"])) < math.inf:
                    curves.setdefault((row["member"], text), []).append((int(row["epoch"]), perplexity))
    except (OSError, KeyError, TypeError, ValueError):
        return {}
    return curves
