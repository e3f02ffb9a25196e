"""The sentences of a file, whatever its form."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest
from typing import Self

import numpy as np

from cslm.arrays.strings import Strings
from cslm.disk.files import FilePath
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.runtime.plurals import counted
from cslm.text.files.fields import Role


@dataclass(frozen=True, eq=False)
class SentenceFile:
    """Sentence i is `texts[i]`. Plain lines have no ids, and keep their blank lines."""

    path: FilePath
    role: Role
    texts: Strings
    ids: Strings | None = None
    line_numbers: np.ndarray | None = None  # from 1; None for plain lines
    form: str = ""  # how the file was read, in words; empty for plain lines
    other_texts: tuple[Strings, ...] = ()  # further references, blank where a sentence has fewer
    other_ids: tuple[Strings, ...] = ()  # such as a manifest's audio paths, beside its ids
    has_field_names: bool = False  # as JSON and tables with a header have, so that the form is no guess
    may_have_ids: bool = False  # plain lines, whose first words another file may yet show to be ids

    def __len__(self) -> int:
        return len(self.texts)

    @cached_property
    def filled(self) -> int:
        """How many sentences there are without the blank lines that editors add at the end."""
        count = len(self)
        while count and not self.form and not self.text(count - 1).strip():
            count -= 1
        return count

    def text(self, row: int) -> str:
        return next(iter(self.texts.take(slice(row, row + 1))))

    def take(self, rows: Sequence[int | None]) -> Strings:
        """The texts of these rows, and a blank one for None."""
        places = np.array([-1 if row is None else row for row in rows], np.int64)
        texts = self.texts.take(places)
        return Strings(texts.data, texts.starts, np.where(places < 0, texts.starts, texts.ends))

    def first(self, count: int) -> Strings:
        """The texts of sentences 0 to `count`, which must be all that there are but for blank last lines."""
        if not self.filled <= count <= len(self):
            self.rows_numbered(range(count))  # which refuses the file
        return self.texts.take(slice(count))

    def id_columns(self) -> list[list[str]]:
        """Each column that may hold the ids, the likeliest first."""
        return [list(ids) for ids in (self.ids, *self.other_ids) if ids is not None]

    def names(self) -> list[str]:
        """Each sentence's own id, or else its number from 0."""
        if self.ids is None:
            return list(map(str, range(len(self))))
        rows: dict[str, int] = {}
        for row, name in enumerate(self.ids):
            if rows.setdefault(name, row) != row:
                line = row + 1 if self.line_numbers is None else self.line_numbers[row]
                raise InputError(f"{self.path}:{line}: {name} occurs twice; give each sentence its own id")
        return list(rows)

    def columns(self) -> list[Self]:
        """A file for each column of references."""
        return [replace(self, texts=texts, other_texts=()) for texts in (self.texts, *self.other_texts)]

    def reference_sets(self) -> list[Self]:
        """A file with every sentence's first reference, one with its second, and so on."""
        if self.ids is None or len((distinct := self.ids.distinct())[0]) == len(self):
            return self.columns()
        ids, numbers = distinct
        announce(f"{self.path}: lines with the same id are taken as several references for one sentence")
        references: list[list[str]] = [[] for _ in range(len(ids))]
        for number, *texts in zip(numbers.tolist(), self.texts, *self.other_texts, strict=True):
            references[number] += texts
        firsts = np.unique(numbers, return_index=True)[1]
        other_ids = tuple(column.take(firsts) for column in self.other_ids)
        first, *others = map(Strings.of, zip_longest(*references, fillvalue=""))
        return replace(self, texts=first, other_texts=tuple(others), ids=ids, other_ids=other_ids).columns()

    def rows_numbered(self, numbers: Sequence[int]) -> list[int]:
        """The row of each of a list's sentence `numbers`. A file that does not fit them is refused."""
        first, end = min(numbers), max(numbers) + 1
        # A line for each sentence comes first, or a stray blank line would shift a list that counts from 1.
        if self.filled <= len(numbers) <= len(self) and end - first == len(numbers):
            return [number - first for number in numbers]
        if len(numbers) < self.filled == end:  # the list leaves some sentences out
            return list(numbers)
        numbering = "" if end == len(numbers) else f", numbered {first} to {end - 1}"
        remedy = (
            "give one line for each sentence"
            if end - first == len(numbers)
            else f"{end} lines are needed, one for each number from 0, or start each line with its number"
        )
        wanted = "is 1 sentence" if len(numbers) == 1 else f"are {len(numbers)} sentences"
        counts = f"has {counted(self.filled, 'line')}, but there {wanted}{numbering}"
        raise InputError(f"{self.path}: {counts}; {remedy}")
