"""Reading `hotwords=`: plain lines, tables and JSON, for all utterances or for each.

docs/reference/hotwords.md shows the usual forms. A weight may also follow a tab or a comma, or a space if
every line has one. JSON may hold records, such as Google's `phrases` with a `value` and a `boost`, or an
array for each utterance in order. As in the lists of Le et al. (2021), a line may have an id, other fields
and a JSON array, between tabs.
"""

import ast
import csv
import json
import os
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from cslm.arrays.strings import Strings, check_is_text
from cslm.disk.files import FilePath
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announce, announced_on_success
from cslm.text.files.cells import DelimitedLines
from cslm.text.files.ids import is_number, seem_ids
from cslm.text.scripts import UNSPACED
from rescoring.hotwords.matching import HotWord, HotWords
from rescoring.hotwords.objects import (
    CLEAR_PHRASE_NAMES,
    LIST_NAMES,
    PHRASE_NAMES,
    WEIGHT_NAMES,
    hot_word,
    id_field,
    lists_in,
    named,
    one_list,
)
from rescoring.hotwords.options import GivenWords
from rescoring.hotwords.units import keys_of
from rescoring.hotwords.utterances import HotWordLists

_NUMBER = r"[-+\u2212]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?"
_WEIGHT = re.compile(rf"{_NUMBER}|[-+]?(?:nan|inf)")  # the last two are read, in order to be refused
_AFTER_COLON = re.compile(rf"(.*[^\d\s]|.*\d\s)\s*[:\uff1a]\s*({_NUMBER})")  # but 10:30 is a time
_AFTER_SPACE = re.compile(rf"(.*\S)\s+({_NUMBER})")
_COMMA = re.compile(r"[,;](?!\d{3}\b)|[\n\uff0c\u3001]")
_JSON = re.compile(r"""\s*(\[\s*)*(\{\s*["}]|(?<=[\[\s])"|\]\s*$)""")
_ARRAY = re.compile(r"""\[\s*(["'\[({].*)?\]""")
_REMARK = re.compile(r"(#|//)(\s|$)|```|sep=.$")
_LARGEST_USUAL_WEIGHT = 100  # in NeMo and FunASR
_LONGEST_PHRASE = 30  # units
_LINES_FOR_HEADER = 4  # a title may stand above it


class _Row(NamedTuple):
    line: int
    cells: list[str]


@announced_on_success()
def read_hotwords(given: Any) -> HotWordLists:
    """Read the hot words of a path or of Python objects, in any of their forms."""
    if isinstance(given, GivenWords):
        lists = lists_in(given.value, given.keyword)
    else:
        lists = _in_file(given) if isinstance(given, str | os.PathLike) else lists_in(given, "hotwords")
    for word in lists.for_all.words:
        if len(word.text) > _LONGEST_PHRASE and len(keys_of(word.text)) > _LONGEST_PHRASE:
            raise InputError(
                f"{lists}: '{word.text[:40]}...' is too long for a hot word; give one word or phrase a line"
            )
    return lists


def _in_file(path: FilePath) -> HotWordLists:
    stream = Stream(path)
    check_is_text(stream.head, path, "give a file with one word or phrase a line")
    text = stream.whole().decode()
    if "\0" in text:
        raise stream.error(None, "not UTF-8 text; save the file as UTF-8")
    numbered = enumerate(text.split("\n"), 1)
    lines = {
        number: line.rstrip("\r")
        for number, line in numbered
        if line.strip() and not _REMARK.match(line.strip())
    }
    if not lines:
        raise stream.error(None, "has no hot words; write one word or phrase a line")
    first = next(iter(lines.values()))
    is_json = bool({".json", ".jsonl"} & set(Path(str(path).lower()).suffixes)) and first.lstrip()[0] in "[{"
    if is_json or (first.lstrip()[0] in "[{" and _JSON.match("\n".join(lines.values()))):
        return lists_in(_json_in(lines, path), str(path))
    return _in_table(_rows(lines, path), path)


def _json_in(lines: dict[int, str], path: FilePath) -> Any:
    """The one document, or the list of the values on each line."""
    numbers = list(lines)
    try:
        try:
            return json.loads("\n".join(lines.values()))
        except json.JSONDecodeError as error:
            if error.msg != "Extra data":
                raise
        values = []
        for line in lines.values():
            values.append(json.loads(line))
            numbers.pop(0)
    except (ValueError, RecursionError) as error:
        number, why = numbers[getattr(error, "lineno", 1) - 1], getattr(error, "msg", "too deep or too long")
        raise InputError(
            f'{path}:{number}: is not JSON ({why}); write a list such as ["one", "two"]'
        ) from None
    if all(
        isinstance(value, dict) and len(value) == 1 and not named(value, PHRASE_NAMES) for value in values
    ):
        merged = {name: inner for value in values for name, inner in value.items()}
        return merged if len(merged) == len(values) else values
    return values


def _rows(lines: dict[int, str], path: FilePath) -> list[_Row]:
    """The lines cut into fields. A comma may be part of a phrase, so it cuts only where a table shows."""
    top = dict(islice(lines.items(), _LINES_FOR_HEADER))
    for delimiter in "\t;|,":  # a header settles it, whatever the cells under it hold
        rows = _cut(top, delimiter, path)
        if (place := _header_among(rows)) is not None and len(rows[place].cells) > 1:
            return _from_header(lines, rows[place].line, delimiter, path)
    if any("\t" in line.strip() for line in lines.values()):
        return _cut(lines, "\t", path)
    for delimiter in sorted(";|,", key=lambda each: -sum(each in line for line in lines.values())):
        if any(delimiter in line for line in lines.values()):
            rows = _cut(lines, delimiter, path)
            wide = [cells for _, cells in rows if len(cells) > 1]
            if (
                "csv" in Path(path).name.lower().split(".")[1:]
                or all(len(cells) == 2 and _is_weight(cells[1]) for cells in wide)
                or (2 * len(wide) > len(rows) and seem_ids([cells[0] for _, cells in rows]))
            ):
                return rows
    rows = _cut(lines, "\t", path)
    if len(rows) > 1 and _start_with_ids([cells[0] for _, cells in rows]):
        return _after_ids(rows, path)
    return rows


def _from_header(lines: dict[int, str], header: int, delimiter: str, path: FilePath) -> list[_Row]:
    """A spreadsheet's cell may hold several lines."""
    body = {number: line for number, line in lines.items() if number >= header}
    if not any(line.count('"') % 2 for line in body.values()):
        return _cut(body, delimiter, path)
    table = DelimitedLines(
        Strings.of(body.get(number + 1, "") for number in range(max(body))), delimiter, path
    )
    return [_Row(number, _trimmed(cells)) for number, cells in table.rows(0)]


def _trimmed(cells: list[str]) -> list[str]:
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _cut(lines: dict[int, str], delimiter: str, path: FilePath) -> list[_Row]:
    rows = []
    for number, line in lines.items():
        try:
            if '"' in line and not (delimiter == "\t" and "\t[" in line):
                cells = next(csv.reader([line.strip(" ")], delimiter=delimiter, skipinitialspace=True))
            else:
                cells = line.split(delimiter)
        except csv.Error as error:
            raise InputError(f"{path}:{number}: is no row of a table ({error}); check its quotes") from None
        if cells := _trimmed(cells):
            rows.append(_Row(number, cells))
    return rows


def _start_with_ids(lines: list[str]) -> bool:
    """Whether the lines are as in Kaldi's `text`. A list of codes, such as A320 and A380, is not."""
    return 2 * sum(" " in line for line in lines) > len(lines) and seem_ids(
        [line.split()[0] for line in lines]
    )


def _after_ids(rows: list[_Row], path: FilePath) -> list[_Row]:
    pairs = [(number, *" ".join(cells[0].split()).partition(" ")[::2]) for number, cells in rows]
    if all(re.fullmatch(_NUMBER, rest.strip(" :")) for _, _, rest in pairs):  # codes with their weights
        return rows
    is_by_line = len({name for _, name, _ in pairs}) < len(pairs)
    if is_by_line or any(_COMMA.search(rest) or _ARRAY.fullmatch(rest.strip()) for _, _, rest in pairs):
        return [_Row(number, [name, rest.strip()]) for number, name, rest in pairs]
    announce(f"{path}: each word after an id is a hot word; for phrases, put tabs or commas between them")
    return [_Row(number, [name, *rest.split()]) for number, name, rest in pairs]


def _header_among(rows: list[_Row]) -> int | None:
    """The place of the header. In a single column, only a name that is unlikely as a hot word makes one."""
    for place, (_, cells) in enumerate(rows[:_LINES_FOR_HEADER]):
        if len(cells) == 1:
            is_header = (
                not place and len(rows) > 1 and named(cells, ("hotword", "hotwords", "phrase", "phrases"))
            )
            if is_header and all(len(row.cells) == 1 for row in rows):
                return place
        elif named(cells, LIST_NAMES + PHRASE_NAMES) and not any(map(_is_weight, cells)):
            is_plain = named(cells, WEIGHT_NAMES) or id_field(cells) or named(cells[:1], CLEAR_PHRASE_NAMES)
            return place if is_plain else None
    return None


def _in_table(rows: list[_Row], path: FilePath) -> HotWordLists:
    if not rows:
        raise InputError(f"{path}: has no hot words; write one word or phrase a line")
    if (place := _header_among(rows)) is not None:
        return _under_header(rows[place].cells, rows[place + 1 :], path)
    wide = [cells for _, cells in rows if len(cells) > 1]
    if not wide:
        return HotWordLists(str(path), HotWords(_in_lines(rows, path)))
    is_one_row = len(rows) == 1 and not seem_ids(rows[0].cells[:1]) and not _ARRAY.fullmatch(wide[0][-1])
    if is_one_row or 2 * sum(len(cells) == 2 and _is_weight(cells[1]) for cells in wide) >= len(wide):
        for number, cells in rows if not is_one_row else ():
            if len(cells) > 2 or not all(map(_is_weight, cells[1:])):
                fault = f"{' '.join(cells[1:])!r:.60} is no weight"
                raise InputError(f"{path}:{number}: {fault}; write a word or phrase, and then one number")
        words = (word for number, cells in rows for word in _in_cells(cells, f"{path}:{number}"))
        return HotWordLists(str(path), HotWords(words))
    return _by_id(((row.cells[0], _after_id(row.cells[1:], f"{path}:{row.line}")) for row in rows), path)


def _under_header(names: list[str], rows: list[_Row], path: FilePath) -> HotWordLists:
    # Beside ids, a column called text holds references.
    name, several, weight = id_field(names), named(names, LIST_NAMES), named(names, WEIGHT_NAMES)
    column = several or named(names, CLEAR_PHRASE_NAMES if name and not weight else PHRASE_NAMES)
    if not column:
        raise InputError(f"{path}: none of its columns holds hot words; call the right one 'hotwords'")
    if len(names) == 1:
        return HotWordLists(str(path), HotWords(_in_lines(rows, path)))
    lists = []
    for number, cells in rows:
        fields, place = dict(zip(names, cells, strict=False)), f"{path}:{number}"
        if len(cells) > len(names):
            raise InputError(
                f"{place}: has more fields than the header; put quotes around a phrase with commas"
            )
        text, factor = fields.get(column, ""), _as_weight(fields.get(weight) or "1")
        own = _after_id([text], place) if several and name else [HotWord(text)]
        factor = hot_word(text, factor, place).weight
        lists.append(
            (fields.get(name, ""), [hot_word(each.text, each.weight * factor, place) for each in own])
        )
    if not any(word.text for _, own in lists for word in own):
        raise InputError(
            f"{path}: has no hot words in its column {column!r}; write one word or phrase a line"
        )
    if name:
        return _by_id(lists, path)
    return HotWordLists(str(path), HotWords(word for _, own in lists for word in own if word.text))


def _by_id(rows: Iterable[tuple[str, list[HotWord]]], path: FilePath) -> HotWordLists:
    lists: dict[str, list[HotWord]] = {}
    for name, words in rows:
        lists.setdefault(name, []).extend(word for word in words if word.text)
    return HotWordLists(str(path), for_each={name: HotWords(words) for name, words in lists.items()})


def _after_id(cells: list[str], place: str) -> list[HotWord]:
    """If the last field is an array, only that counts: those before it hold a reference and its words."""
    if cells and _ARRAY.fullmatch(cells[-1]):
        for parse in json.loads, ast.literal_eval:  # pandas writes a list as Python does
            try:
                array = parse(cells[-1])
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
            return one_list(array, place).words
    if cells and cells[-1].startswith(('["', "['")):
        raise InputError(f'{place}: its list is damaged; write one such as ["one", "two"]')
    return _in_cells(_COMMA.split(cells[0]) if len(cells) == 1 else cells, place)


def _in_cells(cells: list[str], place: str) -> list[HotWord]:
    """Hot words, each of which may be followed by its weight."""
    words: list[HotWord] = []
    may_be_weight = False
    for cell in filter(None, map(str.strip, cells)):
        if may_be_weight and _is_weight(cell):
            words[-1], may_be_weight = hot_word(words[-1].text, _as_weight(cell), place), False
        else:
            match = _AFTER_COLON.fullmatch(cell)
            words.append(
                hot_word(match[1], _as_weight(match[2]), place) if match else hot_word(cell, 1.0, place)
            )
            may_be_weight = not match
    return words


def _in_lines(rows: list[_Row], path: FilePath) -> list[HotWord]:
    """A number at a line's end may be a weight, as FunASR has it, or part of a name, as in Boeing 747."""
    lines = {number: cells[0] for number, cells in rows}
    if len(lines) == 1 and len(cells := _COMMA.split(rows[0].cells[0])) > 1:
        announce(f"{path}: its one line is cut into hot words at its commas; else write one a line")
        return _in_cells(cells, f"{path}:{rows[0].line}")
    ending = {
        number: match
        for number, line in lines.items()
        if (match := _AFTER_SPACE.fullmatch(line)) and not _AFTER_COLON.fullmatch(line)
    }
    if len(ending) == len(lines) and _are_weights(list(ending.values())):
        announce(f"{path}: the number that ends each line is its weight; if it is a word, add a tab and 1")
        return [hot_word(each[1], _as_weight(each[2]), f"{path}:{number}") for number, each in ending.items()]
    if ending:
        example = next(iter(ending.values()))[0]
        announce(f"{path}: the number in {example!r:.60} is part of the phrase; a weight follows a tab")
    return [word for number, line in lines.items() for word in _in_cells([line], f"{path}:{number}")]


def _are_weights(lines: list[re.Match[str]]) -> bool:
    if len({line[1] for line in lines}) < len({line[0] for line in lines}):  # as Windows 10 and Windows 11
        return False
    if any(is_number(line[2]) and int(line[2]) > _LARGEST_USUAL_WEIGHT for line in lines):
        return False
    return len(lines) > 1 or not is_number(lines[0][2]) or bool(UNSPACED.match(lines[0][1][-1]))


def _is_weight(cell: str) -> bool:
    return bool(_WEIGHT.fullmatch(cell))


def _as_weight(cell: str) -> float | str:
    """The number, or the cell itself for `hot_word` to refuse."""
    return float(cell.replace(",", ".").replace("\u2212", "-")) if _is_weight(cell) else cell
