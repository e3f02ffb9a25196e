"""Formats with a JSON record for each list. A subclass only says where a record has its hypotheses."""

from abc import abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from cslm.disk.stream import Stream
from rescoring.nbest.formats import documents
from rescoring.nbest.formats.base import ListSource
from rescoring.nbest.sentences import SCORE_LABEL, SentenceList

Record = dict[str, Any]


class Hypotheses(NamedTuple):
    """One list in a record. The fields are as in `SentenceList`, but the texts are strings."""

    texts: list[str]
    totals: Sequence[Any] | None = None
    features: Mapping[str, Sequence[Any]] | None = None  # beside Score0, the copy of the totals
    other_hypothesis_keys: Sequence[Record] = ()
    other_keys: Record | None = None


NOTHING_HEARD = Hypotheses([""], [0.0])  # the list of an utterance for which a toolkit gives none


class LabelledFormat(documents.JsonFormat):
    """A format of records, which may be JSON Lines, one array, or indented objects one after another."""

    example: str  # a record, for messages
    list_keys: tuple[str, ...]  # those that hold its lists; any others are kept to be written again
    # Where a toolkit writes no ids or references, its users may add them under these keys.
    id_keys: tuple[str, ...] = ("id", "utt_id")
    reference_keys: tuple[str, ...] = ("refs", "ref", "reference")

    def labels(self, record: Record) -> tuple[str | None, list[str], Record]:
        """The record's id if it has one, its references, and the keys that are not read."""
        id_key, reference_key = first_key(record, self.id_keys), first_key(record, self.reference_keys)
        return (
            _spelled(record[id_key]) if id_key else None,
            documents.listed_references(record[reference_key]) if reference_key else [],
            documents.other_keys(record, (*self.list_keys, id_key, reference_key)),
        )


class RecordFormat(LabelledFormat):
    """Each record holds one list."""

    @abstractmethod
    def hypotheses(self, record: Record) -> Hypotheses:
        """The record's list. A record of another shape may raise any error that comes of indexing it."""

    def records(self, stream: Stream) -> Iterator[tuple[int | None, Record]]:
        """Each record that holds a list, after its line's number if it has one."""
        return documents.records_in(stream)

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        stream = source.stream
        for number, (line, record) in enumerate(self.records(stream)):
            with documents.shaped_like(self.example, stream, line):
                place = f"{stream.path}:{line}" if line else str(stream.path)
                name, references, others = self.labels(record)
                found = self.hypotheses(record)
                sentence = as_sentence(place, name or str(number), found, references, others)
            yield sentence


def as_sentence(
    place: str, name: str, found: Hypotheses, references: list[str], others: Record
) -> SentenceList:
    """The list `name`, which was `found` at `place`. `others` are its record's keys that are not read."""
    copy = {} if found.totals is None else {SCORE_LABEL: found.totals}
    return SentenceList(
        place,
        name,
        documents.encoded(list.copy(found.texts)),  # list.copy refuses a bare string
        found.totals,
        {**copy, **found.features} if found.features else None,
        references,
        other_keys=others | found.other_keys if found.other_keys else others,
        other_hypothesis_keys=found.other_hypothesis_keys,
    )


def first_key(record: Record, keys: Sequence[str]) -> str:
    """The first of the `keys` under which the record has a value, or else an empty string."""
    for key in keys:
        if record.get(key) is not None:
            return key
    return ""


def _spelled(name: object) -> str:
    """pandas may turn whole numbers into floats."""
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)


def unread_keys(hypotheses: Sequence[Record], read: Collection[str]) -> list[Record]:
    """The `other_hypothesis_keys` of hypotheses that are objects, of which the keys `read` are read."""
    others = [documents.other_keys(each, read, documents.HYPOTHESIS_KEYS) for each in hypotheses]
    return others if any(others) else []
