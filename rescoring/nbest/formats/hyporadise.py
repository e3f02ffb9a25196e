"""HyPoradise's lists, which are the usual form of Whisper's: one JSON array, with an object an utterance."""

from collections.abc import Iterator

from rescoring.nbest.formats import documents
from rescoring.nbest.formats.base import ListSource
from rescoring.nbest.sentences import SentenceList


class HyPoradise(documents.JsonFormat):
    is_speech = True
    is_array = True
    telling_key = rb'"input"\s*:'

    def sentences(self, source: ListSource) -> Iterator[SentenceList]:
        stream = source.stream
        place, document = str(stream.path), documents.parsed(stream, stream.whole())
        with documents.shaped_like(
            '{"input": ["first", "second"], "output": "reference"}, in one array', stream
        ):
            for number, entry in enumerate(document):
                score = "score" if "score" in entry else "am_score"
                yield SentenceList(
                    place,
                    str(number),
                    documents.encoded(list.copy(entry["input"])),  # list.copy refuses a bare string
                    entry.get(score),
                    references=documents.listed_references(entry.get("output")),
                    other_keys=documents.other_keys(entry, ("input", score, "output")),
                )
