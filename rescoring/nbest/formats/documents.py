"""What the formats in JSON share: how they are told apart, and how their values are read."""

import json
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from cslm.disk.stream import Stream
from rescoring.nbest.formats.base import ListSource, SentenceFormat
from rescoring.nbest.formats.catalogue import all_formats

# The keys that have a meaning in our own JSON Lines.
SENTENCE_KEYS = frozenset(("id", "toolkit", "refs", "hypotheses"))
HYPOTHESIS_KEYS = frozenset(("text", "score", "features", "sparse", "tuples"))


class JsonFormat(SentenceFormat):
    """A list format in JSON. The keys in a file tell which of these formats it has."""

    telling_key: bytes  # matches a key that only this format needs
    is_array = False  # the whole file is one JSON array

    def recognises(self, source: ListSource) -> bool:
        return bool(re.match(rb'(\[\s*)?\{\s*"', source.head)) and _json_format(source) == self.name


def _json_format(source: ListSource) -> str:
    formats = {each.name: each for each in all_formats() if isinstance(each, JsonFormat)}
    found = [name for name, each in formats.items() if re.search(each.telling_key, source.head)]
    if len(found) > 1:  # a key of the user's own may be named like another format's
        found = [name for name in found if formats[name].is_array == source.head.startswith(b"[")]
    if source.earlier_format in found:
        return source.earlier_format
    if len(found) == 1:
        return found[0]
    if b'"audio_filepath"' in source.head and not found:
        raise source.error("is a NeMo manifest; give it as manifest=, and the beams as the list")
    raise source.error(f"is JSON of an unclear kind; give format= as one of {', '.join(formats)}")


def parsed(
    stream: Stream, data: bytes | bytearray, first_line: int = 1, loads: Callable[[Any], Any] = orjson.loads
) -> Any:
    """The JSON value that `loads` finds in `data`, which is the part of `stream` from `first_line` on."""
    try:
        return loads(data)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        if error.doc.startswith(("NaN", "Infinity"), error.pos):  # as Python's json writes them
            raise stream.error(line, "has NaN or Infinity, which JSON lacks; write a finite number") from None
        fault = f"is not JSON ({error.msg}); it may be truncated, or of another format="
        raise stream.error(line, fault) from None
    except (RecursionError, ValueError) as error:
        fault = f"cannot be read as JSON ({str(error)[:80]}); check the file"
        raise stream.error(first_line, fault) from None


@contextmanager
def shaped_like(example: str, stream: Stream, line: int | None = None) -> Iterator[None]:
    """Turn the errors that come of reading JSON of another shape into a refusal that shows `example`."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, UnicodeError):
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
