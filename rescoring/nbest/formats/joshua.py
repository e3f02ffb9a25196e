"""Joshua's and cdec's lines: Moses's, with features as `name=value`, in any order, and absent if zero."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.arrays.spans import word_spans
from cslm.arrays.strings import Strings
from cslm.disk.stream import Stream
from rescoring.nbest.formats import moses
from rescoring.nbest.formats.moses.fields import FEATURES, LINE, TOTAL
from rescoring.nbest.formats.moses.windows import Window
from rescoring.nbest.formats.names import Renaming
from rescoring.nbest.lists import LARGEST_VALUE, SparseFeatures

_MOST_DENSE = 100
_LOG10_FEATURE = re.compile(r"lm-\d+|LanguageModel")


class Parser(moses.Parser):
    """The names in the file's head are dense. Any that come later are sparse."""

    def __init__(self, stream: Stream) -> None:
        super().__init__()
        head, self._renaming = stream.head, Renaming(stream.path)
        whole_lines = (head.rpartition(b"\n")[0] or head).decode(errors="replace").split("\n")
        fields = [field for line in whole_lines for field in line.split("|||")[2:3]]
        spellings = Counter(pair.rpartition("=")[0] for field in fields for pair in field.split())
        counts = {self._renaming.name(spelling): count for spelling, count in spellings.items()}
        least = 1 if len(counts) <= _MOST_DENSE else len(fields) / 2
        dense = sorted(name for name, count in counts.items() if name and count >= least)
        self._columns = {name: column for column, name in enumerate(dense)}

    def look_at(self, window: Window, lines: Strings) -> None:
        pass

    def scores(self, window: Window, fields: list[Strings], offsets: np.ndarray) -> dict[str, Any]:
        data, rows = window.data, len(fields[LINE])
        starts, ends, pair_offsets = word_spans(data, fields[FEATURES].starts, fields[FEATURES].ends)
        marks = np.append(0, np.flatnonzero(data == ord("=")))
        marks = marks[np.searchsorted(marks, ends) - 1].clip(starts)  # each pair's last
        values = np.where(marks > starts, Strings(data, marks + 1, ends).numbers(), np.nan)
        totals = fields[TOTAL].numbers()
        for numbers, places, fault in (
            (values, starts, "has a feature that is not 'name=value' with a finite number"),
            (totals, fields[LINE].starts, "has no finite total in its fourth field"),
        ):
            for bad in np.flatnonzero(~(np.abs(numbers) < LARGEST_VALUE))[:1]:
                raise window.error(places[bad], f"{fault}; write 'id ||| text ||| name=value ... ||| total'")

        spellings, which = Strings(data, starts, marks).distinct()
        names = list(map(self._renaming.name, spellings))
        values *= np.array([math.log(10) if _LOG10_FEATURE.fullmatch(name) else 1.0 for name in names])[which]
        columns = np.array([self._columns.get(name, -1) for name in names], np.int64)[which]
        pair_rows, is_dense = row_numbers(pair_offsets).astype(np.int64), columns >= 0
        keys = np.sort(pair_rows * len(names) + which)
        if len(repeated := keys[1:][np.diff(keys) == 0]):
            row, name = divmod(int(repeated[0]), len(names))
            fault = f"the feature {list(spellings)[name]} occurs twice; give each feature its own name"
            raise window.error(fields[LINE].starts[row], fault)
        features = np.zeros((rows, len(self._columns)))
        features[pair_rows[is_dense], columns[is_dense]] = values[is_dense]
        used, numbers = np.unique(which[~is_dense], return_inverse=True)
        sparse = SparseFeatures(
            [f"{names[at]}_" for at in used],
            pair_rows[~is_dense],
            numbers.astype(np.int32),
            values[~is_dense],
        )
        return {
            "totals": totals,
            "features": features,
            "names": {name: slice(column, column + 1) for name, column in self._columns.items()},
            "sparse": sparse if len(used) else None,
        }
