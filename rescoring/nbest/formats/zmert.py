"""Z-MERT's lines are Moses's without the total, so the order of each list stands in for it.

A lone number after the text is a feature too, so it may be a score or a cost.
"""

import re
from dataclasses import replace

import numpy as np

from cslm.runtime.decisions import announce
from rescoring.nbest.formats.base import ListSource
from rescoring.nbest.formats.moses.bars import BarredFormat, head_fields
from rescoring.nbest.lists import NBest, NumberedWindows, rank_scores
from rescoring.nbest.options import ReadingSettings


class ZMert(BarredFormat):
    def recognises(self, source: ListSource) -> bool:
        lines = [fields for fields in head_fields(source) if any(fields)]
        lines = lines[:-1] or lines  # the last may be cut off
        return bool(lines) and all(map(_lacks_only_total, lines))

    def open(self, source: ListSource) -> tuple[str, NumberedWindows]:
        announce(f"{source.path}: has no totals, so the order of each list stands in for them")
        source.reading = replace(source.reading, has_scores=False)
        source.stream.rewrite(_with_total)
        return self.name, self.windows(source)

    def totals(self, nbest: NBest, reading: ReadingSettings) -> np.ndarray:
        return rank_scores(nbest.offsets)


def _lacks_only_total(fields: list[bytes]) -> bool:
    """CTranslate2's score_file writes three fields too, but starts with a score."""
    return len(fields) == 3 and bool(fields[2]) and not re.fullmatch(rb"-?\d+\.\d+", fields[0])


def _with_total(line: bytes) -> bytes:
    return line.rstrip() + b" ||| 0" if line.count(b"|||") == 2 else line
