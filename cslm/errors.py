"""The one exception that stands for a user's mistake rather than a fault of the program."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

_NO_MEMORY = "out of memory; allow the job more, give it smaller input, or lower memory= where it takes that"


class InputError(ValueError):
    """Bad input. The message is one line: the place (`file:line:`), the cause, and the remedy."""


class FailedElsewhere(InputError):
    """A failure that another rank of the launch reports."""


@contextmanager
def one_line_if_out_of_memory(line: str = _NO_MEMORY) -> Iterator[None]:
    """Turn a lack of memory inside the block, on the CPU or a GPU, into an InputError with a remedy.

    The `line` is its message for the CPU.
    """
    try:
        yield
    except MemoryError as error:
        raise InputError(line) from error
    except RuntimeError as error:
        if "can't allocate memory" in str(error):  # torch's words on a CPU
            raise InputError(line) from error
        if type(error).__name__ != "OutOfMemoryError":  # torch's, which need not be imported
            raise
        remedy = "run fewer jobs on it, or in training give a smaller ensemble.batch_size"
        raise InputError(f"the GPU is out of memory; {remedy}") from error


def first_line(error: BaseException) -> str:
    """The start of another package's message, short enough to quote in one of ours."""
    return str(error).strip().partition("\n")[0][:200]


def check_choice(key: str, value: object, choices: Collection[str]) -> None:
    """Raise an InputError that names `key` and lists the `choices`, unless `value` is one of them."""
    if value not in choices:
        raise InputError(f"{key}={value}: there is no such choice; give one of {', '.join(choices)}")
