"""Recognisers that cut a recording into segments, and give a list for each.

References are usually of whole recordings, so a recording's lists can be joined into one. Nothing in these
formats ties a segment's alternatives to the next one's, so a joined hypothesis has the sums of their scores.
"""

import heapq
import math
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, groupby, islice, product
from pathlib import Path
from typing import NamedTuple

from cslm.disk.files import COMPRESSIONS, in_natural_order
from cslm.disk.stream import Stream
from cslm.errors import InputError
from cslm.runtime.decisions import announce
from cslm.text.scripts import continued
from rescoring.nbest.formats import documents
from rescoring.nbest.formats.base import ListSource
from rescoring.nbest.formats.records import NOTHING_HEARD, Hypotheses, LabelledFormat, Record, as_sentence
from rescoring.nbest.lists import NBest
from rescoring.nbest.options import ReadingSettings
from rescoring.nbest.sentences import SentenceList

MOST_JOINED = 200  # hypotheses of one recording

_FILES_TO_RECOGNISE = 20  # the first may be of silent recordings, and so lack the telling key
_JSON_SUFFIX = re.compile(rf"\.jsonl?({'|'.join(map(re.escape, COMPRESSIONS))})?$", re.IGNORECASE)


class Recording(NamedTuple):
    place: str
    name: str | None
    references: list[str]
    other_keys: Record
    segments: list[Hypotheses]


class RecordingFormat(LabelledFormat):
    """A recording is a record, several records in a row with one id, or a file in a folder."""

    is_speech = True
    own_keys = ("segments",)
    has_scores = True  # or else `segments` gives `rank_totals`
    silence = NOTHING_HEARD  # the list of a recording without a segment

    @abstractmethod
    def segments(self, record: Record) -> list[Hypotheses] | None:
        """Each segment's list, with its totals. None is for a partial result, or a message without one."""

    def recognises(self, source: ListSource) -> bool:
        if not source.is_folder:
            return super().recognises(source)
        heads = (Stream(path).head.lstrip() for path in _json_files(source)[:_FILES_TO_RECOGNISE])
        return next(filter(None, map(documents.likeliest_formats, heads)), None) == [self.name]

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        recordings, choice = self._recordings(source), source.reading.segments
        first = list(islice(recordings, 2))
        if len(first) == 1 and not (choice or first[0].references) and len(first[0].segments) > 1:
            announce(f"{source.path}: each segment of its recording is a list; segments=join makes them one")
            choice = "split"
        for number, (place, name, references, others, segments) in enumerate(chain(first, recordings)):
            if choice == "split":
                own_references = references if len(segments) == 1 else []
                for index, segment in enumerate(segments):
                    own = f"{name or number}-{index + 1}" if name or len(first) > 1 else str(index)
                    yield as_sentence(place, own, segment, own_references, others)
                continue
            if len(segments) > 1 and not choice:
                announce(
                    f"{source.path}: a recording's segments are joined, in up to {MOST_JOINED} ways; "
                    "segments=split gives each its own list, which suits long recordings"
                )
                choice = "join"
            yield as_sentence(place, name or str(number), joined(segments), references, others)

    def settled(self, sample: NBest, source: ListSource) -> ReadingSettings:
        return (
            super().settled(sample, source) if self.has_scores else replace(source.reading, has_scores=False)
        )

    def _recordings(self, source: ListSource) -> Iterator[Recording]:
        """Each has a segment. Those without a word in any hypothesis are left out, if there are others."""
        for recording in self._of_folder(source) if source.is_folder else _merged(self._parts(source.stream)):
            heard = [each for each in recording.segments if any(map(str.strip, each.texts))]
            yield recording._replace(segments=heard or [self.silence])

    def _of_folder(self, source: ListSource) -> Iterator[Recording]:
        for path in _json_files(source):
            stream, stem = Stream(path), "_".join(_JSON_SUFFIX.sub("", path.name).split())
            if not (parts := [part._replace(name=part.name or stem) for part in self._parts(stream)]):
                raise stream.error(None, "holds no final result; recognise it again, or remove it")
            yield from _merged(parts)

    def _parts(self, stream: Stream) -> Iterator[Recording]:
        for line, record in documents.records_in(stream):
            with documents.shaped_like(self.example, stream, line):
                if (segments := self.segments(record)) is None:
                    continue
                for segment in segments:  # a fault shows here, where its line is known
                    documents.encoded(segment.texts)
                place = f"{stream.path}:{line}" if line else str(stream.path)
                part = Recording(place, *self.labels(record), [each for each in segments if each.texts])
            yield part


def rank_totals(count: int) -> list[float]:
    """-ln(rank) for a segment's `count` hypotheses, where the recogniser gives no scores."""
    return [0.0 - math.log(rank) for rank in range(1, count + 1)]


def failed_request(error: object) -> InputError:
    """The refusal of a record that holds the recogniser's `error`. It must not pass for silence."""
    return InputError(f"is a failed request ({error!r:.80}); recognise that recording again")


def joined(segments: list[Hypotheses]) -> Hypotheses:
    """The MOST_JOINED best ways to take one hypothesis from each segment, best first."""
    if len(segments) == 1:
        return segments[0]
    totals, texts = [0.0], [""]
    features: dict[str, list[float]] = {name: [0.0] for name in segments[0].features or ()}
    for segment in segments:
        pairs = product(enumerate(totals), enumerate(segment.totals or ()))
        sums = {(start, own): so_far + score for (start, so_far), (own, score) in pairs}
        kept = heapq.nlargest(MOST_JOINED, sums, key=sums.__getitem__)
        totals = [sums[pair] for pair in kept]
        texts = [continued([texts[start], segment.texts[own].strip()]) for start, own in kept]
        for name, values in (segment.features or {}).items():
            features[name] = [features[name][start] + values[own] for start, own in kept]
    return Hypotheses(texts, totals, features)


def _merged(parts: Iterable[Recording]) -> Iterator[Recording]:
    """Parts in a row that have one name become one recording."""
    for name, group in groupby(parts, lambda part: part.name):
        if name is None:
            yield from group
        else:
            own = list(group)
            references = next((part.references for part in own if part.references), [])
            segments = [segment for part in own for segment in part.segments]
            yield own[0]._replace(references=references, segments=segments)


def _json_files(source: ListSource) -> list[Path]:
    paths = Path(source.path).iterdir()
    return in_natural_order(
        path for path in paths if _JSON_SUFFIX.search(path.name) and not path.name.startswith(".")
    )
