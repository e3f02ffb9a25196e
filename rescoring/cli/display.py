"""What users see: plain tables on stdout, and progress on stderr."""

import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING

from cslm.runtime.figures import Figures
from cslm.runtime.plurals import counted
from rescoring.cli.paths import STDOUT
from rescoring.report.plain import aligned

if TYPE_CHECKING:
    from rescoring.report.page import Report

_log = logging.getLogger(__name__)


class _StderrHandler(logging.Handler):
    """It looks stderr up each time, since progress bars replace that to keep lines above themselves."""

    def emit(self, record: logging.LogRecord) -> None:
        with suppress(OSError):
            print(self.format(record), file=sys.stderr, flush=True)


def log_to_stderr() -> None:
    handler = _StderrHandler()
    for package in ("cslm", "rescoring"):
        logger = logging.getLogger(package)
        logger.handlers, logger.propagate = [handler], False
        logger.setLevel(logging.DEBUG if sys.stderr.isatty() else logging.INFO)  # for someone who waits
    logging.getLogger("matplotlib").setLevel(logging.ERROR)  # it reports on its font cache


def print_failure(message: str) -> None:
    print("cslm:", " ".join(message.splitlines()), file=sys.stderr)


def print_table(header: Sequence[str], rows: Sequence[Sequence[str | float]]) -> None:
    print(*aligned(header, rows), sep="\n")


def beside(outputs: Sequence[object]) -> AbstractContextManager[object]:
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
    bars = Progress(*columns, console=Console(stderr=True), refresh_per_second=2, redirect_stdout=False)
    tasks: dict[str, TaskID] = {}

    def draw(name: str, done: float, status: str) -> None:
        if name not in tasks:
            bars.start()
            tasks[name] = bars.add_task(name, total=1, status=status)
        bars.update(tasks[name], completed=done, status=status)

    try:
        yield draw
    finally:
        if tasks:
            bars.stop()


def print_perplexity(figures: Figures) -> None:
    """The table for the figures of a `PerplexityResult`."""
    members = dict(figures["members"])
    if len(members) != 1:
        members["mixture" if members else "model"] = {"weight": 1, **figures["mixture"]}
    sentences, words = counted(figures["sentences"], "sentence"), counted(figures["words"], "word")
    print(f"{sentences}, {words} with </s>, {figures['unknown_words']} unknown")
    rows = [
        (name, f"{own['weight']:.3f}", own["without_unknown"], own["with_unknown"])
        for name, own in members.items()
    ]
    print_table(("perplexity", "weight", "without unknown", "with unknown"), rows)


def print_comparison(page: "Report") -> None:
    """A run's scores on each part, the gains and errors on the last, and the signature of its metric."""
    for part, results in page.parts.items():
        (_, *header), rows = results.table(page.metrics)
        print_table([part, *header], rows)
        print()
    for (title, *header), rows in results.gain_tables():
        print_table([f"{part}, {title}" if title else part, *header], rows)
        print()
    if results.speech:
        (_, *header), rows = results.error_table(page.target)
        print_table([part, *header], rows)
        print()
        if results.speech.errors.hotwords:
            (_, *header), rows = results.speech.errors.hot_word_table()
            print_table([part, *header], rows)
            print()
    print(f"{page.target.label} signature: {page.settings['signature']}")
