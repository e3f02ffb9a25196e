"""CSV or TSV with a header: a row for each hypothesis, or for each list."""

import ast
import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from cslm.runtime.decisions import announce
from rescoring.nbest import order
from rescoring.nbest.formats import documents
from rescoring.nbest.formats.base import ListSource, SentenceFormat
from rescoring.nbest.formats.records import Hypotheses, as_sentence, unread_keys
from rescoring.nbest.formats.rows import in_groups
from rescoring.nbest.formats.table.columns import Columns, is_cost, is_header, is_probability
from rescoring.nbest.formats.table.header import Table
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.sentences import SentenceList, finite

_NEEDED = "id and hypothesis"
_ITEM = re.compile(r"""'([^'\\]|\\.)*+'|"([^"\\]|\\.)*+"|-inf|[+-]?\d[\d.eE+-]*""")  # of a list in a cell

Row = tuple[int, list[str]]  # after its line's number


class HeadedTable(SentenceFormat):
    own_keys = ("beam_size",)

    def recognises(self, source: ListSource) -> bool:
        return not source.reading.manifest and Table.with_header(source, is_header) is not None

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        return _TableReader(source).sentences()

    def settled(self, sample: NBest, source: ListSource) -> ReadingSettings:
        """People sort a table's rows, so their order counts only where the table states the ranks."""
        columns = Columns.of(Table.read(source.stream, is_header, _NEEDED).names)
        has_ranks = columns.has_list_in_row or columns.rank is not None
        list_order = order.ListOrder.NUMBERED if has_ranks else order.ListOrder.ANY
        return order.settled(sample, source.reading, source.path, list_order)


class _TableReader:
    def __init__(self, source: ListSource) -> None:
        self._stream, self._size = source.stream, source.reading.beam_size
        self._table = Table.read(self._stream, is_header, _NEEDED)
        with documents.shaped_like(_NEEDED, self._stream, self._table.line):
            self._columns = Columns.of(self._table.names)
        self._rows = [row for row in self._table.rows() if not self._is_summary(row[1])]
        self._id_place = self._chosen_id_place()

    def sentences(self) -> Iterator[SentenceList]:
        columns, lists = self._columns, self._lists()
        found = {name: self._hypotheses(rows) for name, rows in lists.items()}
        for name in columns.scores:
            _convert_scores(name, [scores[name] for _, scores in found.values()])
        if found:
            self._announce_columns()
        read = {*columns.texts, *columns.references, self._id_place, columns.rank}
        read.update(*columns.scores.values())
        unread = {name: place for place, name in enumerate(self._table.spelled) if name and place not in read}
        for name, (texts, scores) in found.items():
            rows, totals = lists[name], scores.pop(columns.total) if columns.total else None
            others = [{key: cells[place] for key, place in unread.items()} for _, cells in rows]
            features = {_feature_name(key): values for key, values in scores.items()}
            if columns.has_list_in_row:
                own = Hypotheses(texts, totals, features, (), documents.other_keys(others[0], ()))
            else:
                own = Hypotheses(texts, totals, features, unread_keys(others, ()))
            references = self._references(rows)
            with documents.shaped_like(_NEEDED, self._stream, rows[0][0]):
                sentence = as_sentence(f"{self._stream.path}:{rows[0][0]}", name, own, references, {})
            yield sentence

    def _is_summary(self, cells: list[str]) -> bool:
        """Whether a row only sums up the others, as in a spreadsheet."""
        has_text = any(cells[place] for place in self._columns.texts)
        return not has_text and cells[0].lower() in ("total", "sum", "mean", "average")

    def _chosen_id_place(self) -> int | None:
        """With a row for each hypothesis, the ids recur. A column of distinct ones only numbers the rows."""
        columns, names = self._columns, self._table.names
        places = [place for place in columns.ids if place != columns.rank]
        groups = {place: _group_numbers([cells[place] for _, cells in self._rows]) for place in places}
        is_distinct = {place: len(set(groups[place])) == len(self._rows) for place in places}
        is_row_a_list = columns.has_list_in_row or self._size == 1
        fitting = [place for place in places if is_distinct[place] == is_row_a_list]
        if named := [place for place in fitting if names[place] == "id"]:
            return named[0]
        if any(groups[place] != groups[fitting[0]] for place in fitting):
            both = " and ".join(names[place] for place in fitting)
            raise self._stream.error(
                None, f"its columns {both} could each be the id; call the right one 'id'"
            )
        if fitting or self._size:
            return next(iter(fitting), None)
        if places and not (columns.has_list_in_row or columns.scores or columns.rank is not None):
            raise self._stream.error(
                None,
                "has one text for each id, so it is no n-best list; give beam_size=1 if it is a first pass",
            )
        return next(iter(places), None)

    def _lists(self) -> dict[str, list[Row]]:
        columns, stream = self._columns, self._stream
        lists: dict[str, list[Row]] = defaultdict(list)
        if self._id_place is not None:
            for number, cells in self._rows:
                own = lists[name := "_".join(cells[self._id_place].split())]
                if not name or (own and columns.has_list_in_row):
                    fault = f"repeats the id {name[:40]!r}" if name else "has no id"
                    raise stream.error(number, f"{fault}; give each row that of its sentence")
                own.append((number, cells))
        elif size := 1 if columns.has_list_in_row else self._size:
            lists.update((str(name), rows) for name, rows in enumerate(in_groups(self._rows, size, stream)))
        else:
            raise stream.error(None, "has no ids; add a column 'id', or give each list's rows as beam_size=")
        if columns.rank is not None and not columns.has_list_in_row:
            return {name: self._by_rank(rows, columns.rank) for name, rows in lists.items()}
        return lists

    def _by_rank(self, rows: list[Row], place: int) -> list[Row]:
        ranked: dict[float, Row] = {}
        for row in rows:
            if ranked.setdefault(self._number(row, place), row) is not row:
                raise self._stream.error(row[0], "repeats a rank of its sentence; give each list its own id")
        return [ranked[rank] for rank in sorted(ranked)]

    def _hypotheses(self, rows: list[Row]) -> tuple[list[str], dict[str, list[float]]]:
        """The texts of one list, and its scores by the names of their columns."""
        columns, (_, first) = self._columns, rows[0]
        if columns.has_lists:
            scores = {name: self._listed(rows[0], at[0], float) for name, at in columns.scores.items()}
            return self._listed(rows[0], columns.texts[0], str), scores
        # A short list leaves the last of its ranks' columns empty.
        by_rank = list(zip(columns.texts, *columns.scores.values(), strict=True))
        filled = [rank for rank, places in enumerate(by_rank, 1) if any(first[place] for place in places)]
        count = max(filled, default=1)
        texts = [cells[place] for _, cells in rows for place in columns.texts[:count]]
        return texts, {
            name: [self._number(row, place) for row in rows for place in places[:count]]
            for name, places in columns.scores.items()
        }

    def _references(self, rows: list[Row]) -> list[str]:
        """A reference may stand in every row of its list, or in only one."""
        references = []
        for place in self._columns.references:
            lines = {cells[place]: number for number, cells in reversed(rows) if cells[place]}
            if len(lines) > 1:
                fault = "has another reference than an earlier row of its sentence; check the ids"
                raise self._stream.error(max(lines.values()), fault)
            references += documents.listed_references(list(lines))
        return references

    def _number(self, row: Row, place: int) -> float:
        """A decimal comma is read as a point, unless it could also divide thousands."""
        cell = row[1][place].replace("\N{MINUS SIGN}", "-")
        try:
            return float(cell)
        except ValueError:
            if self._has_decimal_commas(place) and re.fullmatch(r"[+-]?\d+,\d+([eE][+-]?\d+)?", cell):
                return float(cell.replace(",", "."))
        fault = f"{self._table.spelled[place]} is {cell[:20]!r}, which is not a number such as -3.25"
        raise self._stream.error(row[0], f"{fault}; write it with a point, and no separator of thousands")

    def _has_decimal_commas(self, place: int) -> bool:
        cells = (cells[place] for _, cells in self._rows)
        return any(re.search(r"\b0,|,(\d\d?|\d{4,})\b", cell) for cell in cells)

    def _listed(self, row: Row, place: int, kind: type) -> list[Any]:
        """The list in a cell, as Python, JSON or numpy spell it. numpy puts no commas between the items."""
        cell = row[1][place]
        with suppress(SyntaxError, ValueError):
            if re.fullmatch(r"\[[\s,]*\]", _ITEM.sub("", cell)):
                values = [_item(found[0]) for found in _ITEM.finditer(cell)]
                if all(isinstance(value, kind) for value in values):
                    return values
        fault = f"{self._table.spelled[place]} is no list such as ['first', 'second'] or [-3.2, -4.1]"
        raise self._stream.error(row[0], f"{fault}; write one, or give each hypothesis its own row")

    def _announce_columns(self) -> None:
        columns, names = self._columns, self._table.spelled
        roles = {
            "ids": [] if self._id_place is None else [names[self._id_place]],
            "hypotheses": [names[place] for place in columns.texts[:3]] + ["..."] * (len(columns.texts) > 3),
            "first pass": [columns.total] if columns.total else [],
            "features": [name for name in columns.scores if name != columns.total],
            "references": [names[place] for place in columns.references],
        }
        read = ", ".join(f"{role} ({' '.join(own)})" for role, own in roles.items() if own)
        announce(f"{self._stream.path}: its columns give the {read}; rename them to read it otherwise")


def _item(spelled: str) -> str | float:
    if spelled.startswith('"'):
        with suppress(ValueError):  # JSON spells some characters as two escapes
            return json.loads(spelled)
    return ast.literal_eval(spelled) if spelled.startswith(('"', "'")) else float(spelled)


def _convert_scores(name: str, lists: list[list[float]]) -> None:
    """Make each list of the column `name` natural logs, with higher better, as far as the name tells."""
    are_probabilities = is_probability(name) and all(0 <= score <= 1 for own in lists for score in own)
    for own in lists:
        if are_probabilities:
            own[:] = [math.log(score) if score else -math.inf for score in own]
        own[:] = finite([0.0 - score for score in own] if is_cost(name) else own)


def _group_numbers(cells: list[str]) -> list[int]:
    numbers: dict[str, int] = {}
    return [numbers.setdefault(cell, len(numbers)) for cell in cells]


def _feature_name(column: str) -> str:
    """Moses's format takes a name with "_" for a sparse feature's."""
    return column.replace("_", "-")
