"""What the program works out for itself. Each decision is said in one line, and kept for the record."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_log = logging.getLogger("cslm.decisions")  # the name that the manual gives
_record: ContextVar[list[str] | None] = ContextVar("decisions", default=None)
_held: ContextVar[list[str] | None] = ContextVar("held decisions", default=None)


def announce(decision: str) -> None:
    """Say what was found, what is done about it, and the key that decides otherwise. A job says it once."""
    if (held := _held.get()) is not None:
        if decision not in held:
            held.append(decision)
        return
    record = _record.get()
    if record is not None:
        if decision in record:
            return
        record.append(decision)
    _log.warning("%s", decision)  # the lowest level that Python shows to a program without a logging set-up


def announce_once(subject: object, decision: str) -> None:
    """For calls that a program makes over and over: each remedy is said once for `subject`, such as a model.

    The subject itself keeps what has been said, so nothing outlives it.
    """
    said, remedy = vars(subject).setdefault("_remedies_said", set()), decision.rpartition("; ")[2]
    if remedy not in said:
        said.add(remedy)
        announce(decision)


@contextmanager
def announced_on_success() -> Iterator[None]:
    """Hold back the decisions of this block or function, and drop them if it fails: a refusal is one line."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield
    finally:
        _held.reset(token)
    for decision in held:
        announce(decision)


@contextmanager
def unannounced() -> Iterator[None]:
    """Drop the decisions of this block or function, which is a trial and not the job's own work."""
    token = _held.set([])
    try:
        yield
    finally:
        _held.reset(token)


@contextmanager
def recorded_decisions() -> Iterator[list[str]]:
    """Yield the list that collects this block's decisions. A job within another shares the outer list."""
    record = _record.get()
    record = [] if record is None else record
    token = _record.set(record)
    try:
        yield record
    finally:
        _record.reset(token)
