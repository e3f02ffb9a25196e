"""What the program worked out for itself: each decision is said in one line, and kept for the job's record."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_log = logging.getLogger(__name__)
_record: ContextVar[list[str] | None] = ContextVar("decisions", default=None)


def announce(decision: str) -> None:
    """Say what was found, what is done about it, and the key that decides otherwise. A job says it once."""
    record = _record.get()
    if record is not None:
        if decision in record:
            return
        record.append(decision)
    _log.warning("%s", decision)  # the lowest level that Python shows to a program without a logging set-up


@contextmanager
def recorded_decisions() -> Iterator[list[str]]:
    """The decisions of the job that this block is, or is a part of."""
    record = _record.get()
    record = [] if record is None else record
    token = _record.set(record)
    try:
        yield record
    finally:
        _record.reset(token)
