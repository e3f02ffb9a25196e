"""The one exception that stands for a user's mistake rather than a fault of the program."""


class InputError(ValueError):
    """Bad input. The message is one line: the place (`file:line:`), the cause, and the remedy."""
