"""Moses n-best files: `id ||| text ||| features ||| total`, and any further fields."""

from rescoring.nbest.formats.moses.reader import Parser, numbered_windows
from rescoring.nbest.formats.moses.writer import write

__all__ = ["Parser", "numbered_windows", "write"]
