"""How far the search looks."""

from dataclasses import dataclass, replace
from typing import Self

from cslm.errors import check_range

UNLIMITED = -1
FARTHEST = 62  # the columns beyond the first gap are the bits of one integer
LARGEST_STACK = 10_000
MOST_HYPOTHESES = 5000
LONGEST_INPUT = 1000  # words
LONGEST_PHRASE = 8  # in training; a pair's links then fit 64 bits


@dataclass(frozen=True)
class Limits:
    """The defaults are Moses's usual ones."""

    stack: int = 200
    table_limit: int = 20
    distortion_limit: int = 6
    jump_limit: int = UNLIMITED

    def __post_init__(self) -> None:
        check_range("stack", self.stack, 1, LARGEST_STACK)
        check_range("table_limit", self.table_limit, 0, LARGEST_STACK)
        check_range("distortion_limit", self.distortion_limit, UNLIMITED, FARTHEST)
        check_range("jump_limit", self.jump_limit, UNLIMITED, LONGEST_INPUT)

    def overridden(self, **limits: int | None) -> Self:
        return replace(self, **{name: value for name, value in limits.items() if value is not None})
