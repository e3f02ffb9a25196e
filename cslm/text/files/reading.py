"""Reading a file of sentences, and telling its form."""

import re
from dataclasses import replace
from itertools import takewhile

from cslm.arrays.strings import Strings, check_is_text
from cslm.disk.files import FilePath
from cslm.disk.in_memory import NamedPath
from cslm.disk.stream import LONGEST_JSON, Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.files.fields import Role
from cslm.text.files.file import SentenceFile
from cslm.text.files.layouts import check_has_no_ids, check_is_unwrapped, fitting_layouts, read_layout
from cslm.text.files.named_lines import may_be_numbered, read_named_lines
from cslm.text.files.records import JSON_START, may_be_json, read_records
from cslm.text.files.rows import first_lines
from cslm.text.files.tables import read_sentence_table

_HEAD = 1 << 16  # bytes that tell a model or an n-best list from text
_REMARK = re.compile(r"#|//|;;|```|sep=.$")
_REMARK_LINES = 20


def read_sentences(path: FilePath, role: Role = Role.TEXT, has_ids: bool | None = None) -> SentenceFile:
    """Read the sentences of plain lines, lines with ids, a table or JSON.

    Args:
        path: The file.
        role: What it is read for, which chooses among named fields.
        has_ids: The key `ids=`, where None guesses. With False, every word of a line counts, unless its
            fields have names; those are still read, but without their ids.
    """
    return sentences_in(Stream(path), role, has_ids)


def sentences_in(stream: Stream, role: Role = Role.TEXT, has_ids: bool | None = None) -> SentenceFile:
    """Like `read_sentences`, for a file that is open already."""
    if role is Role.HYPOTHESIS:
        check_is_text(stream.head[:_HEAD], stream.path, "`cslm rerank` writes its best hypotheses as text")
    check_head(stream)
    content = bytearray()
    for _, run in stream.runs():
        content += run
    return file_of_content(content, stream.path, role, has_ids)


def check_head(stream: Stream) -> None:
    """Refuse a file that holds no sentences at all, and let JSON have long lines."""
    check_is_text(stream.head[:_HEAD], stream.path)
    if JSON_START.match(stream.head[:_HEAD]):
        stream.longest_line = LONGEST_JSON  # a whole document may be one line


def file_of_content(content: bytearray, path: FilePath, role: Role, has_ids: bool | None) -> SentenceFile:
    """Like `read_sentences`, for a file's `content` in UTF-8."""
    if not content:
        raise InputError(f"{path}: the file is empty; check the step that wrote it")
    return _parsed(Strings.lines_of(content, path), path, role, has_ids)


def is_told_by_its_ends(lines: Strings, path: FilePath, has_ids: bool | None) -> bool:
    """Whether a text that begins and ends with these lines is read line by line, whatever is between them."""
    body = _without_remarks(lines)
    if not first_lines(body) or may_be_json(body, path):
        return False
    if has_ids is not False and (fitting_layouts(body) or may_be_numbered(body)):
        return False
    return read_sentence_table(body, path, Role.TEXT, has_ids) is None


def reread_with_ids(file: SentenceFile) -> SentenceFile:
    """Plain lines read again, now that another file has shown that they have ids."""
    return _announced(_parsed(file.texts, file.path, file.role, True))


def _parsed(lines: Strings, path: FilePath, role: Role, has_ids: bool | None) -> SentenceFile:
    body = _without_remarks(lines)
    try:
        file = read_records(body, path, role)
    except InputError:
        if has_ids is not False:
            raise
        file = None
    if file is None and has_ids is not False:
        check_is_unwrapped(body, path)
        file = read_layout(body, path, role, has_ids)
    file = file or read_sentence_table(body, path, role, has_ids)
    if has_ids is False:
        return replace(file, ids=None, other_ids=()) if file else SentenceFile(path, role, lines)
    file = file or read_named_lines(body, path, role, has_ids)
    if file is None:
        check_has_no_ids(body, path)
        return SentenceFile(path, role, lines, may_have_ids=True)
    return file if has_ids and not file.has_field_names else _announced(file)


def _without_remarks(lines: Strings) -> Strings:
    """Blank the comments and code fences that may stand around a table or JSON."""
    top = takewhile(_REMARK.match, lines.take(slice(_REMARK_LINES)))
    rows = list(range(len(list(top))))
    if rows and next(iter(lines.take(slice(-1, None)))).strip() == "```":
        rows.append(-1)
    if not rows:
        return lines
    ends = lines.ends.copy()
    ends[rows] = lines.starts[rows]
    return Strings(lines.data, lines.starts, ends)


def _announced(file: SentenceFile) -> SentenceFile:
    otherwise = "" if file.has_field_names else "; ids=false takes each whole line for a sentence"
    if file.form and not isinstance(file.path, NamedPath):  # Python objects have no form to guess
        announce(f"{file.path}: read as {file.form}{otherwise}")
    return file
