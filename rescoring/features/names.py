"""What the features' columns are called in a list."""

from collections.abc import Iterator
from itertools import count

from rescoring.nbest.lists import NBest


def unused_labels(stem: str, nbest: NBest) -> Iterator[str]:
    """`stem` with each number from 0 on, except where the list has a feature of that name."""
    return (label for number in count() if (label := f"{stem}{number}") not in nbest.names)
