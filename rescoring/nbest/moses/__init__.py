"""Moses n-best files: `id ||| text ||| features ||| total`, and any further fields."""

from rescoring.nbest.moses.reader import read_nbest, read_numbered_windows, read_windows
from rescoring.nbest.moses.writer import write_nbest

__all__ = ["read_nbest", "read_numbered_windows", "read_windows", "write_nbest"]
