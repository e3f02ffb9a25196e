"""What the formats in JSON share: how they are told apart, and how their values are read.

Recognising any list imports every format. So orjson, which GPU images often lack, is imported late.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from cslm.disk.stream import LONGEST_JSON, Stream
from cslm.errors import InputError
from rescoring.nbest.formats.base import ListSource, SentenceFormat
from rescoring.nbest.formats.catalogue import all_formats

# The keys that have a meaning in our own JSON Lines.
SENTENCE_KEYS = frozenset(("id", "toolkit", "refs", "hypotheses"))
HYPOTHESIS_KEYS = frozenset(("text", "score", "features", "sparse", "tuples"))

# What to give in place of JSON that is often taken for a list, by a key that it has.
_NO_LISTS = {
    b'"audio_filepath"': "is a NeMo manifest; give it as manifest=, and the beams as the list",
    b'"avg_logprob"': (
        "is Whisper's transcript, with one hypothesis for each segment; "
        "save the sequences and scores of generate(num_hypotheses=5, return_scores=True) instead"
    ),
    b'"DisplayText"': "is Azure's simple result, without alternatives; ask for the detailed format",
    b'"conf"': "is Vosk's result without alternatives; call SetMaxAlternatives before recognising",
}
_SPACE = re.compile(r"\s*")


class JsonFormat(SentenceFormat):
    """A list format in JSON. The keys in a file tell which of these formats it has."""

    telling_key: bytes  # matches a key that only this format needs
    precedence = 0  # where a file has the keys of several formats, the highest wins
    is_array = False  # the whole file is usually one JSON array

    def recognises(self, source: ListSource) -> bool:
        if re.match(rb"\[?\{'\w+': ", source.head):  # as Vosk's example prints its results
            raise source.error("holds dictionaries as Python prints them; write them with json.dumps")
        is_json = re.match(rb'(\[\s*)?\{\s*(\}[\s,]*\{\s*)*"', source.head)  # Google gives {} for silence
        return bool(is_json) and _json_format(source) == self.name


def _json_format(source: ListSource) -> str:
    if source.earlier_format and source.earlier_format in _formats_with_keys_in(source.head):
        return source.earlier_format
    found = likeliest_formats(source.head)
    if len(found) == 1:
        return found[0]
    for key, fault in _NO_LISTS.items():
        if key in source.head and not found:
            raise source.error(fault)
    names = found or sorted(each.name for each in all_formats() if isinstance(each, JsonFormat))
    raise source.error(f"is JSON of an unclear kind; give format= as one of {', '.join(names)}")


def likeliest_formats(head: bytes) -> list[str]:
    """The formats that a file with this `head` may have. A user's own key may be named like a format's."""
    found = _formats_with_keys_in(head).values()
    fit = {each.name: (each.is_array == head.startswith(b"["), each.precedence) for each in found}
    return [name for name in fit if fit[name] == max(fit.values())]


@lru_cache(maxsize=1)  # each format asks in turn
def _formats_with_keys_in(head: bytes) -> dict[str, JsonFormat]:
    in_json = (each for each in all_formats() if isinstance(each, JsonFormat))
    return {each.name: each for each in in_json if re.search(each.telling_key, head)}


def parsed(
    stream: Stream, data: bytes | bytearray, first_line: int = 1, loads: Callable[[Any], Any] | None = None
) -> Any:
    """The JSON value that `loads`, or orjson, finds in `data`: the part of `stream` from `first_line` on."""
    import orjson

    try:
        return (loads or orjson.loads)(data)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        if error.doc.startswith(("NaN", "Infinity"), error.pos):  # as Python's json writes them
            raise stream.error(line, "has NaN or Infinity, which JSON lacks; write a finite number") from None
        fault = f"is not JSON ({error.msg}); it may be truncated, or of another format="
        raise stream.error(line, fault) from None
    except (RecursionError, ValueError) as error:
        fault = f"cannot be read as JSON ({str(error)[:80]}); check the file"
        raise stream.error(first_line, fault) from None


def records_in(stream: Stream) -> Iterator[tuple[int | None, Any]]:
    """The records of a file, each after its line's number if it has a line to itself.

    They may be JSON Lines, the items of one array, or indented objects one after another.
    """
    if not re.match(rb"\s*\{[^\n]*\}\s*\n", stream.head):
        yield from ((None, record) for record in parsed(stream, stream.whole(), loads=_records))
        return
    stream.longest_line = LONGEST_JSON
    for number, line in (lines := stream.all_lines()):
        if line == b"{":  # Vosk indents all its results but the empty ones
            rest = b"\n".join([line, *(later for _, later in lines)])
            yield from ((None, record) for record in parsed(stream, rest, number, _records))
        elif line:
            yield from ((number, record) for record in parsed(stream, line, number, _records))


def _records(data: bytes | bytearray) -> list[Any]:
    """Python's json is slower, but reads the Infinity that toolkits write, and several values in a row."""
    import orjson

    try:
        values = [orjson.loads(data)]
    except orjson.JSONDecodeError:
        text, decoder, values, end = data.decode(), json.JSONDecoder(), [], 0
        while (space := _SPACE.match(text, end)) and space.end() < len(text):
            value, end = decoder.raw_decode(text, space.end())
            values.append(value)
    return [record for value in values for record in (value if isinstance(value, list) else [value])]


@contextmanager
def shaped_like(example: str, stream: Stream, line: int | None = None) -> Iterator[None]:
    """Turn the errors that come of reading JSON of another shape into a refusal that shows `example`."""
    try:
        yield
    except InputError as error:
        raise stream.error(line, str(error)) from None
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        raise stream.error(line, f"each list must read {example}; check the file, and format=") from None


def encoded(texts: Iterable[str]) -> list[bytes]:
    """The texts as trimmed UTF-8, each on one line."""
    return [text.encode().strip().replace(b"\n", b" ") for text in texts]


def listed_references(value: str | list[str] | None) -> list[str]:
    """The references under a key that holds one, several or none."""
    texts = [] if value is None else [value] if isinstance(value, str) else value
    return [text.decode() for text in encoded(texts)]


def other_keys(
    entry: dict[str, Any], read: Collection[str], taken: Collection[str] = SENTENCE_KEYS
) -> dict[str, Any]:
    """The items of `entry` whose keys are not `read`. A key that is `taken` in JSON Lines is renamed."""
    return {
        f"original_{key}" if key in taken else key: value for key, value in entry.items() if key not in read
    }


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """An `object_pairs_hook` that refuses a repeated key, of which json would silently keep the last."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} occurs twice")
    return entries
