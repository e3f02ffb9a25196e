"""The one exception that stands for a user's mistake rather than a fault of the program."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input. The message is one line: the place (`file:line:`), the cause, and the remedy."""


@contextmanager
def one_line_if_out_of_memory() -> Iterator[None]:
    try:
        yield
    except RuntimeError as error:
        if type(error).__name__ != "OutOfMemoryError":  # torch's, which need not be imported
            raise
        remedy = "run fewer jobs on it, or in training give threads=1 or a smaller ensemble.batch_size"
        raise InputError(f"the GPU is out of memory; {remedy}") from error
