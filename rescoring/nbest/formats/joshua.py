"""Joshua's and cdec's lines: Moses's, with features as `name=value`, in any order, and absent if zero."""

import math
import re
from collections import Counter
from typing import Any

import numpy as np

from cslm.arrays.ragged import row_numbers
from cslm.arrays.spans import word_spans
from cslm.arrays.strings import Strings
from rescoring.nbest.formats.base import NUMBER_PATTERN, ListSource
from rescoring.nbest.formats.moses.bars import BarredFormat, sample_fields
from rescoring.nbest.formats.moses.fields import LineFields
from rescoring.nbest.formats.moses.reader import BarredParser
from rescoring.nbest.formats.names import Renaming
from rescoring.nbest.formats.windows import LineWindow
from rescoring.nbest.lists import NumberedWindows, SparseFeatures, column_slices, first_unusable

_MOST_DENSE = 100
_LOG10_FEATURE = re.compile(r"lm-\d+|LanguageModel")


class Joshua(BarredFormat):
    omits_zeros = True

    def recognises(self, source: ListSource) -> bool:
        pairs = b"".join(sample_fields(source)[2:3]).split()
        return bool(pairs) and all(re.fullmatch(rb"\S+=" + NUMBER_PATTERN, pair) for pair in pairs)

    def windows(self, source: ListSource) -> NumberedWindows:
        return _PairParser(source).windows()


class Cdec(Joshua):
    def recognises(self, source: ListSource) -> bool:
        """Its lines are the same as Joshua's, so they take an earlier list."""
        fields = sample_fields(source)
        if len(fields) > 4 and fields[1].isdigit() and not re.fullmatch(NUMBER_PATTERN, fields[3]):
            raise source.error("is cdec's list for MIRA, with encoded features; write it with --k_best alone")
        return source.earlier_format == self.name and super().recognises(source)


class _PairParser(BarredParser):
    """The names in the file's head are dense. Any that come later are sparse."""

    def __init__(self, source: ListSource) -> None:
        super().__init__(source)
        head, self._renaming = source.head, Renaming(source.path)
        whole_lines = (head.rpartition(b"\n")[0] or head).decode(errors="replace").split("\n")
        fields = [field for line in whole_lines for field in line.split("|||")[2:3]]
        spellings = Counter(pair.rpartition("=")[0] for field in fields for pair in field.split())
        counts = {self._renaming.name(spelling): count for spelling, count in spellings.items()}
        least = 1 if len(counts) <= _MOST_DENSE else len(fields) / 2
        dense = sorted(name for name, count in counts.items() if name and count >= least)
        self._columns = {name: column for column, name in enumerate(dense)}

    def scores(self, window: LineWindow, fields: LineFields) -> dict[str, Any]:
        data, rows = window.data, len(fields.line)
        starts, ends, pair_offsets = word_spans(data, fields.features.starts, fields.features.ends)
        marks = np.append(0, np.flatnonzero(data == ord("=")))
        marks = marks[np.searchsorted(marks, ends) - 1].clip(starts)  # each pair's last
        values = np.where(marks > starts, Strings(data, marks + 1, ends).numbers(), np.nan)
        totals = fields.total.numbers()
        for numbers, places, fault in (
            (values, starts, "has a feature that is not 'name=value' with a finite number"),
            (totals, fields.line.starts, "has no finite total in its fourth field"),
        ):
            if (bad := first_unusable(numbers)) is not None:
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
            raise window.error(fields.line.starts[row], fault)
        features = np.zeros((rows, len(self._columns)))
        features[pair_rows[is_dense], columns[is_dense]] = values[is_dense]
        used, numbers = np.unique(which[~is_dense], return_inverse=True)
        sparse_names = [f"{names[at]}_" for at in used]
        sparse = SparseFeatures(
            sparse_names, pair_rows[~is_dense], numbers.astype(np.int32), values[~is_dense]
        )
        return {
            "totals": totals,
            "features": features,
            "names": column_slices(dict.fromkeys(self._columns, 1)),
            "sparse": sparse if len(used) else None,
        }
