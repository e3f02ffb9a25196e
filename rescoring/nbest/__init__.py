"""N-best lists: their arrays, and their files."""

from rescoring.nbest.lists import NBest
from rescoring.nbest.reading import list_format, read_nbest, read_numbered_windows, read_windows
from rescoring.nbest.writing import fitting_format, write_nbest

__all__ = [
    "NBest",
    "fitting_format",
    "list_format",
    "read_nbest",
    "read_numbered_windows",
    "read_windows",
    "write_nbest",
]
