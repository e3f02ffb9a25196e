"""Single lines in plain Python: the features that the first one sets, and what is wrong with a bad one."""

import math
import re
from dataclasses import dataclass
from typing import Self

import numpy as np

from cslm.arrays.spans import offsets_of
from cslm.errors import InputError
from cslm.runtime.plurals import counted
from rescoring.nbest.formats.moses.numbers import DenseLabels
from rescoring.nbest.lists import column_slices

_NUMBER = re.compile(rb"[+-]?(\d+(\.\d*)?|\.\d+)([eE][+-]?\d+)?|[+-]?(nan|inf|infinity)", re.IGNORECASE)
_SHAPE = "each line must read 'id ||| text ||| features ||| total'"


@dataclass(frozen=True)
class FeatureLayout:
    """The dense features of a line."""

    unlabelled: int  # values before the first label
    counts: dict[str, int]  # how many values each label has; labels keep their "=" or ":"

    @classmethod
    def of(cls, line: bytes) -> Self:
        """The layout of one line. A malformed line raises an InputError that does not name its place."""
        fields = line.split(b"|||")
        if len(fields) < 4:
            raise InputError(f"has {len(fields)} of the 4 fields of a Moses n-best list; {_SHAPE}")
        if b"\r" in line.split(b"|||", 3)[3].strip():
            raise InputError("lines end in a bare carriage return; save the file with LF or CRLF line ends")
        unlabelled, groups = _grouped_values(fields[2])
        _check_number(fields[3].strip(), "the total")
        counts: dict[str, int] = {}
        seen = {_unlabelled_name(column) for column in range(unlabelled)}
        for label, count in groups:
            if not count or len(label) == 1:
                raise InputError(f"the label {_quoted(label)} lacks a value or a name; write 'Name= value'")
            if "_" in label:
                if count > 1:
                    raise InputError(f"{label} has {count} values, but '_' marks a sparse feature; rename it")
            elif label[:-1] in seen:
                raise InputError(f"the label {label} occurs twice; give each feature its own name")
            else:
                seen.add(label[:-1])
                counts[label] = count
        return cls(unlabelled, counts)

    @property
    def width(self) -> int:
        return self.unlabelled + sum(self.counts.values())

    @property
    def label_mark(self) -> str:
        return next(iter(self.counts), "=")[-1]

    def names(self) -> dict[str, slice]:
        """Each feature's columns, as `NBest.names` has them."""
        widths = {_unlabelled_name(column): 1 for column in range(self.unlabelled)}
        return column_slices(widths | {label[:-1]: count for label, count in self.counts.items()})

    def labels(self) -> DenseLabels:
        """The labels as the kernels take them."""
        encoded = [label.encode() for label in self.counts]
        return DenseLabels(
            data=np.frombuffer(bytearray().join(encoded), np.uint8),
            offsets=offsets_of(np.array([len(label) for label in encoded], np.int64)),
            columns=self.unlabelled + offsets_of(np.array(list(self.counts.values()), np.int64)),
        )

    def complaint(self, line: bytes) -> str:
        """The cause and the remedy, for a line that does not fit this layout."""
        try:
            return f"{self._difference(self.of(line))}; every line needs the same dense features"
        except InputError as error:
            return str(error)

    def _difference(self, other: Self) -> str:
        if missing := [label for label in self.counts if label not in other.counts]:
            return f"lacks {' '.join(missing)}, which the first line has"
        if extra := [label for label in other.counts if label not in self.counts]:
            return f"has {' '.join(extra)}, which the first line lacks"
        for label, count in self.counts.items():
            if other.counts[label] != count:
                return f"{label} has {counted(other.counts[label], 'value')}, but {count} in the first line"
        if other.unlabelled != self.unlabelled:
            return f"has {other.unlabelled} unlabelled values, but the first line has {self.unlabelled}"
        return "its features are not written as in the first line, or not in that order"


def _unlabelled_name(column: int) -> str:
    return f"F{column}"


def _grouped_values(field: bytes) -> tuple[int, list[tuple[str, int]]]:
    """How many values come before any label, and how many after each."""
    labels, counts = [], [0]
    for token in field.split():
        if token.endswith((b"=", b":")):
            labels.append(token.decode())
            counts.append(0)
        else:
            _check_number(token, "the feature value")
            counts[-1] += 1
    return counts[0], list(zip(labels, counts[1:], strict=True))


def _check_number(token: bytes, role: str) -> None:
    shown = _quoted(token.decode())
    if not _NUMBER.fullmatch(token):
        raise InputError(f"{role} {shown} is not a number; {_SHAPE}, with features like 'LM0= -1.5'")
    if not math.isfinite(float(token)):
        raise InputError(f"{role} {shown} is not finite; correct the step that wrote it")


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:40] + "...")
