"""Lists in one JSON document: mlm-scoring's, and HyPoradise's, which is the usual form of Whisper's."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import orjson

from cslm.disk.stream import Stream
from rescoring.nbest.sentences import Sentence

# Those that our own JSON Lines gives a meaning.
SENTENCE_KEYS = frozenset(("id", "toolkit", "refs", "hypotheses"))
HYPOTHESIS_KEYS = frozenset(("text", "score", "features", "sparse", "tuples"))


def parsed(
    stream: Stream, data: bytes | bytearray, first_line: int = 1, loads: Callable[[Any], Any] = orjson.loads
) -> Any:
    try:
        return loads(data)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        if error.doc.startswith(("NaN", "Infinity"), error.pos):  # as Python's json writes them
            raise stream.error(line, "has NaN or Infinity, which JSON lacks; write a finite number") from None
        raise stream.error(
            line, f"is not JSON ({error.msg}); it may be truncated, or of another format="
        ) from None
    except (RecursionError, ValueError) as error:
        raise stream.error(
            first_line, f"cannot be read as JSON ({str(error)[:80]}); check the file"
        ) from None


@contextmanager
def shaped_like(example: str, stream: Stream, line: int | None = None) -> Iterator[None]:
    """Reading JSON of another shape fails in one of these ways."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, UnicodeError):
        raise stream.error(line, f"each list must read {example}; check the file, and format=") from None


def encoded(texts: Iterable[str]) -> list[bytes]:
    """On one line each."""
    return [text.encode().strip().replace(b"\n", b" ") for text in texts]


def references_of(value: str | list[str] | None) -> list[str]:
    return (
        []
        if value is None
        else [text.decode() for text in encoded([value] if isinstance(value, str) else value)]
    )


def other_keys(
    entry: dict[str, Any], read: Collection[str], taken: Collection[str] = SENTENCE_KEYS
) -> dict[str, Any]:
    """Those that are not read. One that would mean something else in JSON Lines is renamed."""
    return {
        f"original_{key}" if key in taken else key: value for key, value in entry.items() if key not in read
    }


def read_mlm(stream: Stream) -> Iterator[Sentence]:
    place, document = str(stream.path), parsed(stream, stream.whole(), loads=_loads_without_repeats)
    with shaped_like('"ID": {"hyp_1": {"score": -3.2, "text": "..."}}', stream):
        for sentence, entry in document.items():
            keys = sorted(sorted(key for key in entry if key.startswith("hyp_")), key=len)  # hyp_10 is last
            hypotheses = [entry[key] for key in keys]
            texts = encoded([hypothesis["text"] for hypothesis in hypotheses])
            scores = [hypothesis.get("score") for hypothesis in hypotheses]
            totals = None if scores.count(None) == len(scores) else scores
            has_more = bool(set().union(*hypotheses) - {"text", "score"})
            yield Sentence(
                place,
                sentence,
                texts,
                totals,
                references=references_of(entry.get("ref")),
                other_keys=other_keys(entry, {"ref", *keys}),
                other_hypothesis_keys=[
                    other_keys(each, ("text", "score"), HYPOTHESIS_KEYS) for each in hypotheses if has_more
                ],
            )


def read_hyporadise(stream: Stream) -> Iterator[Sentence]:
    place, document = str(stream.path), parsed(stream, stream.whole())
    with shaped_like('{"input": ["first", "second"], "output": "reference"}, in one array', stream):
        for number, entry in enumerate(document):
            score = "score" if "score" in entry else "am_score"
            yield Sentence(
                place,
                str(number),
                encoded(list.copy(entry["input"])),
                entry.get(score),
                references=references_of(entry.get("output")),
                other_keys=other_keys(entry, ("input", score, "output")),
            )


def _loads_without_repeats(data: bytearray) -> Any:
    return json.loads(data.decode(), object_pairs_hook=without_repeats)


def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """json would keep the last, and silently lose the others."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError(f"{Counter(key for key, _ in pairs).most_common(1)[0][0]!r} occurs twice")
    return entries
