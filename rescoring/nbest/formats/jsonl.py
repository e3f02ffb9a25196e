"""Our own JSON Lines: a line for each sentence, with all that a list can hold."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import chain, pairwise
from operator import itemgetter
from typing import IO, Any

import numpy as np

from cslm.disk.stream import LONGEST_JSON
from cslm.errors import InputError
from rescoring.nbest.formats import documents
from rescoring.nbest.formats.base import ListSource, WritableFormat
from rescoring.nbest.formats.catalogue import LIST_FORMATS, format_named
from rescoring.nbest.formats.documents import HYPOTHESIS_KEYS, SENTENCE_KEYS, JsonFormat, encoded, other_keys
from rescoring.nbest.formats.moses.extras import as_keys
from rescoring.nbest.lists import NBest
from rescoring.nbest.order import ListOrder
from rescoring.nbest.sentences import FeatureMatrix, SentenceList

_READ_KEYS = SENTENCE_KEYS - {"toolkit"}  # which may also be a key of the user's own
_EXAMPLE = (
    '{"id": "utt1", "hypotheses": [{"text": "...", "score": -3.2}]}, with the same keys in each hypothesis'
)


class JsonLines(JsonFormat, WritableFormat):
    list_order = ListOrder.ANY
    telling_key = rb'"hypotheses"\s*:'
    precedence = 2  # it keeps the keys of the format that a list came from
    suffix_pattern = r"\.(jsonl|json|ndjson)"

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        stream = source.stream
        stream.longest_line = LONGEST_JSON
        for index, (number, line) in enumerate(stream.lines()):
            entry = documents.parsed(stream, line, number)
            with documents.shaped_like(_EXAMPLE, stream, number):
                sentence = _sentence(entry, f"{stream.path}:{number}", index)
            yield sentence

    def write(self, nbest: NBest, file: IO[bytes], tell_losses: bool) -> None:
        import orjson

        for entry in _entries(nbest):
            try:
                file.write(orjson.dumps(entry) + b"\n")
            except orjson.JSONEncodeError as error:
                raise InputError(
                    f"sentence {entry['id']} has a key that cannot be written as JSON ({error}); remove it"
                ) from None


def _sentence(entry: dict[str, Any], place: str, index: int) -> SentenceList:
    given = list.copy(entry["hypotheses"])  # list.copy refuses a bare string
    hypotheses: list[Any] = [{"text": each} if isinstance(each, str) else each for each in given]
    keys = set().union(*hypotheses)

    def every(key: str) -> list[Any]:
        return list(map(itemgetter(key), hypotheses)) if key in keys else []

    rows = every("features")
    if len(set(map(len, rows))) > 1:
        raise KeyError
    toolkit = entry.get("toolkit") if entry.get("toolkit") in LIST_FORMATS else None
    read_keys = SENTENCE_KEYS if toolkit and format_named(toolkit).is_remembered else _READ_KEYS
    with_more = [] if keys <= HYPOTHESIS_KEYS else hypotheses
    return SentenceList(
        place,
        str(entry.get("id", index)),
        encoded(map(itemgetter("text"), hypotheses)),
        every("score") or None,
        _by_name(rows) if rows else None,
        documents.listed_references(entry.get("refs")),
        has_own_features=bool(rows),
        sparse=[{**each.get("sparse", {})} for each in hypotheses] if "sparse" in keys else (),
        tuples=encoded(every("tuples")),
        other_keys=other_keys(entry, read_keys, ()),
        other_hypothesis_keys=[other_keys(each, HYPOTHESIS_KEYS, ()) for each in with_more],
        toolkit=toolkit,
    )


def _by_name(rows: list[dict[str, Any]]) -> Mapping[str, Any]:
    """Each feature's values. One array is quicker to make now, while the numbers are in the cache."""
    names = tuple(dict.keys(rows[0]))
    if len(names) < 2:  # itemgetter would give no tuples
        return {name: [row[name] for row in rows] for name in names}
    values = list(map(itemgetter(*names), rows))
    with suppress(TypeError, ValueError):
        return FeatureMatrix(names, np.fromiter(chain.from_iterable(values), float).reshape(len(rows), -1))
    return dict(zip(names, zip(*values, strict=True), strict=True))


def _entries(nbest: NBest) -> Iterator[dict[str, Any]]:
    places = {name: at.start if at.stop - at.start == 1 else at for name, at in nbest.names.items()}
    sparse = nbest.sparse.by_row() if nbest.sparse else {}
    for number, (start, stop) in enumerate(pairwise(nbest.offsets.tolist())):
        rows = slice(start, stop)
        columns = nbest.texts.take(rows), nbest.totals[rows].tolist(), nbest.features[rows].tolist()
        hypotheses = [
            {"text": text, "score": total, "features": {name: values[at] for name, at in places.items()}}
            for text, total, values in zip(*columns, strict=True)
        ]
        for row in sparse.keys() & range(start, stop):
            hypotheses[row - start]["sparse"] = sparse[row]
        if nbest.tuples:
            for hypothesis, tuples in zip(hypotheses, nbest.tuples.take(rows), strict=True):
                hypothesis["tuples"] = tuples.strip(" ")
        for hypothesis, keys in zip(hypotheses, _unread(nbest, rows), strict=False):
            hypothesis.update(keys)
        entry: dict[str, Any] = {"id": nbest.ids[number]}
        if nbest.remembered_toolkit:
            entry["toolkit"] = nbest.toolkit
        if nbest.other_keys:
            entry |= nbest.other_keys.of_sentences[number]
        if nbest.references and nbest.references[number]:
            entry["refs"] = nbest.references[number]
        yield entry | {"hypotheses": hypotheses}


def _unread(nbest: NBest, rows: slice) -> list[dict[str, Any]]:
    if nbest.annotations:
        return as_keys(nbest, rows)
    return nbest.other_keys.of_hypotheses[rows] if nbest.other_keys else []
