"""Where the time goes."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


class Stopwatch:
    """Stages that overlap each count their own time."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    def timed(self, stage: str, function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        def charged(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            start = time.perf_counter()
            result = function(*arguments, **keywords)
            self.seconds[stage] = self.seconds.get(stage, 0) + time.perf_counter() - start
            return result

        return charged

    def timed_items(self, stage: str, items: Iterable[Result]) -> Iterator[Result]:
        """Charges `stage` with making each item, and keeps no hold on it."""
        return iter(self.timed(stage, iter(items).__next__), None)
