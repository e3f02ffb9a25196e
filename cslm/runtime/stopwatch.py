"""Measures the time that each stage of a job takes."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import ParamSpec, TypeVar

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")


class Stopwatch:
    """Adds up `seconds` of wall time by stage. Stages that overlap each count their own time."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    def timed(self, stage: str, function: Callable[_Arguments, _Result]) -> Callable[_Arguments, _Result]:
        """`function`, with the time of each call added to `stage`."""

        def timed_call(*arguments: _Arguments.args, **keywords: _Arguments.kwargs) -> _Result:
            start = time.perf_counter()
            result = function(*arguments, **keywords)
            self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - start
            return result

        return timed_call

    def timed_items(self, stage: str, items: Iterable[_Result]) -> Iterator[_Result]:
        """The `items`, with the time to make each added to `stage`. No reference to one is kept."""
        return iter(self.timed(stage, iter(items).__next__), None)
