"""What users see: plain tables on stdout, and progress on stderr."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path

from rescoring.cli.checks import STDOUT
from rescoring.report.plain import aligned

_log = logging.getLogger(__name__)


def log_to_stderr() -> None:
    handler = logging.StreamHandler(sys.stderr)
    for package in ("cslm", "rescoring"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.DEBUG if sys.stderr.isatty() else logging.INFO)  # for someone who waits


def print_failure(message: str) -> None:
    print("cslm:", " ".join(message.splitlines()), file=sys.stderr)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str | float]]) -> None:
    print(*aligned(header, rows), sep="\n")


def beside(outputs: Sequence[Path | None]) -> AbstractContextManager[object]:
    """Tables go to stderr where one of the outputs has taken stdout."""
    return redirect_stdout(sys.stderr if STDOUT in outputs else sys.stdout)


@contextmanager
def training_progress() -> Iterator[Callable[[str, float, str], None]]:
    """A bar for each member on a terminal; in a log, a line for each epoch."""
    if not sys.stderr.isatty():
        statuses: dict[str, str] = {}

        def log(name: str, done: float, status: str) -> None:
            if statuses.get(name) != status:
                statuses[name] = status
                _log.info("%s: %s", name, status)

        yield log
        return

    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TimeElapsedColumn

    columns = (
        "{task.description}",
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        "{task.fields[status]}",
    )
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=2) as bars:
        tasks: dict[str, TaskID] = {}

        def draw(name: str, done: float, status: str) -> None:
            if name not in tasks:
                tasks[name] = bars.add_task(name, total=1, status=status)
            bars.update(tasks[name], completed=done, status=status)

        yield draw
