"""How files were read is announced only once they fit together, so that a refusal stays one line."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cslm.decisions import announce

_held: ContextVar[list[str] | None] = ContextVar("notices", default=None)


def notify(decision: str) -> None:
    if (held := _held.get()) is None:
        announce(decision)
    elif decision not in held:
        held.append(decision)


@contextmanager
def notices_on_success() -> Iterator[None]:
    """Hold back the notices of this block or function, and drop them if it fails."""
    held: list[str] = []
    token = _held.set(held)
    try:
        yield
    finally:
        _held.reset(token)
    for decision in held:
        notify(decision)
