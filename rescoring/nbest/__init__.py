"""N-best lists: their arrays, and their files."""

from rescoring.nbest.lists import NBest
from rescoring.nbest.reading import read_nbest, read_numbered_windows, read_windows
from rescoring.nbest.writing import write_nbest

__all__ = ["NBest", "read_nbest", "read_numbered_windows", "read_windows", "write_nbest"]
